"""Find an offset at which a long document can be encoded in two parts with unchanged ids.

Comparing encodings of a window is not enough: whether `123|456` is a boundary depends on where the
run of digits starts, which may be outside any window. So the pre-tokenizer's automata are run from
all of their states at once. Where the states converge, no text outside the window matters.
"""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from toksmith.arrays import TEXT
from toksmith.kernels.split import END, INSIDE, Automaton
from toksmith.tokenizer.bulk import BulkEncoder

_CANDIDATES_PER_PAIR = 3
_MARGIN = 100  # Characters on each side of a candidate, within which the states must converge.
Transitions = list[list[int]]  # By input, and then by state.


class SplitPointFinder:
    def __init__(self, encoder: BulkEncoder, automaton: Automaton) -> None:
        self._encoder, self._classes = encoder, automaton.classes
        self._backward = automaton.backward.list_transitions(backward=True)
        self._forward = automaton.forward.list_transitions(backward=False)

    def find_offset(self, window: str) -> int | None:
        """Return a character offset near the middle of `window`, or None if none is safe."""
        middle = len(window) // 2
        segments = self._encoder.rewrite_text(window)
        for offset in _list_candidates(window, middle):
            *earlier, left = self._encoder.rewrite_text(window[:offset])
            segment = segments[len(earlier)] if segments[: len(earlier)] == earlier else ""
            if not (left and segment != left and segment.startswith(left)):
                continue
            right = segment[len(left) : len(left) + _MARGIN]
            if self._is_boundary(left[-_MARGIN:], right) and self._has_prefix_ids(window, offset):
                return offset
        return None

    def _has_prefix_ids(self, window: str, offset: int) -> bool:
        """Check the steps that the automata do not cover, such as an added token's `lstrip`."""
        prefix, whole = self._encoder.encode(pa.array([window[:offset], window], TEXT)).tolist()
        return whole[: len(prefix)] == prefix

    def _is_boundary(self, left: str, right: str) -> bool:
        """Return whether a pre-token starts at `right`, whatever precedes and follows the two.

        The pre-tokens of `left` must also stay the same if the text ends after it.
        """
        right_note = _converge(self._backward, self._classify(right)[::-1])
        if right_note is None:
            return False
        symbols = self._classify(left)[::-1]
        notes = _trace(self._backward, symbols, right_note)[::-1]
        notes_at_end = _trace(self._backward, symbols, self._backward[END][0])[::-1]
        shared = int(np.cumprod(np.equal(notes, notes_at_end)).sum())
        state = _converge(self._forward, notes[:shared])
        if state is None:
            return False
        *states, next_state = _trace(self._forward, [*notes[shared:], right_note], state)
        states_at_end = _trace(self._forward, notes_at_end[shared:], state)
        has_same_boundaries = [s % 2 for s in states] == [s % 2 for s in states_at_end]
        return has_same_boundaries and next_state % 2 == 1

    def _classify(self, text: str) -> list[int]:
        """Return the automata's input symbol for each UTF-8 byte."""
        symbols = []
        for character in text:
            point, size = ord(character), len(character.encode())
            symbols += [point if size == 1 else int(self._classes[point])] + [INSIDE] * (size - 1)
        return symbols


def _list_candidates(window: str, start: int) -> Iterator[int]:
    """Yield offsets after `start`: the first few for each pair of Unicode categories around it."""
    pair_counts: Counter[tuple[str, str]] = Counter()
    for offset in range(start, start + (len(window) - start) // 2):
        pair = unicodedata.category(window[offset - 1]), unicodedata.category(window[offset])
        pair_counts[pair] += 1
        if pair_counts[pair] <= _CANDIDATES_PER_PAIR:
            yield offset


def _converge(transitions: Transitions, inputs: Sequence[int]) -> int | None:
    """Return the state after `inputs`, or None if it depends on the state before them."""
    states = set(range(len(transitions[0])))
    for value in inputs:
        states = {transitions[value][state] for state in states}
    return states.pop() if len(states) == 1 else None


def _trace(transitions: Transitions, inputs: Sequence[int], state: int) -> list[int]:
    """List the state after each of the `inputs`."""
    return [state := transitions[value][state] for value in inputs]
