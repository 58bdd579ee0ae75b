"""Compile a split pattern into the two tables of `kernels.split`.

The pattern becomes a graph of places, one for each character that it can consume, with ordered
exits. A backward state says which places can consume the current character and still reach a
match, and which look-aheads that character passes. A forward state is the place that a
backtracking engine would end up taking. Text that nothing matches forms words of its own.
"""

import io
import itertools
from collections.abc import Callable, Hashable, Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import tokenizers
import xxhash

from toksmith.kernels.ragged import Array
from toksmith.kernels.split import END, INSIDE, Automaton
from toksmith.user_cache import cached
from toksmith.words.code_points import CODE_POINTS, members
from toksmith.words.regex_syntax import (
    Ahead,
    Chain,
    Character,
    Choice,
    Loop,
    Node,
    Peek,
    UnsupportedPattern,
    parse,
)

_MATCH, _BETWEEN, _UNMATCHED = -1, -2, -3
_MOST_PLACES = 1000
State = TypeVar("State", bound=Hashable)


class _Exit(NamedTuple):
    place: int
    peeks: frozenset[Peek | Ahead] = frozenset()


class _Note(NamedTuple):
    """What the backward pass knows at one byte."""

    viable: frozenset[int]
    passed: frozenset[Peek | Ahead]
    mark: int = 0  # END or INSIDE, where the byte starts no character.


@cache
def compile_pattern(pattern: str) -> Automaton | None:
    """None if the pattern needs the library's engine. Results stay in the user's cache."""
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))

    def tables() -> bytes:
        np.savez(saved := io.BytesIO(), *_Compiler(parse(pattern)).tables())
        return saved.getvalue()

    name = f"{tokenizers.__version__} {xxhash.xxh3_128_hexdigest(sources)} {END} {INSIDE} {pattern}"
    try:
        return Automaton.of(*np.load(io.BytesIO(cached(name, tables))).values())
    except UnsupportedPattern:
        return None


def has_gaps(automaton: Automaton) -> bool:
    """Can some text go unmatched? Forward state 3 is the start of unmatched text."""
    return bool((automaton.forward.moves.view(np.uint8) == 3).any())


class _Compiler:
    def __init__(self, pattern: Node) -> None:
        self.sources: list[str] = []
        self.exits: list[list[_Exit]] = []
        self.peeks: set[Peek] = set()
        self.aheads: dict[Ahead, list[_Exit]] = {}  # The ways into each; inner ones come first.
        self.placeholders = itertools.count(_UNMATCHED - 1, -1)  # For a loop's way back.
        self.entries = self.link(pattern, [_Exit(_MATCH)])

    def link(self, node: Node, then: list[_Exit]) -> list[_Exit]:
        """The ways into `node`, best first, given the ways on from its end."""
        match node:
            case Character(source):
                if len(self.sources) == _MOST_PLACES:
                    raise UnsupportedPattern
                self.sources.append(source)
                self.exits.append(then)
                return [_Exit(len(self.sources) - 1)]
            case Peek():
                self.peeks.add(node)
                return [_Exit(place, peeks | {node}) for place, peeks in then]
            case Ahead(body):  # Its places are there only for the backward pass.
                if node not in self.aheads:
                    self.aheads[node] = self.link(body, [_Exit(_MATCH)])
                return [_Exit(place, peeks | {node}) for place, peeks in then]
            case Chain(parts):
                for part in reversed(parts):
                    then = self.link(part, then)
                return then
            case Choice(options):
                return list(dict.fromkeys(e for option in options for e in self.link(option, then)))
            case Loop(body, greedy):
                first_place, again = len(self.exits), _Exit(next(self.placeholders))
                entries = self.link(body, [again])
                ways = entries + then if greedy else then + entries
                for place in range(first_place, len(self.exits)):
                    self.exits[place] = [
                        _Exit(way.place, way.peeks | old.peeks)
                        for old in self.exits[place]
                        for way in (ways if old.place == again.place else [old])
                    ]
                return ways

    def classes(self) -> tuple[Array, dict[int, frozenset[str]]]:
        """Each code point's symbol, and the sources that each symbol matches."""
        flags = {s: members(s) for s in sorted({*self.sources, *(p.source for p in self.peeks)})}
        kinds = np.zeros(CODE_POINTS - 128, np.int64)
        for held in flags.values():
            held[0xD800:0xE000] = held[0xE000]  # Surrogates never occur: no class of their own.
            kinds = 2 * kinds + held[128:]
            kinds = (np.cumsum(np.bincount(kinds) > 0) - 1)[kinds]
        if kinds.max() + 128 >= INSIDE:
            raise UnsupportedPattern
        symbols = np.concatenate([np.arange(128), kinds + 128]).astype(np.uint8)
        examples = enumerate(np.unique(symbols, return_index=True)[1])
        return symbols, {
            symbol: frozenset(source for source, held in flags.items() if held[point])
            for symbol, point in examples
        }

    def tables(self) -> tuple[Array, Array, Array]:
        """What `Automaton.of` takes."""
        symbols, matched = self.classes()

        def note(mark: int, sources: frozenset[str], viable: Iterable[int]) -> _Note:
            passed = frozenset(p for p in self.peeks if (p.source in sources) == p.wanted)
            here = _Note(frozenset(viable), passed, mark)
            for ahead, entries in self.aheads.items():
                if (_first_open(entries, here) != _UNMATCHED) == ahead.wanted:
                    here = here._replace(passed=here.passed | {ahead})
            return here

        @cache
        def before(later: _Note, sources: frozenset[str]) -> _Note:
            return note(
                0,
                sources,
                (
                    place
                    for place, source in enumerate(self.sources)
                    if source in sources and _first_open(self.exits[place], later) != _UNMATCHED
                ),
            )

        end = note(END, frozenset(), ())

        def step_back(later: _Note, symbol: int) -> _Note:
            if symbol == INSIDE:
                return later._replace(mark=INSIDE)
            return before(later._replace(mark=0), matched[symbol]) if symbol in matched else end

        notes, backward = _tabulate([end], 256, step_back, most=256)

        def step_on(place: int, column: int) -> tuple[int, bool]:
            here = notes[column]
            if here.mark:
                return (_BETWEEN, True) if here.mark == END else (place, False)
            if place >= 0 and (onward := _first_open(self.exits[place], here)) >= 0:
                return onward, False
            entry = _first_open(self.entries, here)
            return entry, not (entry == place == _UNMATCHED)

        starts = [_BETWEEN, _UNMATCHED]
        places, moves = _tabulate(starts, len(notes), lambda p, c: step_on(p, c)[0], most=128)
        cuts = np.array([[step_on(p, column)[1] for column in range(len(notes))] for p in places])
        forward = np.zeros((2 * len(places), 256), np.uint8)
        forward[:, : len(notes)] = np.repeat(2 * moves + cuts, 2, axis=0)
        return symbols, backward.astype(np.uint8), forward


def _first_open(exits: list[_Exit], here: _Note) -> int:
    for place, peeks in exits:
        if peeks <= here.passed and (place == _MATCH or place in here.viable):
            return place
    return _UNMATCHED


def _tabulate(
    starts: list[State], columns: int, follow: Callable[[State, int], State], *, most: int
) -> tuple[list[State], Array]:
    """Number the states that can be reached, and tabulate the moves between them."""
    numbers = {state: number for number, state in enumerate(starts)}
    states, rows = list(starts), []
    for state in states:
        targets = [follow(state, column) for column in range(columns)]
        for target in targets:
            if numbers.setdefault(target, len(states)) == len(states):
                states.append(target)
        if len(states) > most:
            raise UnsupportedPattern
        rows.append([numbers[target] for target in targets])
    return states, np.array(rows)
