"""Parallel text: a file for each language, in which line n is the same sentence."""

from toksmith.corpus.parts import NOT_UTF8, Part, ReaderOptions
from toksmith.corpus.readers.source import Source
from toksmith.errors import ToksmithError


def read_parallel(parts: dict[str, Part]) -> dict[str, list[str]]:
    """Blank lines are dropped. In files of equal length they must fall alike."""
    lines = {language: _lines(part) for language, part in parts.items()}
    first = next(iter(lines))
    for language, theirs in lines.items():
        ours, counts = lines[first], [sum(map(bool, rows)) for rows in (theirs, lines[first])]
        problem = (
            f"they have {counts[0]} and {counts[1]} sentences" if counts[0] != counts[1] else ""
        )
        if len(theirs) == len(ours) and not problem:
            gaps = [
                n
                for n, pair in enumerate(zip(theirs, ours, strict=True), 1)
                if any(pair) != all(pair)
            ]
            problem = f"line {gaps[0]} is empty in one only" if gaps else ""
        if problem or not counts[0]:
            raise ToksmithError(
                f"{parts[language].path} does not line up with {parts[first].path}: "
                f"{problem or 'they are empty'}. Give every file the same sentences, one a line."
            )
    return {language: list(filter(None, rows)) for language, rows in lines.items()}


def _lines(part: Part) -> list[str]:
    source = Source(part, ReaderOptions())
    with source.reading(), source.stream() as stream:
        data = stream.read()
    try:
        data.decode()
    except UnicodeDecodeError as error:
        raise ToksmithError(
            f"{part.path} ({source.place(error.start)}): {NOT_UTF8}. Save it as UTF-8."
        ) from None
    return [line.decode() if line.strip() else "" for line in data.rstrip(b"\r\n").splitlines()]
