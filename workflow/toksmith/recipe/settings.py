"""The one general recipe that every tokenizer is an instance of."""

import re
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from toksmith.config_fields import (
    Amount,
    AnyCase,
    Count,
    Natural,
    OneOrMore,
    Section,
    Size,
    Text,
    key,
)
from toksmith.recipe.patterns import Digits

Role = Literal["bos", "eos", "pad", "unk", "cls", "sep", "mask"]
Normalization = Literal["nfc", "nfd", "nfkc", "nfkd", "strip_accents", "strip", "bert"]
NamedPattern = Literal[
    "gpt2", "llama3", "qwen2", "o200k", "smiles", "words", "whitespace", "bert", "metaspace", "none"
]
DROP_WHITESPACE = ("words", "whitespace", "bert")
Share = Annotated[Amount, Field(gt=0, le=1)]
Token = Annotated[str, Field(min_length=2)]


def _as_digits(value: object) -> object:
    text = str(value).strip().lower()
    return int(text) if text.isdecimal() else text


class Regex(Section):
    """A split pattern of your own."""

    regex: Text = key(..., "In the syntax of `tokenizers`. Text between matches is kept.")


class Template(Section):
    """Where special tokens go, in the notation of `tokenizers`: `[CLS] $A [SEP] $B:1 [SEP]:1`."""

    single: Text = key(..., "For one text, `$A`.")
    pair: Text | None = key(None, "For `$A` and `$B`. By default, `single` around each.")


def template_items(template: str) -> list[tuple[str, int]]:
    """`$A [SEP]:1` gives [("$A", 0), ("[SEP]", 1)]."""
    items = (re.fullmatch(r"(.+?)(?::(\d+))?", item) for item in template.split())
    return [(item[1], int(item[2] or 0)) for item in items if item]


class SentencePiece(Section):
    """Options of the SentencePiece trainer, under its own names."""

    character_coverage: Annotated[Share, Field(ge=0.98)] = key(
        0.9995, "The share of the text whose characters get pieces."
    )
    split_by_whitespace: bool = key(True, "No piece spans words.")
    split_by_unicode_script: bool = key(True, "No piece spans scripts.")
    split_by_number: bool = key(True, "No piece spans digits and other characters.")
    split_digits: bool = key(False, "Each digit is a piece.")
    allow_whitespace_only_pieces: bool = key(True, "Runs of spaces may be pieces.")
    user_defined_symbols: OneOrMore[Annotated[str, Field(pattern=r"^[^ \x00]$")]] = key(
        [], "Characters that always stand alone. Longer strings go in `added_tokens`."
    )
    input_sentence_size: Count | None = key(
        None, "At most this many items of up to 4 kB, chosen by hash. The manifest counts the rest."
    )
    seed_sentencepiece_size: Count = key(1_000_000, "Unigram: pieces to start from.")
    shrinking_factor: Annotated[Share, Field(ge=0.5, le=0.95)] = key(
        0.75, "Unigram: the share of pieces that a round keeps."
    )
    num_sub_iterations: Annotated[Count, Field(le=10)] = key(2, "Unigram: EM steps a round.")


class Superword(Section):
    """Settings of `model: superbpe`, and of `model: optimal` with tokens that span words."""

    transition: Share = key(
        0.8, "`superbpe`: the share of the vocabulary that is learned within words."
    )
    max_words: Count = key(4, "The most whitespace-separated words in a token.")
    budget: Size = key(256_000_000, "The most text that the second phase samples.")


class Balance(Section):
    """Settings of `model: parity-bpe`."""

    path: Text = key(..., "A folder of parallel text, with one file named as each corpus is.")
    global_merges: Natural = key(0, "Ordinary merges to learn first.")
    window: Natural = key(0, "If above 0, limit each language's turns in so many recent merges.")
    alpha: Annotated[Amount, Field(gt=0)] = key(2.0, "That limit, as a multiple of an even share.")


class Recipe(Section):
    """A tokenizer. Its defaults depend on its preset and its model."""

    preset: AnyCase[str] | None = key(None, "Defaults for the other keys; see `toksmith presets`.")
    dataset: str | None = key(None, "Needed only when there are several. A list is a sweep.")
    backend: AnyCase[str] = key(
        "native", "`native`, `huggingface` or `sentencepiece`; by default the first with the model."
    )
    model: AnyCase[str] = key("bpe", "What is learned. A list is a sweep.")
    vocab_size: OneOrMore[Annotated[Count, Field(le=10_000_000)]] | None = key(
        None,
        "Counts every id. A list makes `NAME-SIZE` for each. `char` and `wordlevel` may leave it "
        "out, to keep all that the text has.",
    )
    pattern: AnyCase[NamedPattern] | Regex = key(
        "o200k",
        "How text is cut into words; see [Split patterns](../docs/patterns.md). A list is a sweep.",
    )
    digits: Annotated[Digits, BeforeValidator(_as_digits)] | None = key(
        None,
        "Cut numbers into groups of at most so many digits. By default, as `pattern` does. A list "
        "is a sweep.",
    )
    byte_level: bool = key(True, "Learn over bytes, not characters.")
    byte_fallback: bool = key(False, "Over characters: write an unknown one as its bytes.")
    prefix_space: bool = key(False, "Put a space before each text, and take it off on decoding.")
    trim_offsets: bool = key(False, "Byte-level: a token's offsets leave out its spaces.")
    normalize: OneOrMore[AnyCase[Normalization]] = key([], "Steps that rewrite the text, in order.")
    lowercase: bool = key(False, "Lower-case the text after those steps.")
    min_frequency: Natural = key(0, "Make no token that occurs less often.")
    min_word_count: Count = key(1, "Train only on words that occur this often.")
    max_count_per_document: Count | None = key(
        None, "A document counts a word at most so often, so that no one file buys tokens. Try 32."
    )
    word_budget: Size | AnyCase[Literal["unlimited"]] = key(
        400_000_000,
        "The most distinct words to train on, by size. Past it, rare ones are sampled.",
    )
    max_token_length: Annotated[Count, Field(ge=2)] | None = key(
        None,
        "Inclusive, in bytes if byte-level and else in characters. The libraries' Unigram and "
        "SentencePiece default to 16; native Unigram and `optimal` to 128.",
    )
    max_alphabet: Count | None = key(None, "Over characters: keep only the most frequent.")
    continuing_prefix: Token | None = key(None, "Marks a token that continues a word, as `##`.")
    word_suffix: Token | None = key(None, "Marks a token that ends a word, as `</w>`.")
    whole_atoms: bool = key(False, "BPE on SMILES: join each atom first, and never split it.")
    special_tokens: OneOrMore[Token] = key([], "Tokens that ordinary text never produces.")
    roles: dict[AnyCase[Role], Token] = key(
        {}, "Role -> special token. Usual spellings such as `<s>` and `[PAD]` get theirs unasked."
    )
    special_position: AnyCase[Literal["first", "last"]] = key("first", "Which ids they take.")
    reserved: Annotated[Natural, Field(le=10_000_000)] = key(
        0, "Further special tokens, `<|reserved_0|>` and on, for later use."
    )
    added_tokens: OneOrMore[Token] = key([], "Ordinary tokens with the last ids, matched in text.")
    template: Template | None = key(None, "Special tokens around a text or a pair.")
    chat_template: Text | None = key(
        None, "`chatml`, or the path of a Jinja file. Its special tokens are added."
    )
    padding: AnyCase[Literal["longest", "max_length", "none"]] = key(
        "longest", "What `collate` pads to."
    )
    max_length: Count | None = key(None, "What `collate` truncates to.")
    pre_tokenizer: Text | None = key(None, "`file.py:Class`: your own step, before `pattern`.")
    decoder: Text | None = key(None, "`file.py:Class`: your own decoder.")
    extend: Text | None = key(
        None, "A tokenizer to add tokens to: a Hub name, a path, or another entry's name."
    )
    shrink: Text | None = key(
        None, "A tokenizer to keep the most needed tokens of, named likewise."
    )
    like: Text | None = key(None, "A tokenizer whose settings to retrain, named likewise.")
    embeddings: bool = key(False, "Also write the base's model, fitted to the new tokens.")
    sentencepiece: SentencePiece | None = key(None, "Options of that backend.")
    superword: Superword | None = key(
        None, "Options of `superbpe`. With `optimal`, `{}` lets tokens span words."
    )
    balance: Balance | None = key(None, "Needed by `parity-bpe`.")

    @property
    def specials(self) -> list[str]:
        return [*self.special_tokens, *(f"<|reserved_{n}|>" for n in range(self.reserved))]

    @property
    def fixed_ids(self) -> int:
        """How many ids are taken before anything is learned, apart from an alphabet."""
        named = len(self.special_tokens) + self.reserved + len(self.added_tokens)
        return named + (256 if self.byte_fallback else 0)

    @property
    def most_word_bytes(self) -> int | None:
        return None if isinstance(self.word_budget, str) else int(self.word_budget)

    @property
    def base(self) -> str | None:
        return self.extend or self.shrink or self.like

    @property
    def purpose(self) -> Literal["extend", "shrink", "like"]:
        """What is done with the base."""
        return "extend" if self.extend else "shrink" if self.shrink else "like"
