"""`extend`, `shrink` and `like`, judged by the library that runs their files."""

import json
import re

import pytest
import tokenizers

import toksmith
from support.bases import KINDS, SPECIALS, base, old_text
from support.project import TO_EXPORT, simple
from support.texts import sentences, source_code
from support.training import native, stock, task_of, tokens_in
from toksmith.errors import ToksmithError

GREEK = sentences(600, script="greek")


def exported(here, name="t"):
    return tokenizers.Tokenizer.from_file(str(here.tokenizer(name) / "tokenizer.json"))


def read(here, file, name="t"):
    return json.loads((here.tokenizer(name) / file).read_text())


def can_be_reached(library, token):
    if not token.startswith("##") or not isinstance(library.model, tokenizers.models.WordPiece):
        return [found.value for found in library.model.tokenize(token)] == [token]
    starts = (start for start in library.get_vocab() if len(start) == 1)
    return any(library.model.tokenize(start + token[2:])[-1].value == token for start in starts)


def decoded(library, text):
    return library.decode(library.encode(text, add_special_tokens=False).ids, False)


@pytest.mark.parametrize("kind", KINDS)
def test_extend_keeps_every_id_and_adds_tokens_that_can_be_reached(here, kind):
    (old := base(kind)).save("old.json")
    first, unseen = old.get_vocab_size(), sentences(50, 1, "greek")
    here.write("data/a.bin", GREEK)
    sizes, named = [first + 250, first + 500], {"special_tokens": "<x>", "added_tokens": "Toksmith"}
    here.run(simple(extend="old.json", vocab_size=sizes, **named) | {"holdout": 0.1})

    small, new = (exported(here, f"t-{size}") for size in sizes)
    assert old.get_vocab().items() <= new.get_vocab().items()
    assert sorted(new.get_vocab().values()) == list(range(sizes[1]))
    assert read(here, "old_ids.json", f"t-{sizes[1]}") == [*range(first), *[None] * 500]
    assert all(can_be_reached(new, new.id_to_token(n)) for n in range(first, sizes[1] - 2))
    assert new.encode("<x>Toksmith").ids == [sizes[1] - 2, sizes[1] - 1, first - 1]
    assert tokens_in(new, unseen) < tokens_in(small, unseen) < sum(map(len, unseen)) * 0.75
    words = [text.rpartition(" ")[0] for text in unseen]
    assert [decoded(new, text) for text in words] == words
    assert not any(re.search("0x|.▁", new.id_to_token(n)) for n in range(first, sizes[1]))

    english = sentences(30, 2)
    english = [text.rpartition(" ")[0] for text in english]
    assert [new.encode(text).ids for text in english] == [old.encode(text).ids for text in english]
    assert here.metrics()[f"t-{sizes[0]}", "main", "absent_tokens"]["value"] < 50
    ours = toksmith.load(here.tokenizer(f"t-{sizes[1]}")).bulk.encode_list(unseen)
    assert [ids for part in ours for ids in part.tolist()] == [
        new.encode(text).ids[:-1] for text in unseen
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_shrink_keeps_what_the_text_needs_and_loses_no_text(here, kind):
    (old := base(kind)).save("old.json")
    here.write("data/a.bin", sentences(300))
    sizes = [old.get_vocab_size() - 550, old.get_vocab_size() - 200]
    here.run(simple(shrink="old.json", vocab_size=sizes), TO_EXPORT)
    unseen = sentences(100, 1)
    texts = [*old_text(), *" ".join(source_code()[150:170]).split()]
    exact = [text for text in texts if decoded(old, text) == text]
    assert exact

    for size in sizes:
        new, old_ids = exported(here, f"t-{size}"), read(here, "old_ids.json", f"t-{size}")
        tokens = [new.id_to_token(number) for number in range(size)]
        assert new.get_vocab_size() == size and old_ids == sorted(old_ids)
        assert tokens == list(map(old.id_to_token, old_ids)) and tokens[:3] == SPECIALS
        assert new.encode("a").ids[-1] == new.token_to_id("<end>") == size - 1
        assert all(can_be_reached(new, t) for t in tokens[3:-1] if not t.startswith("<0x"))
        assert [decoded(new, text) for text in exact] == exact
    assert tokens_in(new, unseen) <= 1.01 * tokens_in(old, unseen)


def test_shrinking_bpe_beats_its_first_merges(here):
    (old := base("bytes")).save("old.json")
    here.write("data/a.bin", sentences(300))
    here.run(simple(shrink="old.json", vocab_size=300), TO_EXPORT)
    spec, unseen = json.loads(old.to_str()), sentences(100, 1)
    spec["model"]["merges"] = spec["model"]["merges"][:-601]
    first = tokenizers.Tokenizer.from_str(json.dumps(spec))
    assert tokens_in(exported(here), unseen) < 0.9 * tokens_in(first, unseen)


def test_a_shrink_is_the_base_of_an_extend_wherever_it_is_listed(here):
    base("bytes").save("old.json")
    here.write("data/a.bin", GREEK)
    config = simple(extend="slim", vocab_size=901)
    config["tokenizers"]["slim"] = {"shrink": "old.json", "vocab_size": 300}
    here.snakemake(config)
    assert exported(here, "slim").get_vocab().items() <= exported(here).get_vocab().items()
    assert exported(here).get_vocab_size() == 901

    config["tokenizers"]["slim"] = {"shrink": "t", "vocab_size": 300}
    with pytest.raises(ToksmithError, match="start from each other"):
        here.run(config)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"shrink": "old.json", "vocab_size": 20}, "text would be lost"),
        ({"shrink": "old.json", "vocab_size": 2000}, "use `extend`"),
        ({"shrink": "old.json", "max_alphabet": 9}, "`shrink` learns no token"),
        ({"extend": "old.json", "vocab_size": 905}, "lacks 1.. bytes"),
        ({"extend": "old.json", "vocab_size": 1200, "special_tokens": "self"}, "ordinary token"),
        ({"extend": "old.json", "vocab_size": 1200, "added_tokens": "café"}, "would misread"),
        ({"extend": "old.json", "vocab_size": 1200, "embeddings": True}, "has no config.json"),
        ({"embeddings": True}, "`embeddings` needs `extend`"),
    ],
)
def test_a_mistake_has_its_remedy(here, keys, message):
    base("bytes").save("old.json")
    here.write("data/a.bin", GREEK)
    with pytest.raises(ToksmithError, match=message):
        here.run(simple(**keys), TO_EXPORT)


@pytest.mark.parametrize("use", ["extend", "shrink", "like"])
def test_the_whole_configuration_of_the_base_is_kept(here, use):
    here.write("old/tokenizer.json", base("bytes").to_str())
    here.write("old/config.json", '{"model_type": "llama"}')
    here.write("old/chat_template.jinja", "{{ messages }}\r\n")
    here.write("old/additional_chat_templates/tools.jinja", "{{ tools }}")
    stated = {"model_max_length": 77, "eos_token": "<end>", "image_token": "<pad>"}
    only_here = {"901": {"content": "<late>", "special": True}}
    more = {"added_tokens_decoder": only_here, "extra_special_tokens": ["<late>"], "auto_map": {}}
    here.write("old/tokenizer_config.json", json.dumps(stated | more))
    here.write("data/a.bin", GREEK)
    here.run(simple(**{use: "old"}, vocab_size=1200 if use == "extend" else 400), TO_EXPORT)

    config = read(here, "tokenizer_config.json")
    from_its_class = {"bos_token": "<s>", "unk_token": "<unk>", "padding_side": "left"}
    assert (stated | from_its_class).items() <= config.items() and "auto_map" not in config
    assert config["additional_special_tokens"] == ["<late>"]
    assert config["chat_template"] == [
        {"name": "default", "template": "{{ messages }}\r\n"},
        {"name": "tools", "template": "{{ tools }}"},
    ]
    assert read(here, "old_ids.json")[exported(here).token_to_id("<late>")] == 901


def test_the_summary_says_when_the_split_limits_the_gain(here):
    base("bytes").save("old.json")
    here.write("hi.bin", sentences(900, script="hindi"))
    here.write("el.bin", GREEK)
    config = simple(extend="old.json", vocab_size=1300) | {"holdout": 0.2}
    output = here.snakemake(config | {"corpora": {"hi": "hi.bin", "el": "el.bin"}}).output
    ((text, most),) = re.findall(r"split cuts (\w+) into .* more than ([\d.]+) bytes", output)
    documents = here.documents("heldout")
    hindi = [document for document in documents if document[0] > "\u0900"]
    words = sum(len(base("bytes").pre_tokenizer.pre_tokenize_str(one)) for one in hindi)
    assert (text, most) == ("hi", f"{len(''.join(hindi).encode()) / words:.2f}")


def test_extend_passes_over_an_old_token_that_no_merge_reaches(here):
    old = stock(task_of(source_code(), vocab_size=600, pattern="gpt2"))
    old.add_special_tokens(["<|end|>"])
    spec = json.loads(old.to_str())
    greek = sentences(400, script="greek")
    orphan = native.train(task_of(greek, vocab_size=300, pattern="gpt2"))[0].tokens[257]
    spec["model"]["vocab"][orphan], spec["added_tokens"][0]["id"] = 600, 601  # No merge reaches it.
    here.write("old.json", json.dumps(spec))
    here.write("data/a.bin", greek)
    here.run(simple(extend="old.json", vocab_size=800))
    new = tokenizers.Tokenizer.from_file(str(here.tokenizer("t") / "tokenizer.json"))
    old = tokenizers.Tokenizer.from_file("old.json")
    assert old.get_vocab().items() <= new.get_vocab().items()
    assert sorted(new.get_vocab().values()) == list(range(800))
    assert all(len(new.model.tokenize(new.id_to_token(number))) == 1 for number in range(602, 800))
    assert tokens_in(new, greek) < 0.7 * tokens_in(old, greek)


def test_like_keeps_the_pipeline_and_renumbers_the_template(here):
    old = stock(
        task_of(source_code(), preset="bert-wordpiece", vocab_size=500, special_position="last")
    )
    old.save("old.json")
    here.write("data/a.bin", sentences(300, script="greek"))
    here.run(simple(like="old.json", vocab_size=200), TO_EXPORT)
    new = tokenizers.Tokenizer.from_file(str(here.tokenizer("t") / "tokenizer.json"))
    assert (str(new.normalizer), str(new.pre_tokenizer)) == (
        str(old.normalizer),
        str(old.pre_tokenizer),
    )
    found = new.encode("ΑΕΟ", "ιν")
    assert [new.id_to_token(found.ids[at]) for at in (0, -1)] == ["[CLS]", "[SEP]"]
    assert "[UNK]" not in found.tokens and new.get_vocab_size() == 200


def test_extending_bare_bytes_learns_the_merges_of_plain_bpe(here):
    """In a run of spaces, a pair is counted more often than it is joined."""
    documents = source_code()
    stock(task_of(documents, vocab_size=256, pattern="gpt2")).save("old.json")
    ours = toksmith.train(documents, extend="old.json", vocab_size=900).engine.spec["model"]
    plain = toksmith.train(documents, pattern="gpt2", vocab_size=900).engine.spec["model"]
    assert (ours["vocab"], ours["merges"]) == (plain["vocab"], plain["merges"])


def test_fallback_bytes_are_never_joined(here):
    base("llama2").save("old.json")
    extended = toksmith.train(
        [f"{text}\x01\x02" for text in GREEK], extend="old.json", vocab_size=1300
    )
    assert extended.decode(extended.encode("\x01\x02")) == "\x01\x02"
    assert len(extended.encode("\x01\x02")) == 3


@pytest.mark.parametrize(("purpose", "size"), [("extend", 450), ("shrink", 350), ("like", 400)])
@pytest.mark.parametrize(
    ("recipe", "is_lossy"),
    [
        ({"byte_level": False}, False),
        ({"prefix_space": True}, False),
        ({"lowercase": True}, True),
        ({"pattern": "whitespace"}, True),
    ],
    ids=str,
)
def test_manifest_says_lossy_only_if_the_base_loses_text(tmp_path, purpose, size, recipe, is_lossy):
    toksmith.train(sentences(300), vocab_size=400, **recipe).save(tmp_path)
    adapted = toksmith.train(sentences(300, seed=1), vocab_size=size, **{purpose: str(tmp_path)})
    assert bool(adapted.manifest["lossy"]) == is_lossy
