"""Learn BPE merges from counted words. Every BPE variant goes through this one loop.

    words a b a b (count 2), a b c (count 1)   ->   merges (a, b) 5 times, (ab, ab) 2 times, ...

Merges are made in batches, so that threads can share the work. A batch takes the best pairs in
order, and ends at one that could overlap a pair taken before it. The merges are still exactly those
of one at a time: a new pair (n, X) is no more frequent than the overlapping (n, a) that it comes
from, which ranks after the whole batch.

Words come in groups. Plain BPE has one. Parity-aware BPE has two for each language: its training
words, and its balancing words, which measure how well it compresses. The language whose balancing
text is longest proposes its best pair, and the merge applies to all groups.
"""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from toksmith import progress
from toksmith.kernels.cells import Cells, Counted, lanes_of, lay_out
from toksmith.kernels.heap import push, replace_top
from toksmith.kernels.joins import PAIR, SYMBOL, Batch, empty_batch, join_in_lane, settle
from toksmith.kernels.loader.jit import kernel, step
from toksmith.kernels.loader.machine import copy
from toksmith.kernels.pairs import SIZE, Pairs, compact, index_pairs, number_of, with_room_for
from toksmith.kernels.ragged import Array, Ragged
from toksmith.process import thread_count
from toksmith.resources import require_memory

NO_LIMIT = 1 << 40
# What is known of each token: its length, how many words it holds, whether it begins and ends
# inside one; and the latest batch that took it as a left part, and as a right one.
LENGTH, WORDS, OPENS, CLOSES, _AS_LEFT, _AS_RIGHT = range(6)
_MADE, _QUEUED, _NEEDED = range(3)
_DONE, _JOIN, _GROW, _COMPACT, _EXHAUSTED = range(5)
CELLS_A_LANE, POSITIONS_FOR_THREADS = 1_000_000, 12_000
_MOST_LANES, _MOST_MERGES = 8, 256
# The last merge's count is seldom below the mean count of a token over this. If it is, the pairs
# are indexed again with a lower floor.
FLOOR_RATIO = 250
CELLS_A_FLOOR_STEP = 10_000_000


class Limits(NamedTuple):
    min_count: int = 1
    max_length: int = NO_LIMIT
    max_words: int = NO_LIMIT
    window: int = 0  # A language that made over `max_turns` of the last `window` merges waits.
    max_turns: int = 0


class _Choice(NamedTuple):
    """All that choosing the next merges needs."""

    heaps: Array  # One for each language, lazy: a count in a heap may be too high.
    sizes: Array
    lengths: Array  # group -> its tokens; -1 for the balancing text of a language that is spent
    turns: Array  # language -> merges within the window
    spellings: Ragged  # Empty unless they break ties.
    traits: Array
    merges: Array
    state: Array  # Merges _MADE, pairs _QUEUED, and the room _NEEDED.
    limits: Limits
    positions_for_threads: int


def learn_merges(
    languages: Sequence[Iterable[Counted]],
    traits: Array,
    wanted: int,
    limits: Limits,
    balancing: Sequence[Iterable[Counted]] = (),
    spellings: Ragged | None = None,
) -> Array:
    """Up to `wanted` rows of (left, right, times joined, language that proposed it).

    Each language comes in blocks of words. `traits` has a row for each token that exists already;
    merge n makes token len(traits) + n. Given those tokens' `spellings`, ties go by alphabetical
    order rather than by id.
    """
    groups, known = len(languages) + len(balancing), len(traits)
    cells, lengths = lay_out([*languages, *balancing], (known + wanted) * groups)
    require_memory(
        5 * len(cells.symbols) + cells.symbols.nbytes, "Learning merges", "lower `word_budget`"
    )
    lanes = lanes_of(
        cells, min(thread_count(), _MOST_LANES, 1 + len(cells.symbols) // CELLS_A_LANE)
    )
    choice = _Choice(
        heaps=np.empty((len(languages), 0, 3), np.int64),
        sizes=np.zeros(len(languages), np.int64),
        lengths=lengths,
        turns=np.zeros(len(languages), np.int64),
        spellings=Ragged(
            np.array(spellings.values if spellings else (), np.uint8),
            np.pad(spellings.offsets, (0, wanted)) if spellings else np.zeros(0, np.int64),
        ),
        traits=np.pad(traits.astype(np.int64), ((0, wanted), (0, 2))),
        merges=np.zeros((wanted, 4), np.int64),
        state=np.zeros(3, np.int64),
        limits=limits,
        positions_for_threads=POSITIONS_FOR_THREADS,
    )
    progress.follow(lambda: choice.state[_MADE], wanted, "merges")
    # A merge applies to the other groups too, however rare it is there.
    least = limits.min_count if groups == 1 else 1
    # Among many words, most pairs occur a few times. To index again costs less than to keep them.
    cautious = min(8, len(cells.symbols) // CELLS_A_FLOOR_STEP)
    expected = int(lengths[0]) // (known + wanted) // FLOOR_RATIO
    floor = max(least, expected, cautious) if groups == 1 else 1
    while True:
        alphabet = (known + int(choice.state[_MADE])) * groups
        choice, outcome = _learn(cells, lanes, choice, alphabet, floor)
        if outcome == _DONE or floor == least:
            return choice.merges[: choice.state[_MADE]]
        floor = max(least, floor // 16, min(cautious, floor // 2))


def _learn(
    cells: Cells, lanes: Array, choice: _Choice, alphabet: int, floor: int
) -> tuple[_Choice, int]:
    """Merge until done, or until no pair is left above the floor."""
    pairs = index_pairs(cells, lanes, alphabet, floor)
    batch = empty_batch(cells, pairs, max(_MOST_MERGES, len(choice.lengths)))
    choice.sizes[:], choice.state[_QUEUED] = 0, 1
    with ThreadPoolExecutor(len(lanes)) as threads:
        while (outcome := _advance(cells, pairs, batch, choice)) not in (_DONE, _EXHAUSTED):
            needed = int(choice.state[_NEEDED])
            if outcome == _JOIN:
                others = [
                    threads.submit(_join, cells, pairs, batch, n) for n in range(1, len(lanes) - 1)
                ]
                _join(cells, pairs, batch, 0)
                for other in others:
                    other.result()
            elif outcome == _COMPACT:
                pairs = compact(cells, pairs, needed)
            else:
                pairs, choice = with_room_for(pairs, needed), _with_room_for(choice, needed)
    return choice, outcome


def _with_room_for(choice: _Choice, more: int) -> _Choice:
    if (needed := int(choice.sizes.max()) + more) > choice.heaps.shape[1]:
        heaps = np.empty((len(choice.sizes), 2 * needed, 3), np.int64)
        for language, size in enumerate(choice.sizes):
            heaps[language, :size] = choice.heaps[language, :size]
        choice = choice._replace(heaps=heaps)
    letters, ends = choice.spellings
    if len(letters) and len(letters) < (
        needed := int(ends.max() + 2 * choice.traits[:, LENGTH].max())
    ):
        choice = choice._replace(spellings=Ragged(np.pad(letters, (0, needed + (1 << 16))), ends))
    return choice


@step
def _largest(values: Array) -> int:
    largest = 0
    for index in range(len(values)):
        largest = max(largest, int(np.int64(values[index])))
    return largest


@step
def _words_in(traits: Array, left: int, right: int) -> int:
    shared = traits[left, CLOSES] & traits[right, OPENS]
    return traits[left, WORDS] + traits[right, WORDS] - shared  # type: ignore[no-any-return]


@step
def _queue_new_pairs(pairs: Pairs, choice: _Choice) -> None:
    groups, traits, limits = len(choice.lengths), choice.traits, choice.limits
    for pair in range(choice.state[_QUEUED], pairs.size[0]):
        left, group = divmod(pairs.keys[pair] >> 32, groups)
        right = (pairs.keys[pair] & 0xFFFFFFFF) // groups
        if (
            group < len(choice.sizes)
            and pairs.counts[pair] >= max(limits.min_count, pairs.floor)
            and traits[left, LENGTH] + traits[right, LENGTH] <= limits.max_length
            and _words_in(traits, left, right) <= limits.max_words
        ):
            heap, count = choice.heaps[group], pairs.counts[pair]
            push(heap, choice.sizes[group], count, left << 32 | right, pair, choice.spellings)
            choice.sizes[group] += 1
    choice.state[_QUEUED] = pairs.size[0]


@step
def _drop_top(choice: _Choice, language: int) -> None:
    heap, last = choice.heaps[language], choice.sizes[language] - 1
    choice.sizes[language] = last
    replace_top(heap, last, heap[last, 0], heap[last, 1], heap[last, 2], choice.spellings)


@step
def _best_pair(pairs: Pairs, choice: _Choice, language: int) -> int:
    """Bring the true best pair to the top of a language's heap. Returns 0 if there is none."""
    heap = choice.heaps[language]
    while choice.sizes[language]:
        count = pairs.counts[heap[0, 2]]
        if count == heap[0, 0]:
            return heap[0, 2]  # type: ignore[no-any-return]
        if count < max(choice.limits.min_count, pairs.floor):
            _drop_top(choice, language)
        else:
            replace_top(
                heap, choice.sizes[language], count, heap[0, 1], heap[0, 2], choice.spellings
            )
    return 0


@step
def _neediest(choice: _Choice) -> int:
    """The language with the longest balancing text. Those that must wait come after the others."""
    balancing = len(choice.lengths) - len(choice.sizes)
    chosen, best = -1, -1
    for language in range(len(choice.sizes)):
        need = choice.lengths[balancing + language]
        if need >= 0 and choice.turns[language] <= choice.limits.max_turns:
            need += 1 << 62
        if need > best:
            chosen, best = language, need
    return chosen


@step
def _make_token(choice: _Choice, left: int, right: int, language: int) -> None:
    made, traits = choice.state[_MADE], choice.traits
    token = len(traits) - len(choice.merges) + made
    traits[token, LENGTH] = traits[left, LENGTH] + traits[right, LENGTH]
    traits[token, WORDS] = _words_in(traits, left, right)
    traits[token, OPENS], traits[token, CLOSES] = traits[left, OPENS], traits[right, CLOSES]
    letters, ends = choice.spellings
    if len(letters):
        ends[token + 1] = ends[token] + traits[token, LENGTH]
        copy(letters, ends[token], letters, ends[left], traits[left, LENGTH])
        copy(
            letters, ends[token] + traits[left, LENGTH], letters, ends[right], traits[right, LENGTH]
        )
    choice.merges[made, 0], choice.merges[made, 1], choice.merges[made, 3] = left, right, language
    if choice.limits.window:
        choice.turns[language] += 1
        if made >= choice.limits.window:
            choice.turns[choice.merges[made - choice.limits.window, 3]] -= 1
    choice.state[_MADE] += 1


@step
def _choose(cells: Cells, pairs: Pairs, batch: Batch, choice: _Choice) -> int:
    """Fill the batch, and leave its number of positions in _NEEDED. Returns _JOIN, or why not."""
    groups, traits, stamp = len(choice.lengths), choice.traits, choice.state[_MADE] + 1
    letters, ends = choice.spellings
    positions = changes = 0
    outcome, free = _DONE, pairs.pools.shape[1] - _largest(pairs.filled)
    while choice.state[_MADE] < len(choice.merges):
        token, language = len(traits) - len(choice.merges) + choice.state[_MADE], _neediest(choice)
        best = _best_pair(pairs, choice, language) if language >= 0 else 0
        if not best:
            if language < 0 or groups == 1:
                outcome = _EXHAUSTED
                break
            choice.lengths[groups - len(choice.sizes) + language] = -1
            continue
        left, right = (pairs.keys[best] >> 32) // groups, (pairs.keys[best] & 0xFFFFFFFF) // groups
        if traits[right, _AS_LEFT] == stamp or traits[left, _AS_RIGHT] == stamp:
            break
        if len(letters) and ends[token] + traits[left, LENGTH] + traits[right, LENGTH] > len(
            letters
        ):
            choice.state[_NEEDED] = 0
            return _GROW
        size, more = batch.size[0], 0
        for group in range(groups):
            pair = number_of(pairs, left * groups + group, right * groups + group)
            if pair and pairs.counts[pair]:
                batch.joins[size, PAIR], batch.joins[size, SYMBOL] = pair, token * groups + group
                cells.spans[token * groups + group] = (
                    cells.spans[left * groups + group] + cells.spans[right * groups + group]
                )
                size, more = size + 1, more + _largest(pairs.lists[:, pair, SIZE])
        changes += 2 * min(more, cells.gap)
        if 2 * (positions + more) > free or changes > batch.changes.shape[1]:
            outcome, choice.state[_NEEDED] = _COMPACT, 2 * more
            break
        batch.size[0], positions = size, positions + more
        traits[left, _AS_LEFT] = traits[right, _AS_RIGHT] = stamp
        _drop_top(choice, language)
        _make_token(choice, left, right, language)
        if groups > 1 or len(letters) or left == right or size == len(batch.joins):
            break
    if not batch.size[0]:
        return outcome
    choice.state[_NEEDED] = positions
    return _JOIN


@kernel
def _advance(cells: Cells, pairs: Pairs, batch: Batch, choice: _Choice) -> int:
    """Settle the batch that was joined, and go on until the caller must do something."""
    groups, known = len(choice.lengths), len(choice.traits) - len(choice.merges)
    while True:
        new = len(batch.ends) * _largest(batch.ends[:, batch.size[0]])
        needed = choice.state[_NEEDED] = new + pairs.size[0] - choice.state[_QUEUED]
        most = min(len(pairs.keys), len(pairs.numbers) // 2)
        if pairs.size[0] + new > most or _largest(choice.sizes) + needed > choice.heaps.shape[1]:
            return _GROW
        for join in range(batch.size[0]):
            token, group = divmod(batch.joins[join, SYMBOL], groups)
            joined = settle(pairs, batch, join)
            choice.lengths[group] -= joined
            choice.merges[token - known, 2] += joined if group < len(choice.sizes) else 0
        batch.size[0] = 0
        _queue_new_pairs(pairs, choice)
        outcome = _choose(cells, pairs, batch, choice)
        lanes = len(pairs.pools)
        if outcome != _JOIN or (
            lanes > 1 and lanes * choice.state[_NEEDED] > choice.positions_for_threads
        ):
            return outcome
        for lane in range(lanes):
            join_in_lane(cells, pairs, batch, lane)


@kernel
def _join(cells: Cells, pairs: Pairs, batch: Batch, lane: int) -> None:
    join_in_lane(cells, pairs, batch, lane)
