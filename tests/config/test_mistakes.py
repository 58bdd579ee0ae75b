import pytest

from support.project import simple
from toksmith.config.loading import validate
from toksmith.config.presets import presets
from toksmith.corpus.settings import parse_budget
from toksmith.errors import ToksmithError


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (simple() | {"holdot": 0.1}, "holdot: unknown key; did you mean `holdout`"),
        (simple(vocabsize=5), "tokenizers.t.vocabsize: unknown key; did you mean `vocab_size`"),
        (simple({"path": "a", "feild": "x"}), "corpora.main.feild: .* `field`"),
        (simple(vocab_size=None), "tokenizers.t: add a `vocab_size`"),
        (simple(vocab_size=100), "at least 256"),
        (simple(vocab_size="lots"), "tokenizers.t.vocab_size: should be a valid integer"),
        (simple(vocab_size=True), "needs a number"),
        (simple(preset="byte_bpe"), "did you mean `byte-bpe`"),
        (simple(pattern="gpt3"), "tokenizers.t.pattern: should be 'gpt2'"),
        (simple(pattern={"regexp": "a"}), "pattern.regexp: unknown key; did you mean `regex`"),
        (simple(pattern={"regex": "("}), "not a valid expression"),
        (
            simple(backend="sentencepiece", model="wordpiece"),
            "cannot train wordpiece; use `backend: native or",
        ),
        (simple(backend="sentencepiece", normalize="nfkc"), "cannot do `normalize`"),
        (
            simple(backend="sentencepiece", sentencepiece={"split_digit": True}),
            "did you mean `split_digits`",
        ),
        (
            simple(backend="sentencepiece", sentencepiece={"byte_fallback": True}),
            "tokenizer's own `byte_fallback`",
        ),
        (simple(model="parity-bpe"), "add `balance"),
        (simple(template={"single": "<s> $A"}), "list its tokens in `special_tokens`"),
        (simple(special_tokens=["<s>", "<s>"]), "listed twice"),
        (simple(extend="a", pattern="gpt2"), "`pattern` comes from a"),
        (simple(dataset="al"), "tokenizers.t.dataset: .* did you mean `all`"),
        (simple() | {"datasets": {"a": {}, "b": {}}}, "add `dataset`, one of a, b"),
        (simple() | {"datasets": {"a": {"budget": "lots"}}}, "datasets.a.budget: .* like 2GB"),
        (simple() | {"datasets": {"a": {"weights": {"main": 1}}}}, "need a `budget`"),
        *(
            (
                simple() | {"datasets": {"a": {key: value}}},
                f"datasets.a.{key}: .*(cannot read|whole)",
            )
            for key in ("truncate_bytes", "budget")
            for value in ("10,000", "1,500MB", "10 000", "1GB 500MB", "1.5", 10.000, "2 GB!")
        ),
        (simple(min_frequency=1.000), "needs a whole number"),
        (simple() | {"seed": 2**64}, "seed: should be less than"),
        (
            simple() | {"datasets": {"a": {"budget": "1MB", "weights": {"main": 1e308}}}},
            "datasets.a.weights.main: should be less than",
        ),
        (simple() | {"store": "~nobody-at-all/store"}, "store: no home folder"),
        (simple() | {"results": "a/{b}"}, "results: Snakemake gives { a meaning"),
        (simple(model="bbe"), "did you mean `bpe`"),
        (simple() | {"encode": {"e": {"tokenizer": "t", "add_eos": True}}}, "t has no eos token"),
        (simple() | {"holdout": 2}, "holdout: should be less than 1"),
        (simple() | {"corpora": {False: "no.txt"}}, "put it in quotes"),
        (simple() | {"corpora": ["a"]}, "corpora: needs `key: value`"),
        (
            simple() | {"evaluation": {"require": {"metric": "fertilty", "max": 2}}},
            "did you mean `fertility`",
        ),
        ({"tokenizers": {"t": {"vocab_size": 300}}}, "corpora: none is given"),
        *(
            (simple() | {"tokenizers": {name: {"vocab_size": 300}}}, "becomes a folder")
            for name in ("../x", "a;b", "$(x)")
        ),
    ],
)
def test_a_mistake_is_one_line_with_the_key_and_the_remedy(config, message):
    with pytest.raises(ToksmithError, match=message) as raised:
        validate(config)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("corpora:\n  a: x\n  a: y\n", "line 3: `a` is given twice"),
        ("evaluation:\n  require:\n  - {min: 1, min: 2}\n", "line 3: `min` is given twice"),
        ("seed: 1\ncorpora: &a\n  b: *a\n", "line 2: this anchor is used inside itself"),
        ("preview: &a [*a]\n", "line 1: this anchor is used inside itself"),
        ("corpora:\n\ta: x\n", "line 2: YAML allows no tab here"),
        ("seed: 1\ncorpora: {a: *.txt}\n", "line 2: not YAML"),
        ("- corpora\n", "line 1: a config is"),
    ],
)
@pytest.mark.parametrize("named", [True, False])
def test_bad_yaml_is_refused_with_its_file_and_line(project, text, message, named):
    name = "c.yaml" if named else "config/config.yaml"
    project.write(name, text)
    output = project.toksmith("run", *([name] if named else []), ok=False).output
    assert output.splitlines()[-1].startswith(f"Config error: {name}, {message}")
    assert len(output.splitlines()) <= 2


def test_sizes_as_people_write_them():
    for text, size in {
        "10000": 10_000,
        "1.5GB": 15 * 10**8,
        "2 MiB": 2 << 20,
        "5k": 5000,
        2e6: 2e6,
    }.items():
        dataset = validate(
            simple() | {"datasets": {"a": {"truncate_bytes": text, "budget": text}}}
        ).mixes["a"]
        assert dataset.truncate_bytes == parse_budget(dataset.budget).amount == size


def test_spellings_that_people_use():
    loose = simple({"path": "a", "format": "JSONL"}, model="BPE", pattern="GPT2", vocab_size="300")
    assert validate(loose | {"evaluation": None}) == validate(
        simple({"path": ["a"], "format": "jsonl"}, pattern="gpt2")
    )


@pytest.mark.parametrize(
    "keys", [*({"preset": name} for name in presets()), {"like": "a"}, {"model": "superbpe"}]
)
def test_the_resolved_config_resolves_to_itself(keys):
    resolved = validate(simple(vocab_size=900, **keys)).resolved()
    assert validate(resolved).resolved() == resolved
