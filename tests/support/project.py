"""A working folder, run by real Snakemake or, for speed, job by job in this process."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet
import yaml

from toksmith.config.loading import validate
from toksmith.process import limit_threads
from toksmith.runtime.execute import run_stage
from toksmith.runtime.runner import Runner
from toksmith.runtime.session import Session, due_jobs
from toksmith.stages.planning import plan

ROOT = Path(__file__).parents[2]


class Project:
    def __init__(self, folder):
        self.folder, self.results = folder, folder / "results"
        folder.mkdir(parents=True, exist_ok=True)

    def write(self, name, content):
        """A list is written as NUL-separated samples."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = "\0".join(content) if isinstance(content, list) else content
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def command(self, config, *options, root=ROOT, cores=2):
        if config is not None:
            self.write("my.yaml", yaml.safe_dump(config, sort_keys=False))
            options = (*options, "--configfile", "my.yaml")
        snakefile = str(root / "Snakefile")
        return [
            sys.executable,
            "-m",
            "snakemake",
            f"--cores={cores}",
            f"--snakefile={snakefile}",
            *options,
        ]

    def call(self, command, ok=True, env=None, **options):
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=os.environ | (env or {}),
            capture_output=True,
            text=True,
            **options,
        )
        done.output = done.stdout + done.stderr
        assert (done.returncode == 0) == ok, done.output
        return done

    def snakemake(self, config, *options, ok=True, env=None, **how):
        return self.call(self.command(config, *options, **how), ok, env)

    def toksmith(self, *arguments, **how):
        return self.call(
            [str(Path(sys.executable).with_name("toksmith")), *map(str, arguments)], **how
        )

    def run(self, config, until=None, threads=1):
        """Needs the `here` fixture. Returns what was built, as (stage, name)."""
        planner, built = plan(validate(config)), []
        session, ran = Session(planner.plan, planner.files), set()
        due = due_jobs(planner.plan)
        limit_threads(threads)
        succeeded = False
        try:
            for job in planner.plan.jobs:
                if (job.id in due or ran & set(job.needs)) and (not until or job.id.stage in until):
                    runner = Runner(session.workspace.job_file(job.id))
                    run_stage(runner, session.workspace.record_file(job.id))
                    built += [(job.id.stage, one.label) for one in runner.lookups if one.built]
                    ran.add(job.id)
            succeeded = True
        finally:
            limit_threads(None)
            session.close(succeeded=succeeded)
        return built

    def snapshot(self):
        """Every file of ours, with its bytes and its time."""
        paths = [*self.results.rglob("*"), *self.folder.glob(".toksmith/**/*")]
        return {p: (p.read_bytes(), p.stat().st_mtime_ns) for p in paths if p.is_file()}

    def rows(self):
        return json.loads((self.results / "run.json").read_text())["jobs"]

    def built(self):
        return [(row["stage"], row["name"]) for row in self.rows() if row["status"] == "built"]

    def stages_built(self):
        return {stage for stage, _ in self.built()}

    def tokenizer(self, name):
        return self.results / "tokenizers" / name

    def tokenizer_files(self):
        folder = self.results / "tokenizers"
        return {str(path.relative_to(folder)): path.read_bytes() for path in folder.glob("*/*")}

    def documents(self, folder="datasets/all"):
        paths = sorted((self.results / folder).glob("*.arrow"))
        return [
            text for path in paths for text in pa.ipc.open_file(path).read_all()["text"].to_pylist()
        ]

    def metrics(self):
        rows = pyarrow.parquet.read_table(self.results / "metrics.parquet").to_pylist()
        return {(row["tokenizer"], row["text"], row["metric"]): row for row in rows}

    def table(self, name):
        with open(self.results / name, newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))


TO_SHARDS = ("discover", "sample", "shard", "dataset", "holdout")
TO_EXPORT = (*TO_SHARDS, "fetch", "parallel", "count", "combine", "train", "export", "model")


def simple(corpus="data", **tokenizer):
    return {"corpora": {"main": corpus}, "tokenizers": {"t": {"vocab_size": 300, **tokenizer}}}
