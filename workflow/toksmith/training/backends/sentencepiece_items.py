"""Cut documents into items that the SentencePiece trainer takes whole."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from toksmith.arrays import BYTES, TEXT, as_arrow, bytes_expression, flags
from toksmith.recipe.patterns import ESCAPES, sentencepiece_words
from toksmith.recipe.settings import Recipe
from toksmith.training.trainable import reserved_strings
from toksmith.words.counts import WordCounts

ITEM_BYTES = 4096
_DROPS_AN_ITEM = "\u2585".encode()
_BOUNDARY = b"\0"  # The trainer does not count, strip or learn it, and no piece spans it.
Halves = list[tuple[bytes, bytes]]
TAB = "\ufdd0\ufdd3"  # TSV input cannot hold a tab. The trainer's normaliser turns this into one.


def reserved_halves(recipe: Recipe) -> Halves:
    """Where to part each string that no piece may spell: where BPE's words are cut, if they are."""
    assert recipe.sentencepiece
    words_of = re.compile(sentencepiece_words(recipe.sentencepiece)).findall
    halves = []
    own = ["<unk>", "<0x"] if recipe.byte_fallback else ["<unk>"]
    for token in [*reserved_strings(recipe), *own]:
        cut = len(words_of(token)[0]) % len(token) if recipe.model == "bpe" else 0
        halves.append((token[: cut or 1].encode(), token[cut or 1 :].encode()))
    return halves


def items(documents: Iterable[bytes], reserved: Halves) -> Iterator[bytes]:
    for text in _prepared(documents, reserved):
        for item in _cut(text):
            yield item + _BOUNDARY if item.endswith((b"\r", b"\n")) else item


def counted_items(table: WordCounts, reserved: Halves) -> list[bytes]:
    """Lines of the trainer's TSV input, in order. Only words that need work go through Python."""
    # E2 and EF are the first bytes of the characters that `_prepared` replaces.
    unusual = "|".join(
        [r"[\t\xe2\xef]", *(bytes_expression(b"".join(halves)) for halves in reserved)]
    )
    hard = flags(pc.match_substring_regex(as_arrow(table.words), unusual))
    hard |= table.words.lengths > ITEM_BYTES
    words, counts = table.where(hard)
    found: Counter[bytes] = Counter()
    prepared = _prepared(as_arrow(words).to_pylist(), reserved)
    for word, count in zip(prepared, counts.tolist(), strict=True):
        for item in _cut(word):
            found[item.replace(b"\t", TAB.encode())] += count
    lines = pa.concat_arrays(
        [
            pc.binary_join_element_wise(
                as_arrow(part.words),
                pa.array(part.counts).cast(TEXT).cast(BYTES),
                pa.scalar(b"\t", BYTES),
            )
            for part in (table.where(~hard), WordCounts.from_dict(found))
        ]
    )
    return list(lines.sort().to_pylist())


def _prepared(texts: Iterable[bytes], reserved: Halves) -> Iterator[bytes]:
    """A NUL goes between the halves of each `reserved` string."""
    spelt = re.compile(b"|".join(b"%s(?=%s)" % (re.escape(a), re.escape(b)) for a, b in reserved))
    for text in texts:
        if not text.isascii():
            text = text.replace(_DROPS_AN_ITEM, _BOUNDARY)
            for plain, escaped in ESCAPES:
                text = text.replace(plain.encode(), escaped.encode())
        yield spelt.sub(lambda head: head[0] + _BOUNDARY, text)


def _cut(text: bytes) -> Iterator[bytes]:
    """Before a run of line ends if possible, else before a space, else between characters."""
    start = 0
    while len(text) - start > ITEM_BYTES:
        stop = start + ITEM_BYTES
        end = max(text.rfind(b"\n", start + ITEM_BYTES // 2, stop), start)
        end = start + len(text[start:end].rstrip(b"\r\n"))
        if end == start:
            end = text.rfind(b" ", start + ITEM_BYTES // 2, stop)
        if end < 0:
            end = next(at for at in range(stop, start, -1) if text[at] & 0xC0 != 0x80)
        yield text[start:end]
        start = end
    yield text[start:]
