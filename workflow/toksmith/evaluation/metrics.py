"""The metrics and what each means. The report, the config and the docs all read this table.

A ratio is of two sums over documents, which the module named in `evaluation/tallies` counts. It
gets a bootstrap interval with no further code.
"""

from typing import Literal, NamedTuple


class Metric(NamedTuple):
    about: str
    ratio: tuple[str, str] | None = None
    tally: str = "sizes"
    better: Literal["lower", "higher"] | None = None
    kind: Literal["number", "count", "share"] = "number"
    advice: str = ""  # Only for a metric of the vocabulary itself.


def _share(about: str, ratio: tuple[str, str], tally: str) -> Metric:
    return Metric(about, ratio, tally, "lower", "share")


def _of_the_vocabulary(about: str, advice: str) -> Metric:
    return Metric(about, kind="count", advice=advice)


METRICS = {
    "tokens": Metric("Tokens in the text.", better="lower", kind="count"),
    "bytes_per_token": Metric("UTF-8 bytes over tokens.", ("bytes", "tokens"), better="higher"),
    "chars_per_token": Metric("Characters over tokens.", ("characters", "tokens"), better="higher"),
    "relative_tokens": Metric(
        "Tokens over the baseline's on the same text. Its interval is paired.", better="lower"
    ),
    "median_length": Metric("The median length of a document, in tokens.", better="lower"),
    "p99_length": Metric("The length in tokens that 99% of documents are within.", better="lower"),
    "fertility": Metric(
        "Tokens over whitespace-separated words.", ("tokens", "words"), better="lower"
    ),
    "whole_words": Metric(
        "The share of runs of letters that are one token after a space.",
        better="higher",
        kind="share",
    ),
    "renyi_efficiency": Metric(
        "Rényi entropy (alpha 2.5) of the token frequencies, over the log of the number of "
        "distinct tokens seen. It is 1 if all occur equally often."
    ),
    "entropy": Metric("Shannon entropy of the token frequencies, in bits."),
    "vocabulary_used": Metric("The share of the vocabulary that occurs.", kind="share"),
    "parity": Metric(
        "A language's tokens over the reference language's, for the same sentences. At 2, its "
        "speakers pay twice as much.",
        better="lower",
    ),
    "gini": Metric(
        "How unevenly the languages pay for the same sentences: the Gini coefficient of their "
        "token counts. It is 0 if all need as many tokens, and 0.17 if half need twice as many.",
        better="lower",
    ),
    "round_trip": Metric(
        "The share of documents that decode exactly.",
        ("exact", "documents"),
        "round_trip",
        "higher",
        "share",
    ),
    "unknown_rate": _share(
        "The share of tokens that are the unknown token.", ("unknown", "tokens"), "unknowns"
    ),
    "byte_fallback_rate": _share(
        "The share of tokens that are one byte outside ASCII, or a byte of byte fallback.",
        ("fallback", "tokens"),
        "unknowns",
    ),
    "split_atoms": _share(
        "The share of SMILES atoms with a token boundary inside. For `.smi` text, and for all text "
        "when a chemistry preset is in the run.",
        ("split_atoms", "atoms"),
        "atoms",
    ),
    "bits_per_byte": Metric(
        "The bits that a byte of text costs when each token is predicted from the one before. It "
        "is the verdict's predicted quality. It flatters a lossy tokenizer, which has less to "
        "predict.",
        ("bits", "bytes"),
        "ngrams",
        "lower",
    ),
    "relative_bits": Metric(
        "`bits_per_byte` over the baseline's. Its interval is paired.", better="lower"
    ),
    "trigram_bits_per_byte": Metric(
        "As `bits_per_byte`, from the two tokens before.",
        ("trigram_bits", "bytes"),
        "ngrams",
        "lower",
    ),
    "relative_trigram_bits": Metric(
        "`trigram_bits_per_byte` over the baseline's. Its interval is paired.", better="lower"
    ),
    "train_overlap": Metric(
        "The share of the text's bytes that the tokenizer was trained on. A text with over 1% does "
        "not count towards the verdict.",
        kind="share",
    ),
    "above_bound": Metric(
        "How far its tokens for its training words are above a proved lower bound for its size "
        "and split.",
        better="lower",
        kind="share",
    ),
    "unreachable_tokens": _of_the_vocabulary(
        "Tokens that the model does not give even for their own text.",
        "Their rows are never trained. `shrink` drops them.",
    ),
    "absent_tokens": _of_the_vocabulary(
        "Learned tokens that the encoded training text never holds.",
        "Most are steps towards longer tokens, which `model: optimal` does not need.",
    ),
    "rare_tokens": _of_the_vocabulary(
        "Learned tokens that the encoded training text holds 1 to 9 times.",
        "If there are many, lower `vocab_size` or train on more text.",
    ),
    "narrow_tokens": _of_the_vocabulary(
        "Learned tokens that fewer than five training documents hold.",
        "A model barely learns them, and may misbehave on them. Set `max_count_per_document: 32`.",
    ),
    "border_tokens": _of_the_vocabulary(
        "Learned tokens with eight signs in a row, such as a table's border.",
        "A few save many tokens in code. To have fewer, set `max_token_length`.",
    ),
    "partial_utf8_tokens": _of_the_vocabulary(
        "Tokens of two bytes or more that are not whole characters.",
        "They are usual in byte-level models. With `byte_level: false` there are none.",
    ),
    "longest_token": _of_the_vocabulary(
        "The bytes of the longest token that is not special.", "`max_token_length` limits it."
    ),
    "max_digits": _of_the_vocabulary(
        "The longest run of digits in a token.",
        "For arithmetic, set `digits: 1` or `3-from-right`.",
    ),
}


def tally_modules() -> list[str]:
    return sorted({f"toksmith.evaluation.tallies.{metric.tally}" for metric in METRICS.values()})
