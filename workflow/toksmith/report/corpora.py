"""What was read of each corpus, in words: for a run's summary, and for `toksmith inspect`."""

from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING

from humanfriendly import format_size

from toksmith.corpus.contents import Description, total
from toksmith.corpus.parts import ReadAs
from toksmith.report.accounts import by_reason

if TYPE_CHECKING:
    from toksmith.corpus.inspection import Inspection

_MOST_APART = 6  # With more corpora, those of one entry share their lines.
_USUAL_SEPARATORS = ("<|endoftext|>", "<|end_of_text|>", "</s>", "<eos>", "<EOD>", "[SEP]")
_LARGE, _FEW = 100_000, 20


def in_words(read_as: Sequence[ReadAs]) -> str:
    """Such as: jsonl (field text), text."""
    return ", ".join(
        one.format + (f" (field {shown(', '.join(one.field))})" if one.field else "")
        for one in read_as[:5]
    )


def shown(text: str) -> str:
    """The user's text, with nothing in it that a terminal would act on."""
    return text if text.isprintable() else repr(text)


def corpus_lines(descriptions: Sequence[Description]) -> Iterator[str]:
    together: dict[str, list[Description]] = {}
    for one in descriptions:
        name = one.entry if len(descriptions) > _MOST_APART else one.corpus
        together.setdefault(name, []).append(one)
    for name, theirs in together.items():
        contents, corpora = (
            total(one.contents for one in theirs),
            sum(one.corpus != name for one in theirs),
        )
        facts = [in_words(sorted({way for one in theirs for way in one.read_as}))]
        if contents.bytes:
            facts += [_count(contents.documents, "document"), format_size(contents.bytes)]
        if corpora:
            facts.append(f"in {corpora:,} corpora (see corpora.csv)")
        yield f"{shown(name)}: {', '.join(filter(None, facts)) or 'no text of its own'}"
        yield from _details(contents.start, theirs)


def _details(start: str, descriptions: Sequence[Description]) -> Iterator[str]:
    if start:
        yield f"  starts    {start[:64]!r}"
    reasons = by_reason([row for one in descriptions for row in one.skipped], apart=False)
    if left_out := [
        f"{one.records:,} {one.reason}" + (f" ({format_size(one.bytes)})" if one.bytes else "")
        for one in sorted(reasons, key=lambda one: -one.bytes)
    ]:
        yield f"  left out  {', '.join(left_out)}"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def corpus_notes(description: Description, special_tokens: Collection[str]) -> Iterator[str]:
    """For plain text that may hold many documents in a file."""
    contents, name = description.contents, shown(description.corpus)
    if description.has_separator or [way.format for way in description.read_as] != ["text"]:
        return
    for marker, count in contents.markers.items():
        estimate = count * contents.bytes / contents.searched
        if (
            marker in (*special_tokens, *_USUAL_SEPARATORS)
            and count > 1
            and estimate > contents.documents
        ):
            yield (
                f"{name} often holds {marker}, which is read as ordinary text. If it stands "
                f"between documents, set `separator: '{marker}'`."
            )
            return
    if contents.documents <= _FEW and contents.bytes > _LARGE * contents.documents:
        yield (
            f"{name} is {format_size(contents.bytes)} in {_count(contents.documents, 'document')}, "
            "since a text file is one. Set `format: lines` if each line is one, or `separator`."
        )


def inspection_lines(found: "Inspection", special_tokens: Collection[str]) -> Iterator[str]:
    description, contents = found.description, found.description.contents
    files = f"{_count(found.files, 'file')}, {format_size(found.stored_bytes)}"
    yield f"{shown(description.corpus)}: {in_words(description.read_as)}"
    yield f"  files     {files}{'' if found.saw_every_name else ', and more that were not listed'}"
    if contents.bytes and not found.problem:
        scale = 1 / found.share_read if 0 < found.share_read < 1 else 1
        documents = _count(round(contents.documents * scale), "document")
        text = f"{documents}, {format_size(round(contents.bytes * scale))}"
        if found.share_read < 1:
            text = f"about {text}, judged by the first {format_size(contents.bytes)}"
        yield f"  text      {text}"
    yield from _details(contents.start, [description])
    if found.corpora:
        more = ", ..." if found.corpora[20:] else ""
        yield f"  corpora   {', '.join(map(shown, found.corpora[:20]))}{more}"
    for place, field in enumerate(found.fields[:30]):
        yield f"  {'' if place else 'columns':10}{field}"
    if not found.problem:
        yield from (f"Note: {note}" for note in corpus_notes(description, special_tokens))
