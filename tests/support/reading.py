"""Write corpus files, and read them as a run does."""

import bz2
import csv
import gzip
import io
import json
import lzma
import tarfile
import zipfile
from functools import partial

import pyarrow as pa
import pyarrow.parquet

from toksmith.corpus.listing import layout
from toksmith.corpus.listing.corpora import list_corpora
from toksmith.corpus.readers.documents import documents, sources_of
from toksmith.corpus.settings import Corpus

COMPRESS = {
    "": bytes,
    ".gz": partial(gzip.compress, mtime=0),
    ".bz2": bz2.compress,
    ".xz": partial(lzma.compress, preset=0),
    ".zst": partial(pa.compress, codec="zstd", asbytes=True),
}


def sources(path, **keys):
    listing = list_corpora("c", Corpus(path=str(path), **keys))
    shards = layout.shards_of(listing.files["c"], listing.options.encoding)
    return [source for parts in shards.values() for source in sources_of(parts, listing.options)]


def read(path, **keys):
    return [text for found in documents(sources(path, **keys)) for text in found.texts.to_pylist()]


def skipped_in(read_sources):
    """Reason -> bytes."""
    totals = {}
    for source in read_sources:
        for (_, reason), tally in source.findings.skipped.items():
            totals[reason] = totals.get(reason, 0) + tally.bytes
    return totals


def table(rows, **dialect):
    csv.writer(out := io.StringIO(), **dialect).writerows(rows)
    return out.getvalue()


def lines_of(records, end="\n"):
    return "".join(json.dumps(record) + end for record in records)


def jsonl(texts, end="\n"):
    return lines_of(({"id": n, "url": "u", "text": text} for n, text in enumerate(texts)), end)


def parquet(records, **options):
    records = pa.Table.from_pylist(records) if isinstance(records, list) else records
    pyarrow.parquet.write_table(records, out := io.BytesIO(), **options)
    return out.getvalue()


def arrow(records, rows=None):
    records = pa.Table.from_pylist(records) if isinstance(records, list) else records
    with pa.ipc.new_stream(out := io.BytesIO(), records.schema) as writer:
        writer.write_table(records, rows)
    return out.getvalue()


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def tar(files):
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(as_bytes(content))
            archive.addfile(member, io.BytesIO(as_bytes(content)))
    return out.getvalue()


def zipped(files):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


# The formats with nested columns, by a file's name.
NESTED = {
    "a.jsonl": lines_of,
    "a.json": partial(json.dumps, indent=1),
    "a.parquet": parquet,
    "a.arrow": arrow,
}
