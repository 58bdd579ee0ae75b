"""Measure one tokenizer on all evaluation texts."""

from pathlib import Path

import msgspec

from toksmith import progress
from toksmith.corpus.sampling.mix import FIT_BYTES
from toksmith.evaluation.measurement import EvaluationText, OverlapText
from toksmith.evaluation.metrics import tally_modules
from toksmith.resources import MB, encoding
from toksmith.runtime.plan import JobId, Planner, file_safe
from toksmith.runtime.runner import Runner
from toksmith.stages import holdout, parallel, train
from toksmith.store.artifacts import StoredFile
from toksmith.store.digests import read_json, write_json
from toksmith.tokenizer.stored import StoredTokenizer, TokenizerOutput
from toksmith.training.counted import CountedWords

# The n-gram models take bytes for each byte that they are fitted on, for each token, and for each
# byte of distinct words: text that is more varied has more n-grams.
_A_FITTED_BYTE, _A_TOKEN, _A_WORD_BYTE = 12, 500, 9
_VARIED_WORD_BYTES = 40 * MB


class Texts(msgspec.Struct, frozen=True):
    """They are the same for every tokenizer."""

    holdout: JobId
    parallel: JobId | None
    languages: dict[str, str]  # Each language of the parallel set -> its name among the texts.
    smiles: list[str]  # The texts in which atoms are counted.


class Job(msgspec.Struct, frozen=True):
    name: str
    tokenizer: JobId
    trained: JobId | None
    texts: Texts


class Output(msgspec.Struct, frozen=True):
    name: str
    source: TokenizerOutput
    overlap_texts: dict[str, OverlapText]  # Every text, in the order of the measurement.
    measurement: StoredFile
    showcase: StoredFile


class Request(msgspec.Struct, frozen=True):
    tokenizer: StoredTokenizer
    uses: StoredFile | None
    old_ids: StoredFile | None
    words: CountedWords | None
    words_are_all: bool
    texts: list[EvaluationText]
    are_smiles: list[bool]
    fit: list[StoredFile]


def plan(planner: Planner, job: Job, size: int, tokens: int, tokenizers: int) -> JobId:
    """With several `tokenizers`, their jobs share the cores better than one job's threads do."""
    resources = encoding(size, tokens, 1)
    resources = resources._replace(
        threads=max(1, resources.threads // tokenizers**2),
        mem_mb=resources.mem_mb + (_A_FITTED_BYTE * min(size, FIT_BYTES) + _A_TOKEN * tokens) // MB,
        mb_a_thread=resources.mb_a_thread // 2,
        a_word_byte=_A_WORD_BYTE,
        word_bytes=size // 2,
        most_word_bytes=_VARIED_WORD_BYTES,
    )
    return planner.add(file_safe(job.name), job, resources, imports=tally_modules())


def run(job: Job, runner: Runner) -> Output:
    source = runner.output_of(job.tokenizer, TokenizerOutput)
    held = runner.output_of(job.texts.holdout, holdout.Output)
    texts = dict(held.texts)
    if job.texts.parallel:
        for language, text in runner.output_of(job.texts.parallel, parallel.Output).texts.items():
            texts[job.texts.languages[language]] = text
    are_smiles = [held.listed_as.get(name) in job.texts.smiles for name in texts]
    trained = (
        runner.output_of(job.trained, train.Output)
        if job.trained
        else train.Output({}, None, False)
    )
    request = Request(
        source.tokenizer,
        source.uses,
        source.old_ids,
        trained.words,
        trained.words_are_all,
        list(texts.values()),
        are_smiles,
        held.fit,
    )
    made = runner.artifact(job.name, request, build).files
    overlap_texts = {
        name: OverlapText(text.files, name in held.holdout_names, name in held.divided_names)
        for name, text in texts.items()
    }
    return Output(job.name, source, overlap_texts, made["measured.json"], made["showcase.json"])


def build(request: Request, folder: Path) -> None:
    from toksmith.evaluation.measure import Training, measure
    from toksmith.evaluation.samples import showcase
    from toksmith.evaluation.subject import Text

    progress.start(sum(text.profile.bytes for text in request.texts))
    tokenizer, uses = request.tokenizer.load(), None
    texts = [
        Text(
            [file.checked() for file in text.files],
            text.sizes.checked(),
            text.letters.checked() if text.letters else None,
            text.profile.spaced,
            is_smiles,
        )
        for text, is_smiles in zip(request.texts, request.are_smiles, strict=True)
    ]
    if request.uses:
        uses = msgspec.json.decode(request.uses.checked().read_bytes(), type=dict[str, int])
    old_ids = read_json(request.old_ids.checked(), list[int | None]) if request.old_ids else None
    fit = [file.checked() for file in request.fit]
    training = None
    if request.tokenizer.trained_here:
        tables = request.words.tables() if request.words else []
        training = Training(uses, tables, request.words_are_all, old_ids)
    measured = measure(tokenizer, texts, fit, training)
    write_json(folder / "measured.json", measured)
    listed = [number for ids in measured.health.listed.values() for number in ids]
    write_json(folder / "showcase.json", showcase(tokenizer, texts, listed))
