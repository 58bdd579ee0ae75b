import csv
import io
import re
import sys
from collections import Counter
from itertools import accumulate, chain

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import twins
from support.texts import texts
from toksmith.kernels.apply_merges import apply_merges, rank_table
from toksmith.kernels.csv_rows import Dialect, find_rows
from toksmith.kernels.finder import GAVE_UP, build_finder, find_pieces
from toksmith.kernels.fingerprint import fingerprints
from toksmith.kernels.gather import WordIds, spells
from toksmith.kernels.loader.jit import kernel
from toksmith.kernels.ragged import Ragged
from toksmith.kernels.records import find_records, packed
from toksmith.kernels.run_automaton import TILE_BYTES, PairTable, run_automaton
from toksmith.kernels.segment import best_path
from toksmith.kernels.spell import NO_BYTES, Unknown
from toksmith.kernels.trie import build_trie, longest_at_each_byte
from toksmith.kernels.word_table import WordTable


def as_dict(table):
    return dict(zip(map(bytes, table.words().tolist()), table.counts().tolist(), strict=True))


@given(st.lists(st.binary(max_size=20) | st.text("a\0", max_size=40).map(str.encode)))
def test_word_table_equals_a_counter(words):
    table = WordTable()
    numbers = table.add(Ragged.from_bytes(words)).tolist()
    assert as_dict(table) == Counter(words)
    assert [list(Counter(words))[number] for number in numbers] == words


def test_word_table_grows_and_counts_past_32_bits():
    words = [b"%d" % n * (1 + n % 7) for n in range(50_000)]
    table = WordTable()
    for _ in range(3):
        table.add(Ragged.from_bytes(words), np.full(len(words), 2**31, np.int64))
    assert as_dict(table) == {word: 3 * 2**31 * times for word, times in Counter(words).items()}


def test_long_words_with_one_hash_stay_apart():
    # A word that starts with the hash's own salt zeroes the first product, whatever follows.
    salt = (0x9E3779B97FFF7C15).to_bytes(8, "little")
    words = [salt + b"12345678", salt + b"87654321"]
    table = WordTable()
    assert table.add(Ragged.from_bytes(words * 2)).tolist() == [0, 1, 0, 1]


def test_short_words_that_share_a_recent_entry_keep_their_numbers():
    rng = np.random.default_rng(0)
    alike = [bytes([byte]) * length for byte in (0, 1, 128, 255) for length in range(10)]
    words = [*alike, *(rng.bytes(length) for length in rng.integers(1, 9, 100_000))] * 3
    numbers = {word: number for number, word in enumerate(dict.fromkeys(words))}
    assert WordTable().add(Ragged.from_bytes(words)).tolist() == [numbers[word] for word in words]


def test_words_past_the_millionth_keep_their_numbers():
    count, table = 2**20 + 5000, WordTable()
    three_bytes = np.arange(count, dtype="<u4").view(np.uint8).reshape(-1, 4)[:, :3]
    words = Ragged(three_bytes.ravel(), 3 * np.arange(count + 1))
    table.add(words)
    assert table.add(words.slice(count - 9000, count)).tolist() == list(range(count - 9000, count))


@kernel
def _run_automaton(table, inputs, states, stride):
    run_automaton(table, inputs, states, len(inputs), stride)


@pytest.mark.parametrize("stride", [1, -1])
@pytest.mark.parametrize("forgets", [True, False])
def test_lanes_equal_one_walk(stride, forgets):
    rng = np.random.default_rng(1)
    counting = (np.arange(7)[:, None] + np.arange(256)) % 7  # A wrong guess never comes right.
    table = rng.integers(0, 256, (256, 256)) // 8 if forgets else counting
    text, states = rng.integers(0, 256, (2, 3 * TILE_BYTES), np.uint8)
    pairs = PairTable.of(table, backward=stride < 0)
    _run_automaton(pairs, text.view(np.uint16), states.view(np.uint16), stride)
    expected = accumulate(text[::stride], lambda state, byte: table[state, byte], initial=0)
    assert states[::stride].tolist() == list(expected)[1:]


@given(st.lists(st.sampled_from([b"\n", b"\r", b"\0", b"a", b"\xff" * 30])).map(b"".join))
def test_records_equal_a_regular_expression(data):
    block = np.frombuffer(bytearray(data), np.uint8)
    starts, ends = find_records(block, b"\n\r")
    expected = list(re.finditer(rb"[^\n\r]+", data))
    assert list(zip(starts, ends, strict=True)) == [found.span() for found in expected]
    assert list(map(bytes, packed(block, starts, ends).tolist())) == [one[0] for one in expected]


@pytest.mark.parametrize("dtype", [np.uint16, np.uint32])
def test_words_of_any_number_of_ids_are_gathered(dtype):
    words, known = (
        [[np.iinfo(dtype).max - n for n in range(size)] for size in range(12)],
        WordIds(dtype),
    )
    for some in (words[:5], words[5:]):
        known.extend(np.array([*chain(*some)], dtype), np.array(list(map(len, some))))
    numbers = np.array([0, *range(11, 0, -1), 0, 0, 3, 0], np.int32)
    found = known.gather(numbers, documents=3, most=69)
    assert found.tolist() == [[*chain(*words[::-1])], [], words[3]]


@given(texts)
def test_fingerprints_depend_on_the_document_alone(documents):
    raw = [document.encode() for document in documents]
    first, second, characters = fingerprints(Ragged.from_bytes(raw), 7)
    assert characters.tolist() == list(map(len, documents))
    assert first.tolist() == [fingerprints(Ragged.from_bytes([one]), 7)[0][0] for one in raw]
    assert len(set(first)) == len(set(second)) == len(set(raw))


def test_fingerprints_are_even_independent_and_seeded():
    documents = Ragged.from_bytes([b"line %d" % n for n in range(100_000)])
    first, second = (hashes / 2**64 for hashes in fingerprints(documents, 0)[:2])
    cells = np.histogram2d(first, second, 10)[0]
    assert cells.min() > 850 and cells.max() < 1150
    assert abs(np.corrcoef(first, fingerprints(documents, 1)[0] / 2**64)[0, 1]) < 0.02


@given(st.lists(st.lists(st.integers(0, 2), max_size=70), min_size=1, max_size=6))
def test_applying_merges_equals_replaying_them(words):
    merges = twins.learn([[(word, 1) for word in words[::2]]], ["a", "b", "c"], 15)
    table = np.array([(*pair, 3 + n) for n, pair in enumerate(merges)]).reshape(-1, 3)
    found = apply_merges(Ragged.from_ids(words), rank_table(table)).tolist()
    for token, pair in enumerate(merges, 3):
        words = [twins.joined(word, pair, token) for word in words]
    assert found == words


@given(
    st.dictionaries(st.text("ab", min_size=2, max_size=5), st.integers(-9, -1)),
    st.text("ab", max_size=30),
)
def test_best_path_has_the_best_score(scores, word):
    scores = {"a": -3, "b": -4} | scores
    trie = build_trie(
        Ragged.from_bytes([piece.encode() for piece in scores]), np.arange(len(scores))
    )
    values = np.array(list(scores.values()), float)
    ids = best_path(
        Ragged.from_bytes([word.encode()]), trie, values, Unknown(NO_BYTES), byte_level=True
    ).flat
    assert "".join(list(scores)[n] for n in ids) == word
    assert values[ids].sum() == twins.best_score(word, scores)


@pytest.mark.parametrize("length", [3, 1000])
def test_many_ids_become_lists_that_own_their_integers(length):
    values = np.random.default_rng(0).integers(0, 70_000, (300_000 // length, length), np.uint32)
    values[0, 0] = 69_999
    rows = Ragged.from_lengths(values.ravel(), [length] * len(values))
    shared = rows.tolist()[0][0]
    before = sys.getrefcount(shared)
    lists = rows.tolist()
    assert lists == values.tolist()
    assert sys.getrefcount(shared) == before + np.count_nonzero(values == 69_999)
    del lists
    assert sys.getrefcount(shared) == before


def longest_by_trie(pieces, text):
    trie = build_trie(Ragged.from_bytes(pieces), np.arange(len(pieces)))
    longest_at_each_byte(Ragged.from_bytes([text]), trie, found := np.empty(len(text), np.int32))
    return found.tolist()


def longest_by_dict(pieces, text):
    numbers = {piece: number for number, piece in enumerate(pieces) if piece}
    starts = ([text[at : at + size] for size in range(4, 0, -1)] for at in range(len(text)))
    return [next((numbers[start] for start in row if start in numbers), -1) for row in starts]


EDGE_BYTES = st.sampled_from([0, 1, 97, 98, 254, 255])


@given(st.lists(st.lists(EDGE_BYTES, max_size=4).map(bytes)), st.lists(EDGE_BYTES).map(bytes))
def test_a_trie_holds_its_pieces_and_no_others(pieces, text):
    assert longest_by_trie(pieces, text) == longest_by_dict(pieces, text)


@given(
    st.lists(st.text("ab", min_size=1, max_size=11), min_size=1, unique=True),
    st.lists(st.text("abc", max_size=150), max_size=4),
)
def test_pieces_are_found_as_an_expression_finds_them(pieces, texts):
    longest_first = re.compile("|".join(sorted(pieces, key=len, reverse=True)))
    rows = Ragged.from_bytes([text.encode() for text in texts])
    finder = build_finder(Ragged.from_bytes([piece.encode() for piece in pieces]))
    assert find_pieces(rows, finder).tolist() == [
        [offset + match.start(), offset + match.end(), pieces.index(match[0])]
        for offset, text in zip(rows.offsets.tolist(), texts, strict=False)
        for match in longest_first.finditer(text)
    ]


def test_the_search_gives_up_only_the_text_that_would_take_quadratic_time():
    long = b"a" * 500 + b"b"
    texts = Ragged.from_bytes([long * 9, b"a" * 5000 + long, long])
    found = find_pieces(texts, build_finder(Ragged.from_bytes([long])))
    assert found[:, 2].tolist() == [0] * 9 + [GAVE_UP, 0]
    assert np.searchsorted(texts.offsets, found[9, :2], "right").tolist() == [2, 2]


def test_a_trie_of_nodes_that_pack_badly_grows():
    rng = np.random.default_rng(0)
    pieces = [bytes([first, last]) for first in range(256) for last in rng.choice(256, 40).tolist()]
    text = b"".join(pieces[::3])
    assert longest_by_trie(pieces, text) == longest_by_dict(pieces, text)


@given(st.lists(st.integers(0, 2), max_size=9), st.lists(st.integers(0, 2), max_size=9))
def test_spells_equals_joining(ids, others):
    spellings = [b"a", b"aa", b"a long spelling"]
    ours, text = (b"".join(spellings[n] for n in row) for row in (ids, others))
    found = spells(
        Ragged.from_ids([ids]), Ragged.from_bytes(spellings), Ragged.from_bytes([text]), 0
    )
    assert found.tolist() == [ours == text]


@given(
    st.lists(
        st.lists(st.text('ab,"\n\r', min_size=1, max_size=20), min_size=1, max_size=4), max_size=5
    )
)
def test_csv_rows_equal_the_standard_readers(rows):
    csv.writer(written := io.StringIO()).writerows(rows)
    data = written.getvalue().encode()
    found = find_rows(np.frombuffer(data, np.uint8), Dialect(ord(","), True), final=True)
    lines = (data[start:end].decode() for start, end in zip(found.starts, found.ends, strict=True))
    assert [next(csv.reader(io.StringIO(line, newline=""))) for line in lines] == rows
    assert found.fields.tolist() == list(map(len, rows))
    assert not found.broken.any()
