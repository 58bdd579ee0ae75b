import doctest
import gc
import inspect
import itertools
import json
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tokenizers

import toksmith
from support.project import TO_EXPORT, simple
from support.texts import source_code
from toksmith import ToksmithError
from toksmith.export.formats import tiktoken_ranks

TEXT = "def f(é): return 世界 <s>\n"


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("default", ["tokenizer.json"]),
        ("default", ["vocab.json", "merges.txt"]),
        ("byte-bpe", ["vocab.json", "merges.txt"]),
        ("sp-bpe", ["tokenizer.model"]),
    ],
)
def test_each_file_alone_gives_the_folders_ids_and_survives_pickle_and_save(
    zoo, tmp_path, name, files
):
    alone = toksmith.load(*(shutil.copy(zoo.tokenizer(name) / file, tmp_path) for file in files))
    whole = toksmith.load(zoo.tokenizer(name))
    alone.save(tmp_path / "saved")
    for tokenizer in (alone, pickle.loads(pickle.dumps(alone)), toksmith.load(tmp_path / "saved")):
        assert tokenizer.encode(TEXT) == whole.encode(TEXT)
        assert tokenizer.decode(np.array(whole.encode(TEXT))) == TEXT
        assert (tokenizer.eos_id, tokenizer.vocab_size) == (whole.eos_id, 900)
        assert tokenizer.matches(alone.identity)
        assert [(t.start, t.end) for t in tokenizer.tokenize("é def")][-1][1] == 5


def test_special_tokens_only_when_asked(zoo):
    tokenizer = toksmith.load(zoo.tokenizer("lm-bpe"))
    assert tokenizer.eos_id not in tokenizer.encode("a</s>")
    assert tokenizer.encode("a</s>", allow_special=True) == tokenizer.encode("a", add_eos=True)
    ids = tokenizer.encode("a", add_bos=True)
    assert (tokenizer.decode(ids), tokenizer.decode(ids, skip_special=True)) == ("</s>a", "a")
    assert tokenizer.id_to_token(tokenizer.token_to_id("<pad>")) == "<pad>"
    with pytest.raises(ToksmithError, match="no bos token"):
        toksmith.load(zoo.tokenizer("default")).encode("a", add_bos=True)
    with pytest.raises(ToksmithError, match="900 is no id"):
        tokenizer.decode([1, 900])


def test_identity(zoo):
    tokenizer = toksmith.load(zoo.tokenizer("default"))
    stored = json.loads(json.dumps(tokenizer.identity))
    assert tokenizer.matches(stored)
    assert not toksmith.load(zoo.tokenizer("byte-bpe")).matches(stored)
    assert not any(
        tokenizer.matches({k: v for k, v in stored.items() if k != gone}) for gone in stored
    )
    with pytest.raises(ToksmithError, match="format version 9"):
        tokenizer.matches(stored | {"format_version": 9})


@pytest.mark.parametrize("limit", [None, 6, 9, 12])
def test_collate_equals_the_librarys_padding_and_truncation(zoo, limit):
    firsts, seconds = (
        ["return self", source_code()[3], "a b c"],
        ["if not value: raise", "x", "a b c d e f g h"],
    )
    library = tokenizers.Tokenizer.from_file(
        str(zoo.tokenizer("bert-wordpiece") / "tokenizer.json")
    )
    library.enable_padding()
    if limit:
        library.enable_truncation(limit)
    expected = library.encode_batch(list(zip(firsts, seconds, strict=True)))
    batch = toksmith.load(zoo.tokenizer("bert-wordpiece")).collate(
        firsts, seconds, max_length=limit
    )
    for ours, theirs in (
        ("input_ids", "ids"),
        ("attention_mask",) * 2,
        ("token_type_ids", "type_ids"),
    ):
        assert batch[ours].tolist() == [getattr(found, theirs) for found in expected]


def test_collate_takes_its_defaults_from_the_recipe(zoo):
    tokenizer = toksmith.load(zoo.tokenizer("smiles-bpe"))
    ids = tokenizer.collate(["CC", "C N " * 400])["input_ids"]
    assert ids.shape == (2, 256) and ids[0, -1] == tokenizer.token_to_id("<pad>")
    assert list(map(len, tokenizer.collate(["C", ""], padding="none")["input_ids"])) == [1, 0]
    with pytest.raises(ToksmithError, match="pass pad_id"):
        toksmith.load(zoo.tokenizer("default")).collate(["a", "a b c"])


def test_large_batches_and_endless_streams(zoo):
    tokenizer = toksmith.load(zoo.tokenizer("default"))
    expected = [tokenizer.encode(text, add_eos=True) for text in source_code()]
    assert tokenizer.batch_encode(source_code() * 7, add_eos=True) == expected * 7
    stream = tokenizer.encode_stream(itertools.cycle(source_code()), add_eos=True)
    assert list(itertools.islice(stream, len(expected))) == expected


def test_bad_files_and_later_formats_are_refused(zoo, tmp_path):
    folder = shutil.copytree(zoo.tokenizer("default"), tmp_path / "copy")
    with pytest.raises(ToksmithError, match="is there already"):
        toksmith.load(zoo.tokenizer("sp-bpe")).save(folder)
    (folder / "manifest.json").write_text('{"made_by": "toksmith", "format": 3}')
    with pytest.raises(ToksmithError, match="Upgrade"):
        toksmith.load(folder)
    (tmp_path / "junk.model").write_text("junk")
    with pytest.raises(ToksmithError, match=r"junk\.model cannot be loaded"):
        toksmith.load(tmp_path / "junk.model")


def test_an_export_whose_ids_differ_fails(here, monkeypatch):
    here.write("data/a.bin", source_code()[:50])
    monkeypatch.setattr(tiktoken_ranks, "split_pattern", lambda _: r"[\s\S]")
    with pytest.raises(
        ToksmithError, match=r"tokenizer\.tiktoken and tokenizer\.json give different ids"
    ):
        here.run(simple(), TO_EXPORT)
    assert not here.tokenizer("t").exists()


def test_every_public_member_has_an_example_and_each_example_is_true(here):
    here.write("data/a.bin", ["the"] * 9 + [" cat"] * 7 + ["zzzzzz"] * 8)
    keys = {"special_tokens": ["<s>", "</s>", "<pad>"], "template": {"single": "<s> $A"}}
    here.run(
        {
            "corpora": {"a": "data"},
            "holdout": 0,
            "tokenizers": {"main": {"vocab_size": 267, **keys}},
        }
    )
    names = {"tokenizer": toksmith.load("results/tokenizers/main"), "load": toksmith.load}
    members = [member for name, member in vars(toksmith.Tokenizer).items() if name[0] != "_"]
    for member in (toksmith.load, *members):
        example = doctest.DocTestParser().get_doctest(inspect.getdoc(member), names, "", "", 0)
        assert example.examples, member
        assert doctest.DocTestRunner().run(example).failed == 0


@pytest.mark.parametrize("warm", [False, True])
@pytest.mark.parametrize("bad", [None, float("nan"), b"bytes", ("a", "b"), "a\ud800"], ids=repr)
def test_a_bad_text_is_named_by_its_position_on_every_path(zoo, bad, warm):
    tokenizer, texts = toksmith.load(zoo.tokenizer("default")), [*source_code()[:9], bad, "a"]
    if warm:
        tokenizer.batch_encode(source_code() * 3)
    for encode in (
        tokenizer.batch_encode,
        tokenizer.collate,
        lambda t: [*tokenizer.encode_stream(t)],
    ):
        with pytest.raises(ToksmithError, match="at position 9 "):
            encode(texts)
    for encode in (tokenizer.encode, tokenizer.tokenize, lambda t: tokenizer.encode_pair("a", t)):
        with pytest.raises(ToksmithError, match=r"not a string|surrogate pair at character 1"):
            encode(bad)
    for encode in (tokenizer.batch_encode, tokenizer.encode_stream):
        with pytest.raises(ToksmithError, match="was given one"):
            encode("hello")


def test_an_empty_tokenizer_json_is_an_error_even_beside_a_vocabulary(zoo, tmp_path):
    folder = shutil.copytree(zoo.tokenizer("byte-bpe"), tmp_path / "copy")
    (folder / "tokenizer.json").write_bytes(b"")
    with pytest.raises(ToksmithError, match=r"tokenizer\.json is empty"):
        toksmith.load(folder)


def test_an_added_token_whose_id_leaves_a_gap_has_the_librarys_one_id(zoo, tmp_path):
    spec = json.loads((zoo.tokenizer("added") / "tokenizer.json").read_text())
    spec["added_tokens"][-1]["id"] += 50
    (path := tmp_path / "gap.json").write_text(json.dumps(spec))
    tokenizer, library = toksmith.load(path), tokenizers.Tokenizer.from_file(str(path))
    assert tokenizer.encode("a b") == [tokenizer.token_to_id("a b")] == [library.token_to_id("a b")]
    assert tokenizer.vocab_size == library.get_vocab_size() == 900


def test_sentencepiece_keeps_the_space_after_an_unknown_or_a_control_piece(here):
    here.write("data/a.bin", [*source_code()[:99], "1 " * 99])
    keys = {"backend": "sentencepiece", "byte_fallback": False, "prefix_space": True}
    here.run(simple(special_tokens=["</s>"], **keys), TO_EXPORT)
    tokenizer = toksmith.load(here.tokenizer("t") / "tokenizer.model")
    ids = tokenizer.encode("costs 1𓀀 per day")
    assert tokenizer.decode(ids) == tokenizer.engine.library.decode(ids) == "costs 1 ⁇  per day"
    parts = [tokenizer.encode(text) for text in ("one", "two")]
    assert tokenizer.decode([0, *parts[0], 0, *parts[1]]) == "</s>one</s> two"


def test_no_call_touches_the_garbage_collector(zoo, monkeypatch):
    calls = []
    for name in ("disable", "freeze", "set_threshold"):
        monkeypatch.setattr(gc, name, lambda *_, name=name: calls.append(name))
    tokenizer, text = toksmith.load(zoo.tokenizer("default")), "some text " * 250
    with ThreadPoolExecutor(8) as pool:
        rows = list(pool.map(tokenizer.encode, [text] * 500))
    assert rows == [tokenizer.engine.encode([text], False)[0]] * 500 and calls == []
