"""The Hub's client, against a local server that answers as the Hub does."""

import hashlib
import json
import re
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml

from support.project import Project, simple
from support.texts import sentences
from support.tools import RELEASES, extract_release

FIRST_COMMIT, SECOND_COMMIT = "a" * 40, "b" * 40
OFFLINE = {"HF_HUB_OFFLINE": "1"}
DOWNLOAD = """
import pathlib, sys, toksmith, toksmith.tokenizer.hub as hub
for name in sys.argv[1:]:
    try:
        print(hub.download(name, pathlib.Path()), toksmith.load(".").vocab_size)
    except toksmith.ToksmithError as error:
        print(error)
"""


class Hub(BaseHTTPRequestHandler):
    """It serves org/model from the server's `commits`, with `main` as the head."""

    def do_HEAD(self):
        request = re.match(r"(?:/api/models)?/(org/\w+)/(resolve|tree)/(\w+)/?([^?]*)", self.path)
        name, endpoint, revision, file_name = request.groups() if request else [""] * 4
        commit = self.server.main if revision == "main" else revision
        if name == "org/gated":
            return self.send_headers(403, {"X-Error-Code": "GatedRepo"})
        if name != "org/model":
            return self.send_headers(404, {"X-Error-Code": "RepoNotFound"})
        if commit not in self.server.commits:
            return self.send_headers(404, {"X-Error-Code": "RevisionNotFound"})
        files, headers = self.server.commits[commit], {"X-Repo-Commit": commit}
        if endpoint == "tree":
            listing = [{"type": "file", "path": path, "size": 1, "oid": "0"} for path in files]
            return self.send_headers(200, {}, json.dumps(listing).encode())
        if file_name not in files:
            return self.send_headers(404, headers | {"X-Error-Code": "EntryNotFound"})
        etag = hashlib.sha1(files[file_name]).hexdigest()
        return self.send_headers(200, headers | {"ETag": etag}, files[file_name])

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def send_headers(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        return body

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(project, zoo, monkeypatch):
    def read_files(name, *file_names):
        return {file: (zoo.tokenizer(name) / file).read_bytes() for file in file_names}

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.main = FIRST_COMMIT
        server.commits = {
            FIRST_COMMIT: read_files("byte-bpe", "vocab.json", "merges.txt"),
            SECOND_COMMIT: read_files("chat", "tokenizer.json", "chat_template.jinja"),
        }
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HUB_CACHE", str(project.folder / "cache"))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield server
        server.shutdown()


def download(project, *names, **env):
    """Return the output line for each name. The user's cache of listings is the project's own."""
    env["NUMBA_CACHE_DIR"] = str(project.folder / "user-cache")
    return project.call([sys.executable, "-c", DOWNLOAD, *names], env=env).stdout.splitlines()


def test_each_refusal_has_its_cause_and_remedy(project, hub):
    gated, revision, absent = download(project, "org/gated", "org/model@nobranch", "org/none")
    assert "is gated" in gated and "HF_TOKEN" in gated
    assert "has no revision nobranch" in revision
    assert "no such repository" in absent


@pytest.mark.parametrize("removed_evidence", ["cache/*/.no_exist", "user-cache"])
def test_offline_download_works_where_absent_files_are_known(project, hub, removed_evidence):
    assert download(project, "org/model") == [f"{FIRST_COMMIT} 900"]
    shutil.rmtree(next(project.folder.glob(removed_evidence)))
    cached, other = download(project, f"org/model@{FIRST_COMMIT}", "org/other", **OFFLINE)
    assert cached == f"{FIRST_COMMIT} 900" and "Unset HF_HUB_OFFLINE" in other


def test_offline_cache_with_only_tokenizer_json_is_refused(project, hub):
    repository = "cache/models--org--model"
    project.write(f"{repository}/refs/main", SECOND_COMMIT)
    content = hub.commits[SECOND_COMMIT]["tokenizer.json"]
    project.write(f"{repository}/snapshots/{SECOND_COMMIT}/tokenizer.json", content)
    (error,) = download(project, "org/model", **OFFLINE)
    assert re.match("tokenizer_config.json of org/model .*Unset HF_HUB_OFFLINE", error)


@pytest.mark.slow
def test_hub_name_stays_at_its_first_commit(project, hub):
    project.write("data/a.bin", sentences(300))
    config = simple(extend="org/model", vocab_size=950)
    config["evaluation"] = {"references": {"base": "org/model"}}
    project.snakemake(config)
    files, hub.main = project.tokenizer_files(), SECOND_COMMIT
    project.write(
        "site/tokenizers-0.23.99.dist-info/METADATA", "Name: tokenizers\nVersion: 0.23.99"
    )
    project.snakemake(config, env={"PYTHONPATH": str(project.folder / "site")})
    assert "fetch" in project.stages_built()
    assert project.tokenizer_files()["t/tokenizer.json"] == files["t/tokenizer.json"]
    for directory in ("results", ".toksmith"):
        shutil.rmtree(project.folder / directory)
        project.snakemake(config)
        assert project.tokenizer_files() == files
    offline_project = Project(project.folder / "offline")
    shared = {"corpora": {"main": "../data"}, "store": "../.toksmith/store"}
    offline_project.snakemake(config | shared, env=OFFLINE | {"HF_HUB_CACHE": "empty"})
    assert offline_project.tokenizer_files() == files
    resolved = yaml.safe_load((project.results / "config.yaml").read_text())
    assert resolved["tokenizers"]["t"]["extend"] == f"org/model@{FIRST_COMMIT}"
    assert resolved["evaluation"]["references"] == {"base": f"org/model@{FIRST_COMMIT}"}


@pytest.mark.slow
@pytest.mark.parametrize("release", RELEASES)
def test_upgrade_keeps_the_commit_that_an_earlier_release_resolved(project, hub, release):
    project.write("data/a.bin", sentences(300))
    config = simple() | {"evaluation": {"references": {"base": "org/model"}}}
    project.snakemake(config, root=extract_release(RELEASES[release], project.folder / "old"))
    hub.main = SECOND_COMMIT
    project.snakemake(config)
    assert f"org/model@{FIRST_COMMIT}" in (project.results / "config.yaml").read_text()
