import json

import pytest
import tokenizers
from hypothesis import given

import toksmith
from support.project import TO_EXPORT, simple
from support.texts import sentences, texts
from support.training import recipe_of, words_of
from toksmith import ToksmithError
from toksmith.training.pipeline import counting_components
from toksmith.words import counts
from toksmith.words.splitter import native_splitter

GROUPS = {1: list("12345"), 2: ["12", "34", "5"], 3: ["123", "45"], "3-from-right": ["12", "345"]}
NAMED = (
    "gpt2",
    "llama3",
    "qwen2",
    "o200k",
    "smiles",
    "words",
    "whitespace",
    "bert",
    "metaspace",
    "none",
)
NUMBERS = ["x 12345  7٣²½8 a1b22c333d4444\n 1,234,567.1234", "1" * 200]


def assert_native_and_like_the_library(split, documents):
    assert native_splitter(**split)
    spec = {"model": {"type": "BPE", "vocab": {}, "merges": []}, **split}
    library = tokenizers.Tokenizer.from_str(json.dumps(spec))
    normalize = library.normalizer.normalize_str if library.normalizer else str
    words = [w for d in documents for w, _ in library.pre_tokenizer.pre_tokenize_str(normalize(d))]
    table = counts.combine(words_of(documents, **split))
    decode = tokenizers.decoders.ByteLevel().decode if "ByteLevel" in json.dumps(split) else "".join
    assert {bytes(w).decode() for w in table.words.tolist()} == {decode([w]) for w in words} - {""}
    return [decode([word]) for word in words]


@pytest.mark.parametrize("digits", GROUPS)
@pytest.mark.parametrize("pattern", NAMED)
def test_digits_are_grouped_with_any_named_pattern_on_the_fast_path(pattern, digits):
    split = counting_components(recipe_of(vocab_size=300, pattern=pattern, digits=digits))
    words = assert_native_and_like_the_library(split, [*NUMBERS, *sentences(9)])
    assert [word for word in words if word.isdigit()][: len(GROUPS[digits])] == GROUPS[digits]


@given(texts)
def test_the_librarys_digits_before_gpt2s_pattern_run_natively(documents):
    steps = [{"type": "Digits", "individual_digits": True}]
    steps += [
        {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True}
    ]
    split = {"normalizer": None, "pre_tokenizer": {"type": "Sequence", "pretokenizers": steps}}
    assert_native_and_like_the_library(split, [*documents, *NUMBERS])


def test_superwords_keep_the_groups_of_digits(here):
    here.write(
        "data/a.bin", [f"{text} costs {n % 9}2345 in all" for n, text in enumerate(sentences(900))]
    )
    here.run(simple(model="superbpe", digits="3-from-right", vocab_size=700), TO_EXPORT)
    tokenizer = toksmith.load(here.tokenizer("t"))
    assert [token.text for token in tokenizer.tokenize("12345 in all")] == ["12", "345", "ĠinĠall"]
    assert tokenizer.bulk.native


TEMPLATE = """\ufeff{# <|not_this|> #}{{ bos_token }}{% for m in messages %}\r
{{ '<|' + m.role + '|>' }}\
{% generation %}{{ m.content }}{% endgeneration %}[END_TURN]{% endfor %}"""


def test_a_chat_template_brings_its_special_tokens_and_its_edit_only_exports(here):
    here.write("data/a.bin", sentences(300))
    here.run(simple(chat_template="ChatML"), TO_EXPORT)
    tokenizer = toksmith.load(here.tokenizer("t"))
    assert (
        tokenizer.special_tokens == {"<|im_start|>": 0, "<|im_end|>": 1} and tokenizer.eos_id == 1
    )
    here.write("my.jinja", TEMPLATE)
    here.run(config := simple(chat_template="my.jinja", special_tokens=["<s>"]), TO_EXPORT)
    tokens = ["<s>", "[END_TURN]", "<|user|>", "<|assistant|>"]
    assert list(toksmith.load(here.tokenizer("t")).special_tokens) == tokens
    here.write("my.jinja", TEMPLATE + "Done.")
    assert here.run(config, TO_EXPORT) == [("export", "t")]
    assert (here.tokenizer("t") / "chat_template.jinja").read_text().endswith("Done.")


@pytest.mark.parametrize(
    ("template", "message"),
    [
        (None, "chatml or a Jinja file"),
        ("{% for m in messages %}\n{{ m.content }", "line 2: unexpected"),
        ("{{ eos_token }}{{ messages[-1].content }}", "prints eos_token; add `roles"),
        ("{{ raise_exception('No.') }}", "No"),
        ("Hello.", "does not print the user's message"),
        ("{{ messages.__class__.__mro__ }}", "unsafe"),
    ],
)
def test_a_bad_chat_template_is_refused_before_training(here, template, message):
    if template:
        here.write("my.jinja", template)
    with pytest.raises(ToksmithError, match=f"tokenizers.t: .*{message}"):
        here.run(simple(chat_template="my.jinja"))


@pytest.mark.parametrize(
    ("regex", "absent"),
    [
        (r"\p{L}+|\p{N}{1,3}|\s+|[^\s\p{L}\p{N}]+", None),
        (r"\<\p{L}+\>|[\s\S]", r"the \< in"),
        (r"\p{N}{1,3}+|[\s\S]", "the {1,3}+ in"),
        (r"\p{L}+", "drops unmatched text"),
    ],
)
def test_a_custom_pattern_has_a_tiktoken_file_only_if_it_reads_alike(here, regex, absent):
    here.write("data/a.bin", sentences(300))
    here.run(simple(pattern={"regex": regex}, vocab_size=256), TO_EXPORT)
    facts = toksmith.load(here.tokenizer("t")).manifest["formats"]["tokenizer.tiktoken"]
    assert (here.tokenizer("t") / "tokenizer.tiktoken").exists() == (not absent)
    assert absent in facts["absent"] if absent else "same ids" in facts["checked"]


def test_the_summary_names_each_format_that_a_setting_has_cost(project):
    project.write("data/a.bin", sentences(300))
    said = project.snakemake(simple(added_tokens=["<b>"])).stdout
    assert "t: no tokenizer.tiktoken, since it cannot hold `added_tokens`" in said
    assert "t: no tokenizer.gguf, since" in said and "set `pattern: llama3`" in said
    assert "tokenizer.model" not in said
