"""`toksmith encode --out`: corpus files to id files, by the workflow's readers and encoder."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from toksmith import progress
from toksmith.arrays import as_ragged
from toksmith.corpus.contents import require_readable
from toksmith.corpus.listing.corpora import list_corpora
from toksmith.corpus.listing.layout import bytes_in
from toksmith.corpus.readers.documents import documents, sources_of
from toksmith.corpus.readers.pieces import Pieces
from toksmith.corpus.settings import Corpus
from toksmith.errors import ToksmithError
from toksmith.export.ids.batches import IdBatch
from toksmith.export.ids.documents import DocumentEncoder, numbered
from toksmith.export.ids.formats.target import Target
from toksmith.export.ids.settings import Counts, FileSettings, IdSettings
from toksmith.export.ids.shards import format_named, write_manifest, write_shard
from toksmith.store.ownership import install, require_ours, staging, written_by_manifest
from toksmith.tokenizer.tokenizer import Tokenizer

_HARMLESS = {"empty", "header or comment"}


class Outcome(NamedTuple):
    counts: Counts
    files: list[Path]
    skipped: list[str]  # Each is a path and a reason.


def encode_files(tokenizer: Tokenizer, corpus: Corpus, out: Path, settings: IdSettings) -> Outcome:
    listing = list_corpora("files", corpus)
    parts = [file.part for file in listing.files["files"]]
    files = FileSettings("arrow" if out.suffix == ".arrow" else "flat")
    stem = out.name.removesuffix(".arrow")
    manifest = f"{stem}.manifest.json"
    names = [*(stem + suffix for suffix in format_named(files.format).SUFFIXES), manifest]
    targets = {os.path.realpath(out.parent / name) for name in names}
    for part in parts:
        if os.path.realpath(part.path) in targets:
            raise ToksmithError(f"{part.path} is read, and --out would replace it. Choose another.")
    written = written_by_manifest(out.parent / manifest)
    require_ours(out.parent, names, written)

    sources, lossy = sources_of(parts, listing.options, out.parent), Counts()
    encoder = DocumentEncoder(tokenizer, settings, out.parent)

    def read_documents() -> Iterator[Pieces]:
        text_size = 0
        for pieces in documents(sources):
            text_size += len(as_ragged(pieces.texts).flat)
            yield pieces
        if corpus.on_error == "stop":
            name = ", ".join(corpus.path)
            require_readable(name, text_size, (r for s in sources for r in s.list_skipped(name)))

    def batches() -> Iterator[IdBatch]:
        for encoded in encoder.encode(numbered(read_documents()), in_threads=True):
            lossy.lossy_documents += int(encoded.lossy.sum())
            yield IdBatch(encoded.ids, np.zeros(len(encoded.numbers), np.int16))

    progress.start(size := bytes_in(parts))
    with staging(out.parent) as staged, progress.part(size):
        shard = write_shard(
            batches(), Target(staged, stem, files, encoder.dtype, ["files"]), "files"
        )
        shard.counts.add(lossy)
        tally = {"files": shard.counts}
        write_manifest(staged / manifest, [shard], tokenizer.identity, settings, {"train": tally})
        install(staged, out.parent, written, obsolete=names)
    skipped = [f"{row.path}: {row.reason}" for row in listing.left_out[:20]] + [
        f"{row.path}: {row.reason}"
        for source in sources
        for row in source.list_skipped("files")
        if row.reason not in _HARMLESS
    ]
    return Outcome(shard.counts, [out.parent / name for name in names], skipped)
