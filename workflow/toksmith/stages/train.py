"""Learn the vocabulary of one entry of `tokenizers`, at all its sizes."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from toksmith.errors import ToksmithError
from toksmith.recipe.portable import PortableRecipe
from toksmith.runtime.plan import JobId, Planner
from toksmith.runtime.runner import Runner
from toksmith.stages import combine, count, parallel, shard
from toksmith.store.artifacts import StoredFile
from toksmith.tokenizer.stored import StoredTokenizer, TokenizerOutput
from toksmith.training.backends import BACKENDS
from toksmith.training.counted import CountedWords, Words
from toksmith.training.counting import Split, count_words
from toksmith.training.models import MODELS, model_of
from toksmith.words.budget import WordRules

if TYPE_CHECKING:
    from toksmith.recipe.settings import Recipe


class Balance(msgspec.Struct, frozen=True):
    parallel: JobId
    path: str
    split: Split


class Combining(msgspec.Struct, frozen=True):
    jobs: list[JobId] = []
    here: combine.Job | None = None  # If it is too small to be worth a job of its own.


class Job(msgspec.Struct, frozen=True):
    recipe: PortableRecipe
    sizes: dict[str, int | None]  # By tokenizer.
    words: Combining
    spans: Combining
    shards: list[JobId]  # Only for a trainer that reads the text itself.
    base: JobId | None
    balance: Balance | None
    word_budget: int | None
    samples_spans: bool


class Learned(msgspec.Struct, frozen=True):
    vocabulary: StoredFile
    uses: StoredFile | None
    libraries: dict[str, str]


class Output(msgspec.Struct, frozen=True):
    tokenizers: dict[str, Learned]
    words: CountedWords | None  # As the tokenizers split them, if they were counted so.
    words_are_all: bool  # Of the whole dataset.


class Request(msgspec.Struct, frozen=True):
    recipe: PortableRecipe
    vocab_sizes: list[int | None]
    words: list[Words]
    spans: list[Words]
    shards: list[StoredFile]
    text_bytes: int  # Of those shards.
    base: StoredTokenizer | None
    balancing: dict[str, StoredFile]  # By corpus.
    balancing_split: Split | None


class DatasetJobs(NamedTuple):
    """What training can draw on."""

    sample: JobId
    shards: dict[JobId, int]  # Each with about the bytes that it writes.
    corpora: list[str]  # Those that planning knows.
    has_groups: bool


class Needs(NamedTuple):
    """What a recipe's trainer is fed."""

    on_counts: bool
    words: Split | None  # None if its base splits.
    rules: WordRules
    spans: Split | None
    span_rules: WordRules
    span_budget: int


def needs_of(recipe: "Recipe", settings: PortableRecipe) -> Needs:
    from toksmith.training.pipeline import counting_components

    def split(*, spans: bool) -> Split:
        custom = settings.steps.get("pre_tokenizer")
        return Split(**counting_components(recipe, spans=spans), custom=custom)

    budget, span_budget = recipe.most_word_bytes, model_of(recipe).span_budget(recipe)
    return Needs(
        BACKENDS[recipe.backend].trains_on_counts(recipe),
        None if recipe.base else split(spans=False),
        WordRules(
            recipe.min_word_count,
            budget,
            counts_characters=bool(recipe.base) or not recipe.byte_level,
        ),
        split(spans=True) if span_budget else None,
        WordRules(1, budget, counts_characters=False),
        span_budget or 0,
    )


def plan(
    planner: Planner,
    family: str,
    recipe: "Recipe",
    settings: PortableRecipe,
    sizes: dict[str, int | None],
    dataset: DatasetJobs,
    base: JobId | None,
    balancing: JobId | None,
) -> JobId:
    """It also plans the counting, which tokenizers with equal splits share."""
    needs, size = needs_of(recipe, settings), sum(dataset.shards.values())
    ranges = combine.ranges_for(size)
    splitting = count.Base(base, recipe.purpose) if base else None

    def counted(by: Split | None, rules: WordRules, cap: count.Cap | None = None) -> Combining:
        apart = bool(balancing) and dataset.has_groups
        counts = [
            count.plan(
                planner,
                count.Job(job, by, splitting, cap, apart, ranges, recipe.max_count_per_document),
                written,
            )
            for job, written in dataset.shards.items()
        ]
        jobs = [combine.Job(counts, (n, ranges), rules, bool(balancing)) for n in range(ranges)]
        if size < combine.OWN_JOB_BYTES:
            return Combining(here=jobs[0])
        return Combining([combine.plan(planner, job, dataset.sample.name, size) for job in jobs])

    cap = count.Cap(needs.span_budget, dataset.sample)
    job = Job(
        settings.for_training(),
        sizes,
        words=counted(needs.words, needs.rules) if needs.on_counts else Combining(),
        spans=counted(needs.spans, needs.span_rules, cap) if needs.spans else Combining(),
        shards=[] if needs.on_counts else list(dataset.shards),
        base=base,
        word_budget=recipe.most_word_bytes,
        samples_spans=size > needs.span_budget,
        balance=Balance(balancing, recipe.balance.path, needs.words)
        if balancing and recipe.balance and needs.words
        else None,
    )
    backend = BACKENDS[recipe.backend]
    shown = recipe.model_dump(mode="json", include={*job.recipe.settings, "dataset", "vocab_size"})
    return planner.add(
        family,
        job,
        backend.resources(recipe, size),
        settings={f"tokenizers.{family}": shown},
        imports=[*backend.modules, combine.__name__],
    )


def require_balancing_text(corpora: Iterable[str], languages: Iterable[str], path: str) -> None:
    if missing := set(corpora).difference(languages):
        raise ToksmithError(
            f"balance: {path} has no file for {min(missing)}; add one named {min(missing)}.txt."
        )


def run(job: Job, runner: Runner) -> Output:
    def tables(combining: Combining) -> list[Words]:
        outputs = [runner.output_of(name, combine.Output) for name in combining.jobs]
        if combining.here:
            outputs.append(combine.run(combining.here, runner))
        return [table for output in outputs for table in output.tables]

    words, spans = tables(job.words), tables(job.spans)
    base = runner.output_of(job.base, TokenizerOutput) if job.base else None
    shards = [one for name in job.shards for one in runner.output_of(name, shard.Output).shards]
    balancing = {}
    if job.balance:
        texts = runner.output_of(job.balance.parallel, parallel.Output).texts
        corpora = sorted({table.corpus for table in words})
        require_balancing_text(corpora, texts, job.balance.path)
        balancing = {corpus: texts[corpus].files[0] for corpus in corpora}
    request = partial(
        Request,
        recipe=job.recipe,
        words=words,
        spans=spans,
        shards=sorted((one.file for one in shards), key=lambda file: file.digest),
        text_bytes=sum(one.written for one in shards),
        base=base.tokenizer if base else None,
        balancing=balancing,
        balancing_split=job.balance.split if job.balance else None,
    )
    settings = job.recipe.settings  # `extend` and `shrink` leave `model` at BPE, and train once.
    model = MODELS[base.facts.model if base and settings["like"] else str(settings["model"])]
    groups = {name: {name: size} for name, size in job.sizes.items()}
    learned = {}
    for label, sizes in (
        {runner.file.id.name: job.sizes} if model.sizes_are_prefixes else groups
    ).items():
        wanted = sorted(sizes.values(), key=lambda size: size or 0)
        made = runner.artifact(label, request(vocab_sizes=wanted), build)
        for name, size in sizes.items():
            uses = made.files.get(f"{size}.uses.json")
            learned[name] = Learned(made.files[f"{size}.json"], uses, made.libraries)
    if settings["backend"] == "sentencepiece":  # It normalises and splits for itself.
        return Output(learned, None, False)
    counted = CountedWords(
        spans or words, job.word_budget if any(w.found.sizes for w in spans or words) else None
    )
    return Output(learned, counted, counted.threshold == 1 and not (spans and job.samples_spans))


def build(request: Request, folder: Path) -> None:
    """For each size N, it writes the vocabulary to N.json and its tokens' uses to N.uses.json."""
    from toksmith.arrays import read_texts
    from toksmith.training.blueprint import blueprint_of
    from toksmith.training.task import CountTable, Task
    from toksmith.training.train import learned_sizes, train, uses_by_token
    from toksmith.words import combining, counts

    blueprint = blueprint_of(request.recipe.recipe(), request.base)
    notes, budget = [], blueprint.recipe.most_word_bytes

    def tables(ranges: list[Words], what: str) -> list[CountTable]:
        counted = CountedWords(ranges, budget)
        if counted.threshold > 1:
            size = sum(one.found.size for one in ranges)
            notes.append(
                f"`word_budget` kept {counted.kept_bytes / size:.1%} of {size / 1e6:,.1f} MB of "
                f"distinct {what}; those that occur under {counted.threshold:,} times were sampled"
            )
        return counted.tables()

    units = [one.files["units.npy"].checked() for one in request.words if "units.npy" in one.files]
    task = Task(
        blueprint.recipe,
        learned_sizes(blueprint, request.vocab_sizes),
        word_tables=tables(request.words, "words"),
        span_tables=tables(request.spans, "spans"),
        characters=combining.read_units(units) if units else None,
        texts=lambda: read_texts(file.checked() for file in request.shards),
        text_bytes=request.text_bytes,
        base=blueprint.base,
    )
    for corpus, file in request.balancing.items():
        assert request.balancing_split
        task.balancing[corpus] = counts.combine(
            count_words(request.balancing_split, read_texts([file.checked()]))
        )
    for size, vocabulary in zip(request.vocab_sizes, train(task, blueprint), strict=True):
        if uses := uses_by_token(task, blueprint, vocabulary):
            (folder / f"{size}.uses.json").write_bytes(msgspec.json.encode(uses))
        vocabulary.notes = [*vocabulary.notes, *notes]
        vocabulary.uses = None  # The export does not depend on them.
        (folder / f"{size}.json").write_bytes(msgspec.json.encode(vocabulary))
