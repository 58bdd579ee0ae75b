"""Count the words of documents as the library would split them, in tables of bounded size."""

from collections.abc import Iterable, Iterator

import numpy as np
from tokenizers import pre_tokenizers

from toksmith.arrays import Texts, blocks
from toksmith.kernels.holders import DocumentTally
from toksmith.kernels.ragged import Array, Ragged
from toksmith.kernels.split import END
from toksmith.kernels.word_table import WordTable
from toksmith.words.byte_alphabet import to_bytes
from toksmith.words.components import Component, is_byte_level
from toksmith.words.counts import Documents, HeldWords, WordCounts
from toksmith.words.normalizer import library_parts
from toksmith.words.splitter import Splitter, WordStream, native_splitter

MOST_WORDS = 800_000  # In a table that is being filled.


class _LibraryStream:
    """A `WordStream` for the splits that only the library can make."""

    def __init__(
        self,
        normalizer: Component | None,
        pre_tokenizer: Component | None,
        custom: pre_tokenizers.PreTokenizer | None,
    ) -> None:
        self.table, parts = WordTable(), library_parts(normalizer, pre_tokenizer)
        self._normalize = parts.normalizer.normalize_str if parts.normalizer else str
        self._split = pre_tokenizers.Sequence([s for s in (custom, parts.pre_tokenizer) if s])
        byte_level = is_byte_level({"normalizer": normalizer, "pre_tokenizer": pre_tokenizer})
        self._raw = to_bytes if byte_level else str.encode

    def numbers(self, texts: Texts) -> Iterator[Array]:
        for block in blocks(texts, 1 << 20):
            seen, places = {"": 0}, [0]
            for text in block.to_pylist():
                found = self._split.pre_tokenize_str(self._normalize(text))
                places += [seen.setdefault(word, len(seen)) for word, _ in found if word]
                places.append(0)
            words = Ragged.from_bytes([self._raw(word) or bytes([END]) for word in seen])
            yield self.table.number(words)[places]


def count(
    batches: Iterable[Documents],
    normalizer: Component | None,
    pre_tokenizer: Component | None,
    custom: pre_tokenizers.PreTokenizer | None = None,
    cap: int | None = None,
) -> Iterator[HeldWords]:
    """The tables may share words. A document counts a word at most `cap` times.

    `custom` is a user's pre-tokenizer, which goes first.
    """
    splitter = None if custom else native_splitter(normalizer, pre_tokenizer)
    stream = WordStream(splitter) if splitter else _LibraryStream(normalizer, pre_tokenizer, custom)
    tally, latest = DocumentTally(cap), -1
    for texts, hashes in batches:
        done = 0
        for block in blocks(texts, 4 << 20):
            is_full = stream.table.size > MOST_WORDS
            is_full |= len(stream.table.words().flat) > 32 * MOST_WORDS
            if is_full and not (cap and hashes[done] == latest):  # The cap needs a whole document.
                yield _counted(stream.table, tally, splitter)
                stream.table, tally = WordTable(2 * MOST_WORDS), DocumentTally(cap)
            for numbers in stream.numbers(block):
                done += tally.add(numbers, stream.table.size, hashes[done:])
            latest = hashes[done - 1]
    yield _counted(stream.table, tally, splitter)


def _counted(table: WordTable, tally: DocumentTally, splitter: Splitter | None) -> HeldWords:
    words = table.words()
    found = HeldWords(WordCounts(words, tally.counts()[: words.rows]), tally.holders[: words.rows])
    if not splitter:
        return found.where(np.arange(words.rows) > 0)
    (words, counts), holders = found.where(splitter.kept(words))
    return HeldWords(WordCounts(splitter.prefixed(words), counts), holders)
