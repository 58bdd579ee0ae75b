"""Write ids as shards of a given size and format, and the manifest that stands for them."""

import importlib
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from itertools import groupby, pairwise
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple, Protocol, cast

import numpy as np

from toksmith import progress
from toksmith.export.ids.batches import IdBatch
from toksmith.export.ids.formats import FORMATS
from toksmith.export.ids.formats.target import Target, Write
from toksmith.export.ids.settings import Counts, EncodedShard, FileSettings, IdSettings, Tally
from toksmith.process import stream_in_threads
from toksmith.store.digests import digests_in, write_sealed
from toksmith.tokenizer.identity import Identity

ENCODED_FORMAT = 2


class Format(Protocol):
    SUFFIXES: tuple[str, ...]

    def shard(self, target: Target) -> AbstractContextManager[Write]: ...


class Written(NamedTuple):
    target: Target
    corpus: str | None
    counts: Counts


def format_named(name: str) -> Format:
    return cast(Format, importlib.import_module(FORMATS[name]))


def get_stream_limit(format_name: str) -> int | None:
    """Return the most tokens in a shard if the format is one stream of ids, and else None."""
    return getattr(format_named(format_name), "MAX_STREAM_TOKENS", None)


def write_shard(batches: Iterable[IdBatch], target: Target, corpus: str | None) -> Written:
    counts = Counts()
    with format_named(target.settings.format).shard(target) as write:
        for batch in batches:
            write(batch)
            counts.add(Counts(len(batch.corpora), int(batch.ids.lengths.sum())))
    return Written(target, corpus, counts)


def write_shards(
    batches: Iterable[IdBatch],
    target: Target,
    corpus: str | None,
    *,
    token_count: int,
    in_memory: bool,
) -> list[Written]:
    """STEM-00000 and on. A shard is over `shard_tokens` only if it is one document.

    Batches that only name stored ids are gathered ahead, so that two shards are written at once.
    """
    max_tokens = target.settings.shard_tokens
    assert max_tokens
    if stream_limit := get_stream_limit(target.settings.format):
        numbered = _divide_evenly(batches, token_count, min(max_tokens, stream_limit))
    else:
        numbered = _dealt(batches, max_tokens)
    by_shard = groupby(numbered, itemgetter(0))
    shards = ((number, map(itemgetter(1), theirs)) for number, theirs in by_shard)

    def write(shard: tuple[int, Iterable[IdBatch]]) -> Written:
        number, theirs = shard
        stem = f"{target.stem}-{number:05}"
        return write_shard(_reported(theirs), target._replace(stem=stem), corpus)

    if in_memory:
        return list(map(write, shards))
    return list(stream_in_threads(write, ((n, list(theirs)) for n, theirs in shards), most=2))


def _dealt(batches: Iterable[IdBatch], most: int) -> Iterator[tuple[int, IdBatch]]:
    """Each with its shard's number."""
    number = filled = 0
    for ids, corpora in batches:
        ends, done = np.cumsum(np.append(0, ids.lengths)), 0
        while done < len(corpora):
            fitting = int(np.searchsorted(ends, ends[done] + most - filled, "right")) - 1
            if fitting <= done and filled:
                number, filled = number + 1, 0
                continue
            stop = max(fitting, done + 1)
            yield number, IdBatch(ids.slice(done, stop), corpora[done:stop])
            filled, done = filled + int(ends[stop] - ends[done]), stop


def _divide_evenly(
    batches: Iterable[IdBatch], token_count: int, max_tokens: int
) -> Iterator[tuple[int, IdBatch]]:
    """Cut a stream into shards of equal size, since llm.c aborts at one shorter than its batch.

    Yield each part with its shard's index. A document counts in the shard in which it starts.
    """
    shard_count, position = max(-(-token_count // max_tokens), 1), 0
    cuts = np.array([token_count * index // shard_count for index in range(1, shard_count)], int)
    for ids, corpora in batches:
        start, end = int(ids.offsets[0]), int(ids.offsets[-1])
        first_shard = int(np.searchsorted(cuts, position, "right"))
        inner_cuts = cuts[first_shard : np.searchsorted(cuts, position + end - start)]
        inner_offsets = inner_cuts - position + start
        document_groups = np.split(corpora, np.searchsorted(ids.offsets[:-1], inner_offsets))
        for index, bounds in enumerate(pairwise([start, *inner_offsets, end])):
            part = ids._replace(offsets=np.array(bounds))
            yield first_shard + index, IdBatch(part, document_groups[index])
        position += end - start


def _reported(batches: Iterable[IdBatch]) -> Iterator[IdBatch]:
    """Each counts as progress once it is written."""
    for batch in batches:
        with progress.part(int(batch.ids.lengths.sum())):
            yield batch


def write_manifest(
    path: Path, written: list[Written], tokenizer: Identity, settings: IdSettings, tally: Tally
) -> None:
    """The files that it vouches for are all that are in its folder."""
    files: FileSettings = written[0].target.settings
    kind, folder = format_named(files.format), path.parent
    if hasattr(kind, "finish"):
        kind.finish([one.target for one in written])
    digests = digests_in(folder)
    shards = [
        EncodedShard(
            counts.documents,
            counts.tokens,
            (kind.dtype(target) if hasattr(kind, "dtype") else target.dtype).name,
            corpus,
            {target.stem + suffix: digests[target.stem + suffix] for suffix in kind.SUFFIXES},
        )
        for target, corpus, counts in written
    ]
    manifest = {
        "made_by": "toksmith",
        "format": ENCODED_FORMAT,
        "tokenizer": tokenizer,
        "settings": {
            "format": files.format,
            "add_bos": settings.add_bos,
            "add_eos": settings.add_eos,
            "validation": settings.validation,
            "shuffle_seed": settings.shuffle_seed,
            "shard_tokens": files.shard_tokens,
        },
        "dtype": shards[0].dtype,
        "documents": sum(shard.documents for shard in shards),
        "tokens": sum(shard.tokens for shard in shards),
        "splits": tally,
        "shards": shards,
        "outputs": digests,
    }
    write_sealed(path, manifest)
