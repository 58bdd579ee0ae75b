import pytest
import tokenizers
from hypothesis import given

from support.texts import as_array, source_code, texts
from support.training import recipe_of, words_of
from toksmith.arrays import as_ragged
from toksmith.kernels.split import Scanner
from toksmith.recipe.patterns import PATTERNS, with_digits
from toksmith.training.pipeline import counting_components
from toksmith.words.automaton import compile_pattern, has_gaps
from toksmith.words.components import flatten
from toksmith.words.normalizer import library_parts, normalizing_steps
from toksmith.words.splitter import native_splitter

CUSTOM = [
    r"a(?=a+b(?!a))|a+(?!b[a1]|\s)|1",
    *(with_digits(name, digits) for name in ("gpt2", "o200k") for digits in (2, "3-from-right")),
    r"\w+",
    r"a+b|a|\s+$",
    r"(?:ab|a)+?b|[^a]{2,3}|.",
    r"(?i:[sdmt]|ll)|[^\r\na]?+a++|[[:digit:]]{1,3}+|\s+(?=a)",
]


def library_words(pattern, document):
    split = tokenizers.pre_tokenizers.Split(tokenizers.Regex(pattern), "isolated")
    return [word.encode() for word, _ in split.pre_tokenize_str(document)]


def assert_splits_alike(pattern, documents):
    words = Scanner(compile_pattern(pattern)).split(as_ragged(as_array(documents)))
    expected = [b"\xff"]
    for document in documents:
        expected += [*library_words(pattern, document), b"\xff"]
    assert list(map(bytes, words.tolist())) == expected


@pytest.mark.parametrize("pattern", [*PATTERNS.values(), *CUSTOM])
@given(texts)
def test_the_automaton_splits_as_the_library_does(pattern, documents):
    assert_splits_alike(pattern, documents)


def test_long_runs_that_never_let_the_lanes_agree():
    assert_splits_alike(
        PATTERNS["o200k"], ["1" * 10_001, "\n" + " " * 5000 + "x", *source_code()[:50]]
    )


@pytest.mark.parametrize("pattern", [r"(a)\1", r"(?<=a)b", r"a*", r"\bx", r"(?i:ss)", r"^a"])
def test_other_patterns_go_through_the_library(pattern):
    assert compile_pattern(pattern) is None
    split = counting_components(recipe_of(vocab_size=300, pattern={"regex": pattern}))
    (table,) = words_of(["aab x ß ab"], **split)
    assert set(map(bytes, table.words.tolist())) == set(library_words(pattern, "aab x ß ab")) - {
        b""
    }


def test_gaps_are_found():
    assert has_gaps(compile_pattern(r"\w+"))
    assert not any(has_gaps(compile_pattern(pattern)) for pattern in PATTERNS.values())


@pytest.mark.parametrize(
    "keys",
    [
        {"normalize": "nfkc"},
        {"normalize": ["bert", "nfc"], "lowercase": True},
        {"normalize": ["strip_accents", "strip"], "lowercase": True, "prefix_space": True},
        {"pattern": "metaspace"},
    ],
)
@given(texts)
def test_normalising_equals_the_librarys(keys, documents):
    normalizer = counting_components(recipe_of(vocab_size=300, **keys))["normalizer"]
    array = as_array(["skipped", *documents]).slice(1)
    for step in normalizing_steps(flatten(normalizer)):
        array = step(array)
    assert array.to_pylist() == list(
        map(library_parts(normalizer).normalizer.normalize_str, documents)
    )


@pytest.mark.parametrize("pattern", ["words", "whitespace", "bert", "metaspace", "gpt2", "none"])
@given(texts)
def test_counts_equal_the_librarys(pattern, documents):
    split = counting_components(recipe_of(vocab_size=300, pattern=pattern))
    assert native_splitter(**split)
    unchanged = tokenizers.pre_tokenizers.Split("\ufdd5", "isolated")  # Forces the library's route.
    native, library = (
        dict(zip(map(bytes, table.words.tolist()), table.counts.tolist(), strict=True))
        for custom in (None, unchanged)
        for table in words_of(documents, **split, custom=custom)
    )
    assert native == library
