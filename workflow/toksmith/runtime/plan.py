"""The plan: every job that a config calls for, with what it needs and what it asks for."""

import re
from collections.abc import Iterable, Mapping

import msgspec

from toksmith.resources import Resources
from toksmith.store.code import Code, CodeVersion, code_of
from toksmith.store.digests import digest_json


class JobId(str):
    """A stage and a name, as in `train/code`. A job that holds another's id needs its output."""

    __slots__ = ()

    @property
    def stage(self) -> str:
        return self.partition("/")[0]

    @property
    def name(self) -> str:
        return self.partition("/")[2]

    @property
    def in_words(self) -> str:
        """As messages name the job."""
        return self.stage if self.name == "all" else f"{self.stage} {self.name}"


class PlannedJob(msgspec.Struct, frozen=True):
    id: JobId
    digest: str  # Of its settings, its code, and the digests of the jobs that it needs.
    needs: list[JobId]
    resources: Resources
    size: int  # About how many bytes it works through, for the display.
    results: list[str]  # The files that it always places in the results folder.


class JobFile(msgspec.Struct, frozen=True):
    """All that a job's process is told. Its rule has this file as its first input."""

    id: JobId
    digest: str
    needs: dict[str, str]  # Job -> the digest that its record must have.
    code: Code
    store: str
    results: str
    settings: dict[str, object]  # Those that it depends on, in the config's words, for `why`.
    job: object  # The stage's own `Job`.
    planned_at: int = 0  # It makes the text new whenever the job is due, so Snakemake runs it.


class Plan(msgspec.Struct, frozen=True):
    """Every job comes after those that it needs."""

    store: str
    results: str
    jobs: list[PlannedJob]


class Planner:
    """Collects the jobs. It reads our own code and writes nothing."""

    def __init__(self, store: str, results: str) -> None:
        self._store, self._results = store, results
        self.jobs: dict[JobId, PlannedJob] = {}
        self.files: dict[JobId, JobFile] = {}
        self._versions: dict[tuple[str, ...], CodeVersion] = {}

    @property
    def plan(self) -> Plan:
        return Plan(self._store, self._results, list(self.jobs.values()))

    def add(
        self,
        name: str,
        job: msgspec.Struct,
        resources: Resources = Resources(),  # noqa: B008 (It is immutable.)
        *,
        size: int = 0,
        results: Iterable[str] = (),
        settings: Mapping[str, object] = {},
        imports: Iterable[str] = (),
    ) -> JobId:
        """The job's class tells its stage. `imports` are modules that the stage picks by name."""
        modules = (type(job).__module__, *imports)
        job_id, code = JobId(f"{modules[0].rpartition('.')[2]}/{name}"), code_of(*modules)
        if modules not in self._versions:
            self._versions[modules] = code.version()
        needed: list[JobId] = []

        def note(other: JobId) -> str:
            needed.append(other)
            return str(other)

        plain = msgspec.to_builtins(job, enc_hook=note)
        needs = {str(other): self.jobs[other].digest for other in needed}
        flat = _flattened(settings)
        digest = digest_json([job, needs, self._versions[modules], self._store, flat])
        self.jobs[job_id] = PlannedJob(
            job_id, digest, list(dict.fromkeys(needed)), resources, size, list(results)
        )
        self.files[job_id] = JobFile(
            job_id, digest, needs, code, self._store, self._results, flat, plain
        )
        return job_id


def file_safe(name: str) -> str:
    """A name from the config or the corpus, fit for a file name and different from any other's."""
    plain = re.sub(r"^\W|[^\w.+-]", "_", name, flags=re.ASCII)[:80]
    return plain if plain == name else f"{plain}-{digest_json(name)[:8]}"


def _flattened(settings: Mapping[str, object], prefix: str = "") -> dict[str, object]:
    """{"a": {"b": 1}} gives {"a.b": 1}."""
    flat: dict[str, object] = {}
    for key, value in settings.items():
        if isinstance(value, dict):
            flat |= _flattened(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat
