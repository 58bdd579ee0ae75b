"""Every setting rebuilds exactly the stages that it should."""

import copy

import pytest
from pydantic import BaseModel

import toksmith
from support.project import simple
from support.texts import STEP, molecules, sentences
from toksmith.config.config import Config
from toksmith.config.loading import _sections

NOTHING = set()
REPORT = {"report"}
EVALUATE = {"evaluate", "report"}
ENCODE = {"encode", "index"}
EXPORT_ONLY = {"export"}
EXPORT = {"export", "evaluate", *ENCODE}  # It changes tokenizer.json, though no figure.
TRAIN = {"train", *EXPORT, "report"}
COUNT = {"count", *TRAIN}
SHARD = {"shard", *COUNT}
SAMPLE = {"sample", "overlap", *SHARD}
DISCOVER = {"discover", "holdout", *SAMPLE}
# A stage may run, give the same bytes, and so spare those that follow.
SAME_TEXT, SAME_CHOICE, SAME_VOCABULARY = (
    {"discover", "shard", "encode"},
    {"sample"},
    {"train", "export"},
)

T, CORPUS, DATASET = "tokenizers.t", "corpora.main", "datasets.all"
CHARACTERS = {f"{T}.byte_level": False, f"{T}.vocab_size": 360}
WORDS = {f"{T}.pattern": "whitespace"}
PIECES = {f"{T}.backend": "sentencepiece", f"{T}.vocab_size": 360}
UNIGRAM = PIECES | {f"{T}.model": "unigram"}
SUPERWORD = {f"{T}.model": "superbpe", f"{T}.vocab_size": 600}
PARITY = {f"{T}.model": "parity-bpe", f"{T}.balance.path": "parallel"}
BUDGET = {f"{DATASET}.budget": "10kB"}
TEMPLATE = {f"{T}.template.single": "<s> $A"}
TABLE = {f"{CORPUS}.path": "table.csv", f"{CORPUS}.field": "a"}
PARALLEL = {"evaluation.parallel.path": "parallel"}
GATE = {"evaluation.require": {"metric": "round_trip", "min": 0}}
BASE = {T: {"vocab_size": 320}}

# Each row: the key, its new value, the stages that build, and what else the config needs.
SETTINGS = [
    ("seed", 1, DISCOVER),
    ("holdout", 0.2, DISCOVER),
    ("preview", 1, NOTHING),
    ("results", "elsewhere", NOTHING),
    ("store", "another", DISCOVER),
    (f"{CORPUS}.path", "data/a.bin", DISCOVER),
    (
        f"{CORPUS}.format",
        "lines",
        DISCOVER,
        {f"{CORPUS}.path": "table.csv", f"{CORPUS}.field": None, f"{CORPUS}.format": "bin"},
    ),
    (f"{CORPUS}.subset", "b", DISCOVER, {f"{CORPUS}.path": "subsets"}),
    (f"{CORPUS}.field", "b", DISCOVER, TABLE),
    (f"{CORPUS}.encoding", "latin-1", DISCOVER),
    (f"{CORPUS}.delimiter", ",", SAME_TEXT, TABLE),
    (f"{CORPUS}.quoting", False, DISCOVER, TABLE),
    (
        f"{CORPUS}.header",
        False,
        DISCOVER - EXPORT_ONLY,
        TABLE | {f"{CORPUS}.path": "numbered.csv", f"{CORPUS}.field": 1},
    ),
    (f"{CORPUS}.where", ["a", ">", "e"], DISCOVER, TABLE),
    (
        f"{CORPUS}.group_by",
        "2",
        DISCOVER - {"train"},
        {f"{CORPUS}.path": "numbered.csv", f"{CORPUS}.field": 1},
    ),
    (f"{CORPUS}.separator", "e", DISCOVER, {f"{CORPUS}.path": "src"}),
    (f"{CORPUS}.split", "test", DISCOVER, {f"{CORPUS}.path": "splits"}),
    (f"{CORPUS}.include", "a.bin", DISCOVER),
    (f"{CORPUS}.exclude", "a.bin", DISCOVER),
    (f"{CORPUS}.limit", 30, DISCOVER, {f"{CORPUS}.path": "list.txt", f"{CORPUS}.format": "list"}),
    (f"{CORPUS}.each", True, DISCOVER),
    (f"{CORPUS}.on_error", "skip", SAME_TEXT),
    (f"{DATASET}.proportions", {"main": 0.5}, SAMPLE),
    (f"{DATASET}.budget", "10kB", SAMPLE),
    (f"{DATASET}.weights", {"main": 2}, SAME_CHOICE, BUDGET),
    (f"{DATASET}.temperature", 2, SAME_CHOICE, BUDGET),
    (f"{DATASET}.max_repeats", 2, SAME_CHOICE, BUDGET),
    (f"{DATASET}.deduplicate", True, SAMPLE),
    (f"{DATASET}.min_bytes", 80, SAMPLE),
    (f"{DATASET}.max_bytes", 80, SAMPLE),
    (f"{DATASET}.truncate_bytes", 30, SAMPLE - {"overlap"}),
    (f"{T}.preset", "byte-bpe", COUNT),
    (f"{T}.dataset", "all", NOTHING),
    (f"{T}.backend", "huggingface", SAME_VOCABULARY),
    (f"{T}.model", "unigram", TRAIN),
    (f"{T}.vocab_size", 310, TRAIN),
    (f"{T}.pattern", "qwen2", COUNT),
    (f"{T}.pattern.regex", r"\w+", COUNT, {f"{T}.pattern.regex": r"\S+"}),
    (f"{T}.digits", 1, COUNT),
    (
        f"{T}.chat_template",
        "chatml",
        EXPORT_ONLY,
        {f"{T}.special_tokens": ["</s>", "<|im_start|>", "<|im_end|>"]},
    ),
    (f"{T}.byte_level", False, COUNT, {f"{T}.vocab_size": 360}),
    (f"{T}.byte_fallback", False, TRAIN, CHARACTERS),
    (f"{T}.prefix_space", True, COUNT),
    (f"{T}.trim_offsets", True, EXPORT),
    (f"{T}.normalize", "strip_accents", COUNT),
    (f"{T}.lowercase", True, COUNT),
    (f"{T}.min_frequency", 2, SAME_VOCABULARY),
    (f"{T}.min_word_count", 3, TRAIN),
    (f"{T}.word_budget", "2kB", TRAIN),
    (f"{T}.max_token_length", 2, TRAIN),
    (f"{T}.max_alphabet", 10, TRAIN, CHARACTERS),
    (f"{T}.continuing_prefix", "##", TRAIN, WORDS),
    (f"{T}.word_suffix", "</w>", TRAIN, WORDS),
    (f"{T}.max_count_per_document", 1, COUNT),
    (f"{T}.whole_atoms", True, TRAIN),
    (f"{T}.special_tokens", ["<s>", "</s>", "<a>", "<b>"], TRAIN),
    (f"{T}.roles", {"mask": "<pad>"}, EXPORT),
    (f"{T}.special_position", "last", EXPORT | REPORT),
    (f"{T}.reserved", 2, TRAIN),
    (f"{T}.added_tokens", ["an added one"], TRAIN),
    (f"{T}.template.single", "<s> $A", EXPORT),
    (f"{T}.template.pair", "$A </s> $B", EXPORT, TEMPLATE),
    (f"{T}.padding", "none", EXPORT_ONLY),
    (f"{T}.max_length", 128, EXPORT_ONLY),
    (f"{T}.pre_tokenizer", "steps.py:Step", COUNT),
    (f"{T}.decoder", "steps.py:Step", EXPORT | REPORT),
    (f"{T}.extend", "old", {"fetch", *TRAIN}, BASE),
    (f"{T}.shrink", "old", {"fetch", *TRAIN}, {T: {"vocab_size": 290}}),
    (f"{T}.embeddings", False, NOTHING),  # tests/export/test_models.py turns it on.
    (
        f"{T}.like",
        "old",
        {"fetch", "train", "export", "evaluate", *ENCODE},
        {T: {"vocab_size": 320, "special_tokens": ["<s>", "</s>", "<pad>"]}},
    ),
    (f"{T}.sentencepiece.character_coverage", 0.98, TRAIN, PIECES),
    (f"{T}.sentencepiece.split_by_whitespace", False, COUNT, PIECES),
    (f"{T}.sentencepiece.split_by_unicode_script", False, COUNT, PIECES),
    (f"{T}.sentencepiece.split_by_number", False, COUNT, PIECES),
    (f"{T}.sentencepiece.split_digits", True, TRAIN, PIECES),
    (f"{T}.sentencepiece.allow_whitespace_only_pieces", False, SAME_VOCABULARY, PIECES),
    (f"{T}.sentencepiece.user_defined_symbols", ["e"], TRAIN, PIECES),
    (f"{T}.sentencepiece.input_sentence_size", 100, TRAIN, PIECES),
    (f"{T}.sentencepiece.seed_sentencepiece_size", 200, TRAIN, UNIGRAM),
    (f"{T}.sentencepiece.shrinking_factor", 0.5, TRAIN, UNIGRAM),
    (f"{T}.sentencepiece.num_sub_iterations", 1, TRAIN, UNIGRAM),
    (f"{T}.superword.transition", 0.9, TRAIN, SUPERWORD),
    (f"{T}.superword.max_words", 1, TRAIN, SUPERWORD),
    (f"{T}.superword.budget", "20kB", COUNT, SUPERWORD),
    (f"{T}.balance.path", "other", {"parallel", "train"}, PARITY),
    (f"{T}.balance.global_merges", 5, SAME_VOCABULARY, PARITY),
    (f"{T}.balance.window", 5, SAME_VOCABULARY, PARITY),
    (f"{T}.balance.alpha", 1, SAME_VOCABULARY, PARITY),
    ("evaluation.texts", {"more": "list.txt"}, {"discover", "holdout", "overlap", *EVALUATE}),
    ("evaluation.parallel.path", "parallel", {"parallel", "overlap", *EVALUATE}),
    ("evaluation.parallel.reference", "main", REPORT, PARALLEL),
    ("evaluation.references", {"old": "old"}, {"fetch", *EVALUATE}),
    ("evaluation.baseline", "t", REPORT, {"evaluation.references": {"old": "old"}}),
    ("evaluation.excerpts", False, NOTHING),
    ("evaluation.bound", True, {"bound", "report"}),
    ("evaluation.heldout_bytes", 200, {"discover", "holdout", "overlap", "export", *EVALUATE}),
    ("evaluation.require.metric", "tokens", REPORT, GATE),
    ("evaluation.require.min", 1, REPORT, GATE),
    ("evaluation.require.max", 1, REPORT, GATE),
    ("evaluation.require.relative", True, REPORT, GATE),
    ("evaluation.require.tokenizers", "t", NOTHING, GATE),
    ("evaluation.require.texts", "main", REPORT, GATE),
    ("encode.e.tokenizer", "old", ENCODE, {"evaluation.references": {"old": "old"}}),
    ("encode.e.dataset", "all", NOTHING),
    ("encode.e.format", "flat", {"index"}),
    ("encode.e.validation", 0.1, ENCODE),
    ("encode.e.shuffle", True, ENCODE),
    ("encode.e.shard_tokens", 1000, {"index"}),
    ("encode.e.add_bos", True, ENCODE),
    ("encode.e.add_eos", True, ENCODE),
]


def changed(config, changes):
    config = copy.deepcopy(config)
    for key, value in changes.items():
        *above, last = key.split(".")
        section = config
        for name in above:
            section = section.setdefault(name, {})
        section[last] = copy.deepcopy(value)
    return config


@pytest.fixture
def usual(here):
    lines = sentences(300)
    here.write("data/a.bin", [f"É {line} x1 2027" for line in lines] + lines[:99] * 2)
    here.write("data/b.bin", [*sentences(100, script="greek"), *molecules(40)])
    here.write("table.csv", "a,b\n" + "".join(f'"{line}",{line[::-1]}\n' for line in lines))
    here.write("numbered.csv", "1,2\n" + "".join(f"{line},{len(line) % 2}\n" for line in lines))
    here.write("splits/train.bin", lines[:200])
    here.write("splits/test.bin", lines[200:])
    card = (
        "configs: [{config_name: default, data_files: a.bin}, {config_name: b, data_files: b.bin}]"
    )
    here.write("subsets/README.md", f"---\n{card}\n---\n")
    here.write("subsets/a.bin", lines[:200])
    here.write("subsets/b.bin", lines[200:])
    here.write("list.txt", "\n".join(str(here.write(f"src/{n}", lines[n] * 2)) for n in range(60)))
    for folder, seed in (("parallel", 1), ("other", 2)):
        for language in ("main", "en"):
            here.write(f"{folder}/{language}.txt", "\n".join(sentences(9, seed)))
    here.write("steps.py", STEP)
    config = simple({"path": "data"}, special_tokens=["<s>", "</s>", "<pad>"])
    return config | {"holdout": 0.1, "encode": {"e": {"tokenizer": "t"}}}


@pytest.mark.slow
@pytest.mark.parametrize("row", SETTINGS, ids=[row[0] for row in SETTINGS])
def test_a_setting_rebuilds_its_stages(here, usual, row):
    key, value, stages, *needs = row
    if "old" in str(row[1:]).replace("holdout", ""):
        here.run(usual)
        toksmith.load(here.tokenizer("t")).save("old")
    before = changed(usual, needs[0] if needs else {})
    here.run(before)
    if key.endswith(("extend", "like")):
        before = changed(before, BASE)
    assert {stage for stage, _ in here.run(changed(before, {key: value}))} == stages


def keys_of(section: type[BaseModel], prefix=""):
    entries = {"corpora": "main", "datasets": "all", "tokenizers": "t", "encode": "e"}
    for name, field in section.model_fields.items():
        inner = next(_sections(field.annotation), None)
        if not inner or prefix + name == "evaluation.texts":
            yield prefix + name
        elif not prefix and name in entries:
            yield from keys_of(inner, f"{name}.{entries[name]}.")
        else:
            yield from keys_of(inner, f"{prefix}{name}.")


def test_the_table_has_every_setting():
    assert set(keys_of(Config)) - {row[0] for row in SETTINGS} == set()
