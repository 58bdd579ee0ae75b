import csv
import json
import os
import random
from unittest.mock import Mock

import pyarrow as pa
import pyarrow.parquet
import pytest

from support.reading import COMPRESS, jsonl, read, sources, table
from support.texts import sentences
from toksmith.corpus.listing import layout
from toksmith.corpus.readers import records
from toksmith.corpus.readers.documents import content_digest, documents
from toksmith.errors import ToksmithError

DOCUMENTS = ['a, "quoted"; one', "two\r\nlines\n", " é 世界\ttab", "=1+1", "NA"]
LINES = ["CCO", "c1ccccc1Cl", "[Na+].[Cl-]"]


ROWS = [["id", "Text"], *enumerate(DOCUMENTS)]
FILES = {
    "a.bin": "\0".join(DOCUMENTS) + "\0\0",
    "a.JSONL": jsonl(DOCUMENTS),
    "crlf.jsonl": "\r\n \r\n" + jsonl(DOCUMENTS, "\r\n\r\n").rstrip(),
    "nulls.jsonl": jsonl([None, *DOCUMENTS, ""]),
    "strings.jsonl": "\n".join(map(json.dumps, DOCUMENTS)),
    "a.json": json.dumps([{"text": text} for text in DOCUMENTS], indent=1),
    "strings.json": json.dumps(DOCUMENTS),
    "lines.json": jsonl(DOCUMENTS),
    "a.csv": table(ROWS),
    "one.csv": table(
        [row[1:] for row in ROWS], lineterminator="\n", quoting=csv.QUOTE_ALL
    ).rstrip(),
    "excel.csv": "My corpus, 2027;\r\n;\r\n"
    + table([*ROWS[:3], [], ["", ""], *ROWS[3:]], delimiter=";"),
    "a.tsv": table(ROWS, delimiter="\t"),
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("suffix", COMPRESS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_text_format_gives_the_same_documents(project, name, suffix, encoding):
    path = project.write(name + suffix, COMPRESS[suffix](FILES[name].encode(encoding)))
    assert read(path, encoding="utf-16" if encoding == "utf-16" else "utf-8") == DOCUMENTS


@pytest.mark.parametrize(
    ("name", "content", "keys"),
    [
        ("a.txt", "\n".join(LINES), {"format": "lines"}),
        ("a.txt", "\ufeff" + "\r\n \r\n".join(LINES) + "\r\n", {"format": "lines"}),
        ("a.smi", "\r".join(LINES), {}),
        (
            "a.smi",
            "Screen 7\nSMILES Name\n# note\n" + "".join(f"{line}\tmol 1\n" for line in LINES),
            {},
        ),
        ("a.smi", '"smiles";"id"\r\n' + "".join(f'"{line}";1\r\n' for line in LINES), {}),
        (
            "a.dat",
            "".join(json.dumps({"m": {"s": line}, "n": "x"}) + "\n" for line in LINES),
            {"format": "jsonl", "field": "m.s"},
        ),
    ],
)
def test_line_formats(project, name, content, keys):
    assert read(project.write(name, content), **keys) == LINES


@pytest.mark.parametrize("cells", [["\ufeffa", "\ufeffb"], ['\ufeff"a', "b", 'c"']])
def test_a_first_cell_that_starts_with_a_byte_order_mark_is_text_like_any_other(project, cells):
    content = "text,id\n" + "".join(f"{cell},1\n" for cell in cells)
    assert read(project.write("a.csv", content)) == cells


@pytest.mark.parametrize("delimiter", ",\t")
def test_each_column_is_as_pythons_csv_wrote_it(project, delimiter):
    chance = random.Random(0)
    marks = ['"', '""', delimiter, "\r", "\n", "\r\n", "é", "x" * 61]
    rows = [
        ["".join(chance.choices(marks, k=chance.randrange(6))) for _ in "abc"] for _ in range(2000)
    ]
    path = project.write("a.csv", table([list("abc"), *rows], delimiter=delimiter))
    for name, cells in zip("abc", zip(*rows, strict=True), strict=True):
        found = read(path, field=name, delimiter=delimiter, quoting=True)
        assert found == [cell for cell in cells if cell.strip()]


@pytest.mark.parametrize("delimiter", ",;")
def test_space_after_each_delimiter_is_not_text(project, delimiter):
    rows = [["id", "text", "note"], ["1", '" a, ""b"";"', "x"], ["2", "plain", '"y, z"']]
    path = project.write("a.csv", "".join(f"{delimiter} ".join(row) + "\n" for row in rows))
    assert read(path) == [' a, "b";', "plain"]
    unquoted = project.write("b.csv", f"id{delimiter} text\n1{delimiter} a\n")
    assert read(unquoted, delimiter=delimiter) == [" a"]


def test_columnar_formats_and_a_folder_saved_by_datasets(project):
    nested = pa.table({"id": range(6), "meta": [{"body": text} for text in [*DOCUMENTS, None]]})
    pyarrow.parquet.write_table(nested, project.folder / "a.parquet", row_group_size=2)
    flat = pa.table({"words": pa.array(DOCUMENTS).dictionary_encode()})
    with pa.ipc.new_file(project.folder / "a.feather", flat.schema) as file:
        file.write(flat)
    project.write("saved/state.json", '{"_split": "train"}')
    with pa.ipc.new_stream(project.folder / "saved/data-0.arrow", flat.schema) as file:
        file.write(flat)
    assert read(project.folder / "a.parquet", field="meta.body") == DOCUMENTS
    assert read(project.folder / "a.feather") == read(project.folder / "saved") == DOCUMENTS


def test_a_list_of_paths_with_a_limit(project):
    for number, text in enumerate(DOCUMENTS):
        project.write(f"src/{number} {{x}}.json", text)
    listing = project.write(
        "list.txt", "\ufeff" + "".join(f"src/{n} {{x}}.json\r\n\r\n" for n in range(6))
    )
    assert read(listing, format="list", limit=3) == DOCUMENTS[:3]
    with pytest.raises(ToksmithError, match="line 11: src/5"):
        read(listing, format="list")


@pytest.mark.parametrize(
    ("name", "content", "message", "kept"),
    [
        (
            "a.jsonl",
            b'{"text": "a"}\n{"text": \n{"text": "b"}',
            r"line 2, byte offset 14\): not a JSON",
            2,
        ),
        ("a.jsonl", b'{"text": "a"}\n{"other": "b"}\n', r"line 2.*no text in `text`", 1),
        ("a.jsonl", b'{"text": "a"}\n{"text": 5}\n', r"line 2.*no text in `text`", 1),
        ("a.jsonl", b'{"text": "a"}\n{"text": "\\ud800"}\n', r"line 2.*surrogate", 1),
        ("a.jsonl", b'{"text": "a"}\n{"text": "\xff"}\n', r"line 2.*not UTF-8.*encoding", 1),
        ("a.json", b'[{"text": "a"}, {"text": "b', r"record 2\): truncated", 1),
        ("a.json", b'["a", "\xff", "b"]', r"record 2\): a byte that is not UTF-8", 2),
        ("a.bin", b"ab\0c\xffd\0e", r"byte offset 4\): not UTF-8", 2),
        ("a.csv", b"id,text\n1,a\n2,b,c\n3,d\n", r"line 3.*number of fields", 2),
        ("a.tsv", b'id\ttext\n1\ta\n2\t"Hi," he said\n', r"line 3.*stray quote.*quoting", 1),
        ("a.csv", b'id,text\n1,a\n2,"open\n3,d\n', r"line 3.*stray quote", 1),
        ("a.txt", b"caf\xe9", r"line 1, byte offset 3\): not UTF-8", 1),
        ("a.parquet", b"PAR1 cut short", "truncated or not parquet", 0),
        *(
            (f"a.jsonl{s}", COMPRESS[s](jsonl(LINES).encode())[:-9], "truncated", 0)
            for s in list(COMPRESS)[1:]
        ),
    ],
)
def test_bad_input_stops_with_its_place_or_is_skipped_and_counted(
    project, name, content, message, kept
):
    path = project.write(name, content)
    with pytest.raises(ToksmithError, match=message) as raised:
        read(path)
    assert name in str(raised.value) and "on_error: skip" in str(raised.value)
    (source,) = sources(path, on_error="skip")
    assert sum(len(found.texts) for found in documents([source])) == kept
    assert [
        tally.records
        for (_, why), tally in source.findings.skipped.items()
        if why != "header or comment"
    ] == [1]


@pytest.mark.parametrize(
    ("name", "content", "keys", "message"),
    [
        ("a.jsonl", '{"q": "a", "answer": "b"}', {}, "one of: q 'a', answer 'b'"),
        (
            "a.csv",
            "q,answer\na,b\n",
            {"field": "text"},
            "no single column `text`.*q 'a', answer 'b'",
        ),
        ("a.csv", "first line\nsecond line\n", {}, "format: lines"),
        ("a.csv", "id,text\n1,a\n".encode("utf-16"), {}, "encoding: utf-16"),
        ("a.jsonl", '[\n{"text": "a"}\n]', {}, "format: json"),
        ("a.csv", "id,kind,value\n1,prose,a\n2,code,b\n", {}, "is its header id, kind, value or"),
        ("a.smi", "1 aspirin\n2 water\n", {"field": "x"}, "no single column `x`"),
        ("a.smi", "7 C CCO\n8 N CCN\n", {}, "no obvious text column.* 3 'CCO', 2 'C'"),
        ("a.dat", b"a\0b", {}, "not plain text"),
    ],
)
def test_ambiguous_input_names_the_cause(project, name, content, keys, message):
    with pytest.raises(ToksmithError, match=message):
        read(project.write(name, content), **keys)


@pytest.mark.parametrize("name", ["a.bin", "a.jsonl", "a.csv"])
def test_a_record_past_the_limit_is_refused(project, monkeypatch, name):
    monkeypatch.setattr(records, "MAX_RECORD", 1 << 20)
    with pytest.raises(ToksmithError, match="over the limit"):
        read(project.write(name, "text\n" * name.endswith("csv") + "a" * 10_000_000))


def test_an_array_that_is_too_long_for_a_record_is_named_as_an_array(project, monkeypatch):
    monkeypatch.setattr(records, "MAX_RECORD", 1 << 20)
    with pytest.raises(ToksmithError, match="starts a JSON array"):
        read(project.write("a.jsonl", json.dumps(["a" * 10_000_000])))


@pytest.mark.parametrize(("name", "written"), [("a.jsonl.gz", jsonl), ("a.json.gz", json.dumps)])
def test_compressed_json_is_opened_once(project, monkeypatch, name, written):
    texts = sentences(100)
    (source,) = sources(project.write(name, COMPRESS[".gz"](written(texts).encode())))
    monkeypatch.setattr(source, "open", opening := Mock(wraps=source.open))
    assert [found.texts.to_pylist() for found in documents([source])] == [texts]
    assert opening.call_count == 1


@pytest.mark.parametrize("kind", ["bin", "lines", "jsonl", "parquet", "text"])
def test_a_large_file_spans_shards_and_reads_as_if_whole(project, monkeypatch, kind):
    lines, path = sentences(9000, script="hindi"), project.folder / "big"
    if kind == "parquet":
        pyarrow.parquet.write_table(
            pa.table({"text": lines}), path, row_group_size=700, compression="none"
        )
    else:
        project.write(
            "big",
            "\ufeff"
            + {"bin": "\0".join(lines), "jsonl": jsonl(lines)}.get(kind, "\r\n".join(lines)),
        )
    whole = read(path, format=kind)
    monkeypatch.setattr(layout, "SHARD_BYTES", 1 << 18)
    monkeypatch.setattr(layout, "_OWN_SHARD_BYTES", 1 << 10)
    assert read(path, format=kind) == whole
    before = list(map(content_digest, sources(path, format=kind)))
    assert len(set(before)) > 5
    if kind != "parquet":
        path.write_bytes(path.read_bytes()[:-2] + b"  ")
        assert list(map(content_digest, sources(path, format=kind)))[:-2] == before[:-2]


@pytest.mark.parametrize(
    "document",
    ["a line of text\n" * 1_200_000, "世界" * 200_000, "ACGT" * 5_000_000],
    ids=["lines", "han", "dna"],
)
def test_a_long_document_is_cut_alike_in_every_format_and_loses_nothing(project, document):
    pieces = read(project.write("a.txt", document))
    assert "".join(pieces) == document and max(map(len, pieces)) <= 1 << 15
    assert "\n" not in document or all(piece.endswith("\n") for piece in pieces)
    for name, content in (("a.jsonl", jsonl([document])), ("a.csv", table([["text"], [document]]))):
        assert read(project.write(name, content)) == pieces


def test_a_file_that_changes_during_the_run_is_refused(project):
    path = project.write("a.bin", DOCUMENTS)
    planned, before = sources(path), path.stat()
    path.write_bytes(path.read_bytes().replace(b"one", b"two"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns + 1))
    with pytest.raises(ToksmithError, match="changed during the run"):
        list(documents(planned))
