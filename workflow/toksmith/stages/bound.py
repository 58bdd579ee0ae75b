"""Find how far one tokenizer is above the fewest tokens that its size and its split allow."""

from pathlib import Path

import msgspec

from toksmith.resources import Resources, to_load
from toksmith.runtime.plan import JobId, Planner
from toksmith.runtime.runner import Runner
from toksmith.stages import train
from toksmith.tokenizer.stored import StoredTokenizer, TokenizerOutput
from toksmith.training.counted import CountedWords
from toksmith.training.models.unigram import LONGEST_PIECE
from toksmith.words.budget import LATTICE_WORD_BYTES

_A_WORD_BYTE = 135  # Bytes of memory.


class Job(msgspec.Struct, frozen=True):
    trained: JobId
    tokenizers: dict[str, JobId]


class Output(msgspec.Struct, frozen=True):
    above_bound: dict[str, float]
    notes: list[str]


class TokensRequest(msgspec.Struct, frozen=True):
    tokenizer: StoredTokenizer
    words: CountedWords


class Tokens(msgspec.Struct, frozen=True):
    total: int  # Of the training words.
    learned: int  # In the vocabulary, of two bytes or more.
    longest: int


class Request(msgspec.Struct, frozen=True):
    """Tokenizers of one size, split and dataset share it."""

    words: CountedWords
    learned: int
    longest: int


def plan(planner: Planner, family: str, job: Job, tokens: int) -> JobId:
    resources = Resources(
        threads=16,
        mem_mb=to_load(tokens),
        runtime=30 * len(job.tokenizers),
        a_word_byte=_A_WORD_BYTE,
        word_bytes=LATTICE_WORD_BYTES,
        gives_up_past=LATTICE_WORD_BYTES,
    )
    return planner.add(family, job, resources)


def run(job: Job, runner: Runner) -> Output:
    words, above, notes = runner.output_of(job.trained, train.Output).words, {}, []
    for name, exported in job.tokenizers.items():
        tokenizer = runner.output_of(exported, TokenizerOutput).tokenizer
        tokens = None
        if words:
            tokens = runner.artifact(
                f"{name} tokens", TokensRequest(tokenizer, words), count
            ).result
        if not words or not tokens:
            notes.append(
                f"No bound for {name}: it needs bytes or byte fallback, and a native split."
            )
            continue
        request = Request(words, tokens.learned, max(tokens.longest, LONGEST_PIECE))
        if bound := runner.artifact(name, request, build).result:
            above[name] = tokens.total / bound - 1
        else:
            notes.append(f"No bound for {name}: its words are too many. Lower its `word_budget`.")
    return Output(above, notes)


def count(request: TokensRequest, _folder: Path) -> Tokens | None:
    import numpy as np

    from toksmith.evaluation.subject import Subject
    from toksmith.kernels.ragged import Ragged
    from toksmith.words.byte_alphabet import BYTE_PIECES
    from toksmith.words.components import is_byte_level

    tokenizer = request.tokenizer.load()
    if not (native := tokenizer.bulk.native):
        return None
    spec = request.tokenizer.spec()
    if not (is_byte_level(spec) or spec["model"].get("byte_fallback")):
        return None
    lengths = Subject(tokenizer, Ragged.from_ids([])).in_words.lengths
    lengths[[token["id"] for token in spec["added_tokens"]]] = 0
    if spec["model"].get("byte_fallback"):
        lengths[np.isin(tokenizer.engine.tokens, BYTE_PIECES)] = 1
    tables = (one.read().table for one in request.words.tables())
    total = sum(int(native.encode_words(words).lengths @ counts) for words, counts in tables)
    return Tokens(total, int(np.count_nonzero(lengths > 1)), int(lengths.max()))


def build(request: Request, _folder: Path) -> int | None:
    from toksmith.evaluation.bound import fewest_possible
    from toksmith.words.counts import concatenate

    if request.words.kept_bytes > 2 * LATTICE_WORD_BYTES:  # Too many to be worth reading.
        return None
    table = concatenate([one.read() for one in request.words.tables()]).table
    return fewest_possible(table, request.learned, request.longest)
