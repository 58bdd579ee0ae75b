"""Put an encoding's ids in order, write them as shards, and place those in the results."""

import importlib
from pathlib import Path

import msgspec
from tabulate import tabulate

from toksmith import progress
from toksmith.errors import ToksmithError
from toksmith.export.ids.formats import FORMATS
from toksmith.export.ids.settings import Counts, FileSettings, IdSettings, Split, Tally
from toksmith.process import map_in_threads
from toksmith.resources import Resources, streaming, to_serialise
from toksmith.runtime.plan import JobId, Planner, file_safe
from toksmith.runtime.runner import Runner
from toksmith.stages import encode
from toksmith.store.artifacts import StoredFile
from toksmith.tokenizer.stored import StoredTokenizer, TokenizerOutput

_MOST_ROWS = 12


class Job(msgspec.Struct, frozen=True):
    encoding: str
    settings: IdSettings
    files: FileSettings
    tokenizer: JobId
    batches: list[JobId]


class Output(msgspec.Struct, frozen=True):
    summary: str


class Request(msgspec.Struct, frozen=True):
    split: Split
    settings: IdSettings
    files: FileSettings
    tokenizer: StoredTokenizer
    sources: list[encode.Ids]


def plan(planner: Planner, job: Job, size: int, tokens: int, settings: dict[str, object]) -> JobId:
    usual = streaming(size, 50)
    return planner.add(
        job.encoding,
        job,
        Resources(min(usual.threads, 4), to_serialise(tokens), usual.runtime),
        results=[f"encoded/{job.encoding}/manifest.json"],
        settings={f"encode.{job.encoding}": settings},
        imports=FORMATS.values(),
    )


def run(job: Job, runner: Runner) -> Output:
    found = [runner.output_of(name, encode.Output).sources for name in job.batches]
    sources = [ids for _, ids in sorted(pair for batch in found for pair in batch.items())]
    tokenizer = runner.output_of(job.tokenizer, TokenizerOutput).tokenizer
    tally, folder = _tally(sources), f"encoded/{job.encoding}"
    folders: dict[Split, str] = {"train": folder}
    if job.settings.validation:
        folders["validation"] = f"{folder}/validation"
    for split in folders.keys() - tally.keys():
        raise ToksmithError(
            f"No document is left for {split}. Change `validation`, or cut long files into "
            "documents with `separator` or `format: lines`."
        )
    artifacts = {  # Both splits are built before either replaces the earlier result.
        directory: runner.artifact(
            f"{job.encoding} {split}",
            Request(split, job.settings, job.files, tokenizer, sources),
            build,
        )
        for split, directory in folders.items()
    }
    for directory, artifact in artifacts.items():
        with runner.results.placing(directory) as staged:
            for file in artifact.files.values():
                staged.copy(file) if file.name.endswith(".json") else staged.share(file)
    if not job.settings.validation:
        prefix = f"{folder}/validation/"
        runner.results.remove_files(n for n in runner.results.written() if n.startswith(prefix))
    lines = [_summary(tally, runner.results.folder / folder)]
    shard_format = importlib.import_module(FORMATS[job.files.format])
    if hasattr(shard_format, "describe_reader"):
        id_size = artifacts[folder].result
        reader = shard_format.describe_reader(runner.results.folder / folder, id_size)
        lines.append(f"Read with:  {reader}")
    return Output("\n".join(lines))


def build(request: Request, folder: Path) -> int:
    """Write the shards of one split, and return the bytes of an id."""
    import numpy as np

    from toksmith.export.ids.formats.target import Target
    from toksmith.export.ids.runs import StoredRun, in_order, merged
    from toksmith.export.ids.shards import get_stream_limit, write_manifest, write_shards
    from toksmith.kernels.ragged import id_type

    tokenizer, tally = request.tokenizer.load(), _tally(request.sources)
    corpora = sorted({corpus for source in request.sources for corpus in source.runs.corpora})
    numbers = {corpus: number for number, corpus in enumerate(corpora)}
    sources = [source for source in request.sources if request.split in source.runs.tally]
    map_in_threads(StoredFile.checked, [f for s in sources for f in (s.ids, s.documents)])
    dtype = id_type(tokenizer.vocab_size)
    by_corpus: dict[str | None, list[StoredRun]] = {}
    for source in sources:
        theirs = np.array([numbers[corpus] for corpus in source.runs.corpora], np.int16)
        for one in (one for one in source.runs.runs if one.split == request.split):
            stored = StoredRun(source.ids.location.parent, one, theirs, dtype)
            by_corpus.setdefault(one.corpus, []).append(stored)
    progress.start(sum(counts.tokens for counts in tally[request.split].values()), "tokens")
    shuffled, written = request.settings.shuffle_seed is not None, []
    if get_stream_limit(request.files.format) and not shuffled:  # No corpus gets a short shard.
        by_corpus = {None: [run for _, runs in sorted(by_corpus.items()) for run in runs]}
    for corpus, runs in sorted(by_corpus.items()):
        target = Target(folder, file_safe(corpus or request.split), request.files, dtype, corpora)
        batches = merged(runs) if shuffled else in_order(runs)
        token_count = sum(stored.run.tokens for stored in runs)
        written += write_shards(
            batches, target, corpus, token_count=token_count, in_memory=shuffled
        )
    write_manifest(folder / "manifest.json", written, tokenizer.identity, request.settings, tally)
    return dtype.itemsize


def _tally(sources: list[encode.Ids]) -> Tally:
    tally: Tally = {}
    for source in sources:
        for split, corpora in source.runs.tally.items():
            for corpus, counts in corpora.items():
                tally.setdefault(split, {}).setdefault(corpus, Counts()).add(counts)
    return {split: dict(sorted(corpora.items())) for split, corpora in sorted(tally.items())}


def _summary(tally: Tally, folder: Path) -> str:
    rows, lossy = [], 0
    for split, corpora in tally.items():
        whole = Counts()
        for counts in corpora.values():
            whole.add(counts)
        lossy += whole.lossy_documents
        if len(corpora) * len(tally) > _MOST_ROWS:
            corpora = {f"{len(corpora):,} corpora (see manifest.json)": whole}
        rows += [
            (split, repr(n)[1:-1], f"{c.documents:,}", f"{c.tokens:,}") for n, c in corpora.items()
        ]
    header, align = ("split", "corpus", "documents", "tokens"), ("left", "left", "right", "right")
    lines = [
        f"Encoded:    {folder}",
        tabulate(rows, header, "plain", disable_numparse=True, colalign=align),
    ]
    if lossy:
        lines.append(f"Note: the ids of {lossy:,} of these documents do not decode to their text.")
    return "\n".join(lines)
