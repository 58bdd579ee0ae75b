"""Parse the regular expressions that an automaton can run, in Oniguruma's Ruby syntax.

A single character, escape or bracket class stays as source text: the library's own engine later
says which code points it holds.
"""

import re
from typing import NamedTuple


class UnsupportedPattern(Exception):
    """The pattern is fine, but only the library's engine can run it."""


class Character(NamedTuple):
    source: str


class Peek(NamedTuple):
    """Look ahead at one character."""

    source: str
    wanted: bool


class Ahead(NamedTuple):
    """Look ahead at more than one."""

    body: "Node"
    wanted: bool


class Chain(NamedTuple):
    parts: tuple["Node", ...]


class Choice(NamedTuple):
    """The first option that leads to a match wins."""

    options: tuple["Node", ...]


class Loop(NamedTuple):
    body: "Node"
    greedy: bool


Node = Character | Peek | Ahead | Chain | Choice | Loop

_ESCAPE = re.compile(
    r"\\(?:[pP]\{[^}]*\}|x\{[0-9a-fA-F]+\}|x[0-7][0-9a-fA-F]|u[0-9a-fA-F]{4}"
    r"|[dDhHsSwWtnrfvae]|[^0-9a-zA-Z])"
)
_GROUP = re.compile(r"\((?!\?)|\(\?(?::|i:|=|!|<\w+>)")
_REPEAT = re.compile(r"[?*+]|\{(\d*),(\d*)\}|\{(\d+)\}")
_FOLDS_FROM_ONE_CHARACTER = re.compile(r"s[st]|f[fil]", re.IGNORECASE)  # As ß folds to ss.
_NOTHING = Chain(())


def parse(pattern: str) -> Node:
    parser = _Parser(pattern)
    node = parser.choice(fold=False)
    if parser.at < len(pattern) or can_be_empty(node):
        raise UnsupportedPattern(pattern)
    return node


def can_be_empty(node: Node) -> bool:
    if isinstance(node, Chain):
        return all(map(can_be_empty, node.parts))
    if isinstance(node, Choice):
        return any(map(can_be_empty, node.options))
    return not isinstance(node, Character)


class _Parser:
    def __init__(self, pattern: str) -> None:
        self.pattern, self.at = pattern, 0

    def take(self, text: str) -> bool:
        found = self.pattern.startswith(text, self.at)
        self.at += len(text) * found
        return found

    def match(self, expression: re.Pattern[str]) -> re.Match[str] | None:
        if found := expression.match(self.pattern, self.at):
            self.at = found.end()
        return found

    def choice(self, fold: bool) -> Node:
        options = [self.chain(fold)]
        while self.take("|"):
            options.append(self.chain(fold))
        return options[0] if len(options) == 1 else Choice(tuple(options))

    def chain(self, fold: bool) -> Node:
        parts = []
        while self.at < len(self.pattern) and self.pattern[self.at] not in "|)":
            node = self.item(fold)
            while repeat := self.match(_REPEAT):
                node = self.repeated(node, repeat)
            parts.append(node)
        return parts[0] if len(parts) == 1 else Chain(tuple(parts))

    def item(self, fold: bool) -> Node:
        start = self.at
        if opening := self.match(_GROUP):
            return self.group(opening[0], fold)
        if self.take("$"):
            return Peek(r"[^\n]", wanted=False)
        if self.take("["):
            self.skip_class()
        elif not self.match(_ESCAPE):
            if self.pattern[start] in "\\^(?*+{":
                raise UnsupportedPattern(self.pattern)
            self.at += 1
        source = self.pattern[start : self.at]
        if fold and not re.fullmatch(r"[ -\-/-~]|\[[a-zA-Z]+\]", source):
            raise UnsupportedPattern(self.pattern)
        return Character(f"(?i:{source})" if fold and source.strip("[]").isalpha() else source)

    def group(self, opening: str, fold: bool) -> Node:
        start, fold = self.at, fold or opening == "(?i:"
        inner = self.choice(fold)
        letters = re.sub(r"\[\w+\]|[()?:]", "", self.pattern[start : self.at])
        if not self.take(")") or (fold and _FOLDS_FROM_ONE_CHARACTER.search(letters)):
            raise UnsupportedPattern(self.pattern)
        if opening not in ("(?=", "(?!"):
            return inner
        if not isinstance(inner, Character):
            return Ahead(inner, wanted=opening == "(?=")
        return Peek(inner.source, wanted=opening == "(?=")

    def skip_class(self) -> None:
        self.take("^")
        self.take("]")  # First in a class, it is a member.
        while not self.take("]"):
            if self.at >= len(self.pattern):
                raise UnsupportedPattern(self.pattern)
            if self.take("["):
                self.skip_class()
            else:
                self.at += 2 if self.pattern[self.at] == "\\" else 1

    def repeated(self, body: Node, repeat: re.Match[str]) -> Node:
        counted = repeat[0].startswith("{")
        low, high = {"?": ("0", "1"), "*": ("0", ""), "+": ("1", "")}.get(
            repeat[0], (repeat[3] or repeat[1], repeat[3] or repeat[2])
        )
        least, most = int(low or 0), int(high) if high else None
        # In this syntax `{n}?` is optional rather than lazy, and `{n,m}+` repeats the repeat.
        greedy = bool(repeat[3]) or not self.take("?")
        possessive = greedy and not counted and self.take("+")
        if (
            can_be_empty(body)
            or repeat[0] == "{,}"
            or not least <= (least if most is None else most) <= 64
            or (possessive and not isinstance(body, Character))
        ):
            raise UnsupportedPattern(self.pattern)
        stop: Node = _NOTHING
        if possessive and isinstance(body, Character):
            stop = Peek(body.source, wanted=False)
        if most is None:
            return Chain((*[body] * least, Loop(body, greedy), stop))
        rest: Node = _NOTHING
        for _ in range(most - least):
            more = Chain((body, rest))
            rest = Choice((more, stop) if greedy else (stop, more))
        return Chain((*[body] * least, rest))
