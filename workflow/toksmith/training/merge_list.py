"""A growing BPE vocabulary, of which every smaller one is a prefix."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from toksmith.kernels.cells import Counted, add_uses
from toksmith.kernels.learn_merges import LENGTH, NO_LIMIT, Limits, learn_merges
from toksmith.kernels.ragged import Array, Ragged
from toksmith.process import stream_in_threads
from toksmith.recipe.settings import Recipe
from toksmith.tokenizer.word_encoder import WordEncoder, word_encoder
from toksmith.training.task import Task
from toksmith.training.trainable import alphabet_of, in_token_order, trainable
from toksmith.training.vocabulary import Vocabulary
from toksmith.words.byte_alphabet import to_bytes
from toksmith.words.counts import WordCounts


class MergeList:
    def __init__(
        self,
        recipe: Recipe,
        alphabet: Iterable[str],
        *,
        by_spelling: bool = False,
        apart: Array | None = None,
    ) -> None:
        """Equal counts are ordered by id, or else `by_spelling`. Tokens `apart` never merge."""
        self._apart = np.flatnonzero([] if apart is None else apart)
        self._by_spelling = by_spelling
        self.recipe, self.tokens = recipe, list(alphabet)
        self.pairs: list[tuple[int, int]] = []
        self.times: list[int] = []  # How often each learned merge applied.
        self.first = len(self.tokens)

    def add(self, left: int, right: int) -> None:
        tail = self.tokens[right][len(self.recipe.continuing_prefix or "") :]
        self.tokens.append(self.tokens[left] + tail)
        self.pairs.append((left, right))

    def learn(
        self,
        languages: Sequence[Iterable[Counted]],
        size: int,
        limits: Limits | None = None,
        balancing: Sequence[Iterable[Counted]] = (),
    ) -> None:
        """Grow to `size` tokens, from words that are encoded with the merges so far."""
        if (wanted := size - len(self.tokens)) <= 0:
            return
        limits = (limits or Limits())._replace(
            min_count=max(self.recipe.min_frequency, 1),
            max_length=self.recipe.max_token_length or NO_LIMIT,
        )
        spellings = None
        if self._by_spelling:
            spellings = in_token_order(Ragged.from_bytes([to_bytes(t) or b"" for t in self.tokens]))
        found = learn_merges(languages, self._traits(), wanted, limits, balancing, spellings)
        for left, right, times, _ in found.tolist():
            self.add(left, right)
            self.times.append(times)

    def encoder(self) -> WordEncoder:
        model = {
            "vocab": {token: number for number, token in enumerate(self.tokens)},
            "merges": self.vocabulary(None).merges,
            "continuing_subword_prefix": self.recipe.continuing_prefix,
            "end_of_word_suffix": self.recipe.word_suffix,
        }
        encode = word_encoder(model, (), byte_level=self.recipe.byte_level)
        assert encode
        return encode

    def encoded(self, blocks: Iterable[WordCounts]) -> Iterator[Counted]:
        """Words as training sees them, with the merges so far."""
        encode, tokens = self.encoder(), list(self.tokens)
        return encoded((trainable(block, self.recipe, tokens) for block in blocks), encode)

    def vocabulary(self, size: int | None, unit_uses: Array | None = None) -> Vocabulary:
        """Given how often each unit occurs, every token's uses follow from the merges' `times`."""
        tokens = self.tokens[: None if size is None else max(size, self.first)]
        pairs = self.pairs[: len(tokens) - self.first]
        vocabulary = Vocabulary(tokens, [(tokens[left], tokens[right]) for left, right in pairs])
        if unit_uses is not None:
            times = np.array(self.times[: len(pairs)], np.int64)
            uses = np.append(unit_uses, times)
            np.subtract.at(uses, np.array(pairs, np.int64).ravel(), np.repeat(times, 2))
            vocabulary.uses = uses.tolist()
        return vocabulary

    def _traits(self) -> Array:
        if self.recipe.byte_level:
            spelt = (to_bytes(token) or b" " for token in self.tokens)
            rows = [
                (len(s), len(s.split()), not s[:1].isspace(), not s[-1:].isspace()) for s in spelt
            ]
        else:
            prefix, suffix = self.recipe.continuing_prefix or "", self.recipe.word_suffix or ""
            bare = (token.removeprefix(prefix).removesuffix(suffix) for token in self.tokens)
            rows = [(len(token) or 1, 0, False, False) for token in bare]
        traits = np.array(rows, np.int64).reshape(-1, 4)
        traits[self._apart, LENGTH] = NO_LIMIT
        return traits


class LearnedBpe(NamedTuple):
    merges: MergeList
    unit_uses: Array  # How often each token of the alphabet occurs in the words.


def learn_bpe(task: Task, size: int, *, by_spelling: bool = False) -> LearnedBpe:
    """Plain BPE, which several models start from."""
    merges = MergeList(task.recipe, alphabet_of(task), by_spelling=by_spelling)
    unit_uses = np.zeros(merges.first, np.int64)

    def counting() -> Iterator[Counted]:
        for block in merges.encoded(task.blocks()):
            add_uses(block, unit_uses)
            yield block

    merges.learn([blocks := counting()], size)
    for _ in blocks:  # If the alphabet left no room for a merge, they were not read.
        pass
    return LearnedBpe(merges, unit_uses)


def encoded(blocks: Iterable[WordCounts], encode: WordEncoder) -> Iterator[Counted]:
    return stream_in_threads(lambda block: (encode(block.words), block.counts), blocks)


def token_uses(blocks: Iterable[Counted], size: int) -> Array:
    uses = np.zeros(size, np.int64)
    for block in blocks:
        add_uses(block, uses)
    return uses
