import contextlib
import gzip
import json
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlparse

import pytest
from pyarrow.fs import S3FileSystem

from support.project import simple
from support.reading import jsonl, parquet, zipped
from support.texts import sentences
from support.tools import consumers, free_port


@pytest.fixture
def s3(project, monkeypatch):
    """A client of a MinIO server on loopback, with the bucket `corpus`."""
    port = free_port()
    settings = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
    }
    credentials = (
        "AWS_ACCESS_KEY_ID",
        "AWS_SECRET_ACCESS_KEY",
        "MINIO_ROOT_USER",
        "MINIO_ROOT_PASSWORD",
    )
    for name, value in (settings | dict.fromkeys(credentials, "test-only")).items():
        monkeypatch.setenv(name, value)
    command = [consumers() / "minio", "server", "--quiet", f"--address=127.0.0.1:{port}"]
    command += ["--certs-dir", project.folder / "certs", project.folder / "minio"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        try:
            client = S3FileSystem(
                endpoint_override=settings["AWS_ENDPOINT_URL"], allow_bucket_creation=True
            )
            deadline = time.monotonic() + 60
            while not (project.folder / "minio/corpus").exists():
                assert server.poll() is None and time.monotonic() < deadline
                time.sleep(0.2)
                with contextlib.suppress(OSError):
                    client.create_dir("corpus")
            yield client
        finally:
            server.kill()


def test_a_corpus_on_a_local_s3_server(project, s3):
    def upload(name, content):
        with s3.open_output_stream(f"corpus/{name}", compression=None) as stream:
            stream.write(content)

    documents = sentences(600)
    upload("web/a.jsonl.gz", gzip.compress(jsonl(documents[:200]).encode()))
    upload("web/deep/b.parquet", parquet([{"text": text} for text in documents[200:400]]))
    upload("more/c.bin", "\0".join(documents[400:]).encode())
    upload("more/ignored.txt", b"no")
    config = simple(["s3://corpus/web", "s3://corpus/more/*.bin"]) | {"holdout": 0}
    project.snakemake(config)
    assert sorted(project.documents()) == sorted(documents)
    assert "Nothing to be done" in project.snakemake(config).output
    for content in ("changed", "updated"):
        upload("more/c.bin", content.encode())
        project.snakemake(config)
        assert sorted(project.documents()) == sorted([*documents[:400], content])
    assert "s3://corpus/none" in project.snakemake(simple("s3://corpus/none"), ok=False).output


class CloudStorage(BaseHTTPRequestHandler):
    """The calls of Google Cloud Storage's JSON API that reading needs, for the bucket `open`."""

    def do_GET(self):
        address, files = urlparse(self.path), self.server.files
        query = {name: values[0] for name, values in parse_qs(address.query).items()}
        name = unquote(address.path.partition("/b/open/o")[2].lstrip("/"))
        self.server.credentials |= "Authorization" in self.headers

        def described(name):
            when = "2020-01-01T00:00:00Z"
            return {
                "bucket": "open",
                "name": name,
                "size": len(files[name]),
                "generation": 1,
                "updated": when,
            }

        if name in files and query.get("alt") == "media":
            start = int(self.headers.get("Range", "bytes=0-")[6:].partition("-")[0])
            self.answer(200, files[name][start:])
        elif name in files:
            self.answer(200, json.dumps(described(name)).encode())
        elif address.path.endswith("/b/open/o"):
            found = [described(name) for name in files if name.startswith(query.get("prefix", ""))]
            self.answer(200, json.dumps({"items": found}).encode())
        else:
            self.answer(404, b"{}")

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def test_a_public_bucket_on_a_local_cloud_storage_server(project):
    documents = sentences(600)
    with ThreadingHTTPServer(("127.0.0.1", 0), CloudStorage) as server:
        server.credentials = False
        server.files = {
            "web/a.jsonl": jsonl(documents[:200]).encode(),
            "web/b.parquet": parquet([{"text": text} for text in documents[200:400]]),
            "web/c.zip": zipped({"c.jsonl": jsonl(documents[400:])}),
        }
        threading.Thread(target=server.serve_forever, daemon=True).start()
        env = {"CLOUD_STORAGE_EMULATOR_ENDPOINT": f"http://127.0.0.1:{server.server_port}"}
        project.snakemake(simple("gs://anonymous@open/web") | {"holdout": 0}, env=env)
        refused = project.snakemake(simple("gs://me:secret@open/web"), env=env, ok=False).output
        server.shutdown()
    assert sorted(project.documents()) == sorted(documents) and not server.credentials
    assert "holds credentials" in refused and "secret" not in refused
