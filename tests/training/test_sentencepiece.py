import json

import pytest
import sentencepiece
import tokenizers
from hypothesis import given
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from support.project import TO_EXPORT, simple
from support.texts import molecules, sentences, source_code, texts
from toksmith.training.backends.sentencepiece_items import ITEM_BYTES, items


def library(here, name="t"):
    return sentencepiece.SentencePieceProcessor(
        model_file=str(here.tokenizer(name) / "tokenizer.model")
    )


@given(texts)
def test_items_hold_every_byte_and_none_would_be_skipped_or_stripped(documents):
    documents = [document.replace("▁", "").replace("\ufdd0", "") * 150 for document in documents]
    found = list(items(map(str.encode, documents), [(b"<", b"s>")]))
    assert all(len(item) <= ITEM_BYTES + 1 and not item.endswith((b"\n", b"\r")) for item in found)
    expected = "".join(documents).replace("\0", "").replace("▅", "")
    assert "".join(item.decode() for item in found).replace("\0", "") == expected


@pytest.mark.parametrize("model", ["bpe", "unigram"])
def test_long_documents_and_those_with_the_reserved_block_are_learned(here, model):
    here.write("data/a.bin", ["▅ " + "\n".join(sentences(1500, script="greek")), "zebra " * 2000])
    here.run(
        simple(backend="sentencepiece", model=model, vocab_size=500) | {"holdout": 0}, TO_EXPORT
    )
    assert library(here).encode(" zebra", out_type=str) == ["▁zebra"]
    assert len(library(here).encode(sentences(1, script="greek")[0])) < 60


@pytest.mark.parametrize("model", ["bpe", "unigram", "char"])
def test_the_stock_library_decodes_exactly_even_if_training_saw_no_space(here, model):
    here.write("a.smi", "\n".join(molecules(300)))
    here.run(
        simple(
            "a.smi",
            backend="sentencepiece",
            model=model,
            vocab_size=None if model == "char" else 320,
        ),
        TO_EXPORT,
    )
    text = "  a▁b \t\r\n ﬁ <unk> <0x41> \ufdd0\ufdd2 "
    assert library(here).decode(library(here).encode(text)) == text
    spec = ModelProto.FromString(
        (here.tokenizer("t") / "tokenizer.model").read_bytes()
    ).trainer_spec
    assert not (spec.input or spec.model_prefix or spec.HasField("num_threads"))


def test_a_smaller_bpe_from_a_list_is_byte_identical_to_training_it_alone(here):
    here.write("data/a.bin", source_code())
    config = simple(backend="sentencepiece", vocab_size=600)
    config["tokenizers"]["both"] = {"backend": "sentencepiece", "vocab_size": [600, 1200]}
    here.run(config, TO_EXPORT)
    files = here.tokenizer_files()
    assert files["t/tokenizer.model"] == files["both-600/tokenizer.model"]
    assert files["t/tokenizer.json"] == files["both-600/tokenizer.json"]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"split_by_whitespace": False, "user_defined_symbols": ["\n"]},
        {"split_by_number": False, "allow_whitespace_only_pieces": False},
        {"split_by_unicode_script": False, "split_digits": True},
    ],
)
def test_bpe_from_counts_has_the_pieces_of_bpe_from_the_text(here, options):
    documents = [*source_code(), *sentences(200, script="greek"), *["x2 é1 @@ (é) aé"] * 50]
    here.write("data/a.bin", [text.replace("        ", "\t") for text in documents])
    keys = {"backend": "sentencepiece", "vocab_size": 1500, "special_tokens": ["@@", "<s>"]}
    config = simple(**keys, sentencepiece=options)
    # A cap that is never reached makes the trainer read the text itself.
    config["tokenizers"]["text"] = keys | {
        "sentencepiece": options | {"input_sentence_size": 10**9}
    }
    assert [stage for stage, _ in here.run(config, TO_EXPORT)].count("count") == 1
    assert "\t\t" in json.loads(here.tokenizer_files()["t/tokenizer.json"])["model"]["vocab"]
    assert (
        here.tokenizer_files()["t/tokenizer.json"] == here.tokenizer_files()["text/tokenizer.json"]
    )


def test_unigram_ids_agree_on_a_long_document(here):
    here.write("data/a.bin", source_code())
    here.run(simple(backend="sentencepiece", model="unigram", vocab_size=800), TO_EXPORT)
    text = "".join(source_code())
    assert tokenizers.Tokenizer.from_file(str(here.tokenizer("t") / "tokenizer.json")).encode(
        text.replace("<unk>", "")
    ).ids == library(here).encode(text.replace("<unk>", ""))


def test_roles_added_tokens_and_a_cap_on_items(here):
    here.write("data/a.bin", source_code())
    keys = {
        "special_tokens": ["<s>", "</s>"],
        "special_position": "last",
        "added_tokens": ["self."],
    }
    options = {"input_sentence_size": 100, "user_defined_symbols": ["\n"]}
    here.run(
        simple(backend="sentencepiece", vocab_size=600, sentencepiece=options, **keys), TO_EXPORT
    )
    model = library(here)
    assert (model.bos_id(), model.eos_id(), model.unk_id(), model.encode("self.")) == (
        596,
        597,
        598,
        [599],
    )
    assert 596 not in model.encode("a <s> b")
    assert (
        "input_sentence_size"
        in json.loads((here.tokenizer("t") / "manifest.json").read_text())["notes"][0]
    )
