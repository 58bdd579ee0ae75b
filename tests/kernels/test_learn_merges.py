import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import twins
from toksmith import process
from toksmith.kernels import learn_merges as learning
from toksmith.kernels import pairs as pair_index
from toksmith.kernels.learn_merges import Limits, learn_merges
from toksmith.kernels.ragged import Ragged

ALPHABET = [b"a", b"b", b"c", b" "]
TRAITS = np.array([[1, 1, 1, 1]] * 3 + [[1, 0, 0, 0]])
weights = st.integers(1, 4) | st.sampled_from([2**31, 2**32 + 1, 2**40])
words = st.lists(st.tuples(st.lists(st.integers(0, 3), max_size=14), weights), max_size=12)


def counted(group):
    blocks = group[:5], group[5:]
    return [
        (Ragged.from_ids([w for w, _ in b]), np.array([n for _, n in b], np.int64)) for b in blocks
    ]


@pytest.fixture(params=["one lane", "three lanes, tight"], autouse=True)
def lanes(request, monkeypatch):
    """The second makes small inputs take the paths of large ones."""
    if request.param != "one lane":
        monkeypatch.setattr(process, "_limit", 3)
        for name, value in {
            "CELLS_A_LANE": 8,
            "POSITIONS_FOR_THREADS": 9,
            "FLOOR_RATIO": 1,
        }.items():
            monkeypatch.setattr(learning, name, value)
        monkeypatch.setattr(pair_index, "_SPARE_POSITIONS", 0)


def pairs(merges):
    return [tuple(row) for row in merges[:, :2].tolist()]


@given(words, st.integers(2, 9), st.integers(1, 3))
def test_merges_equal_the_twins_with_limits_and_counts_past_32_bits(group, length, most_words):
    def allowed(token):
        return len(token) <= length and len(token.split()) <= most_words

    found = learn_merges(
        [counted(group)], TRAITS, 30, Limits(max_length=length, max_words=most_words)
    )
    assert pairs(found) == twins.learn([group], list(ALPHABET), 30, allowed)


@given(
    st.lists(st.tuples(words, words), min_size=2, max_size=4),
    st.sampled_from([(0, 0), (4, 1), (3, 0)]),
)
def test_parity_merges_equal_the_twins(sets, waiting):
    languages, judges = zip(*sets, strict=True)
    limits = Limits(window=waiting[0], max_turns=waiting[1])
    found = learn_merges(
        list(map(counted, languages)), TRAITS, 25, limits, list(map(counted, judges))
    )
    assert pairs(found) == twins.learn(
        languages, list(ALPHABET), 25, lambda _: True, judges, *waiting
    )


def test_tables_grow_when_many_pairs_are_made():
    random = np.random.default_rng(0)
    group = [(random.integers(0, 4, 60).tolist(), 1) for _ in range(150)]
    found = learn_merges([counted(group)], TRAITS, 120, Limits())
    assert pairs(found) == twins.learn([group], list(ALPHABET), 120)
