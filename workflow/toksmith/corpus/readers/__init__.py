"""The corpus formats, and what a file's name says of its format.

A reader is a module with `read(source)`, which yields valid text: Arrow arrays of documents, with
or without their groups; single documents as bytes; or the pieces of one. If its format is
splittable, it also has `extent(source)`: the byte ranges that decide what a part holds. An archive
gives the sources of its members instead.
"""

from typing import NamedTuple

import msgspec


class Format(NamedTuple):
    reader: str  # A module of this package.
    suffixes: tuple[str, ...]
    splittable: bool  # Can a job read a byte range of an uncompressed file?
    keys: tuple[str, ...] = ("encoding",)  # The corpus keys that it acts on.

    @property
    def module(self) -> str:
        return f"{__name__}.{self.reader}"


class FileName(msgspec.Struct, frozen=True, gc=False):
    stem: str
    suffix: str
    compression: str | None


COLUMN_KEYS = ("field", "where", "group_by")
_JSON_KEYS = (*COLUMN_KEYS, "encoding")
_SMILES_KEYS = (*_JSON_KEYS, "delimiter", "header")
_CSV_KEYS = (*_SMILES_KEYS, "quoting")
FORMATS = {
    "text": Format("text", (), True, ("encoding", "separator")),
    "lines": Format("lines", (), True),
    "bin": Format("bin", (".bin",), True),
    "jsonl": Format("jsonl", (".jsonl", ".ndjson", ".jsonlines"), True, _JSON_KEYS),
    "json": Format("json", (".json",), False, _JSON_KEYS),
    "csv": Format("csv", (".csv",), False, _CSV_KEYS),
    "tsv": Format("csv", (".tsv", ".tab"), False, _CSV_KEYS),
    "smi": Format("smi", (".smi", ".smiles"), True, _SMILES_KEYS),
    "parquet": Format("parquet", (".parquet", ".pq"), True, COLUMN_KEYS),
    "arrow": Format("arrow", (".arrow", ".feather", ".ipc"), False, COLUMN_KEYS),
    "fasta": Format("fasta", (".fasta", ".fa", ".faa", ".fna", ".ffn"), False),
    "notebook": Format("notebook", (".ipynb",), False),
    "tar": Format("archives", (".tar",), False, (*_CSV_KEYS, "separator")),
    "zip": Format("archives", (".zip",), False, (*_CSV_KEYS, "separator")),
}
ARCHIVES = ("tar", "zip")
SEPARATED = f"{__name__}.separated"  # It reads `text` in a corpus that has a `separator`.
COMPRESSIONS = {".gz": "gzip", ".zst": "zstd", ".zstd": "zstd", ".bz2": "bz2", ".xz": "xz"}
READER_MODULES = sorted({SEPARATED, *(kind.module for kind in FORMATS.values())})
_BY_SUFFIX = {suffix: name for name, kind in FORMATS.items() for suffix in kind.suffixes}
_PACKED_TARS = {".tgz": "gzip", ".tzst": "zstd", ".tbz2": "bz2", ".txz": "xz"}


def split_name(path: str) -> FileName:
    """`a/En.JSONL.gz` has the stem `En`, the suffix `.jsonl` and the compression `gzip`."""
    stem, suffix = _split(path[path.rfind("/") + 1 :])
    if compression := COMPRESSIONS.get(suffix):
        stem, suffix = _split(stem)
    elif compression := _PACKED_TARS.get(suffix):
        suffix = ".tar"
    return FileName(stem, suffix, compression)


def format_of(suffix: str) -> str:
    return _BY_SUFFIX.get(suffix, "text")


def _split(name: str) -> tuple[str, str]:
    dot = name.rfind(".")
    return (name[:dot], name[dot:].lower()) if dot > 0 else (name, "")
