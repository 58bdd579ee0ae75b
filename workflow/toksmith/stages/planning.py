"""Turn a config into a plan. Planning reads the sizes and times of files, and changes nothing."""

import re
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from toksmith.config.config import Config
from toksmith.config.sources import (
    config_key,
    find_corpora,
    find_parallel,
    find_tokenizer,
)
from toksmith.corpus.listing.walk import OwnFiles
from toksmith.corpus.sampling.mix import mix_of
from toksmith.errors import ToksmithError, nearest
from toksmith.evaluation.measurement import Comparison
from toksmith.export.ids.settings import FileSettings, IdSettings
from toksmith.export.model.source import local_model_files
from toksmith.recipe.portable import portable, step_file
from toksmith.runtime.plan import JobId, Planner
from toksmith.runtime.upgrade import every_file_written
from toksmith.stages import (
    bound,
    check,
    dataset,
    discover,
    encode,
    evaluate,
    export,
    fetch,
    holdout,
    index,
    model,
    overlap,
    parallel,
    report,
    sample,
    shard,
    train,
)
from toksmith.store.digests import digest_json
from toksmith.tokenizer.locating import locate

_EVALUATED_BYTES = 30_000_000  # About what evaluation encodes of a corpus, with the fitted text.
_USUAL_TOKENS = 150_000  # For the memory of jobs whose tokenizer's size is not known yet.


def plan(config: Config) -> Planner:
    return _Planning(config).planner


class _Sample(NamedTuple):
    job: sample.Job
    read: dict[JobId, int]  # Each batch that it reads, with about how many bytes.
    shown: dict[str, object]


class _Planning:
    def __init__(self, config: Config) -> None:
        self.config, self.planner = config, Planner(config.store, config.results)
        self.own = OwnFiles(
            config.store, config.results, lambda: every_file_written(Path(config.results))
        )
        self.corpora, self.left_out = find_corpora(config, self.own)
        self.batches = discover.plan(self.planner, config, self.corpora)
        self.holdout = holdout.plan(self.planner, holdout.Job(list(self.batches)))
        self.samples: dict[str, _Sample] = {}
        self.dataset_batches: dict[str, list[overlap.DatasetBatch]] = {}
        self.balancing: dict[str, JobId] = {}  # By entry of `tokenizers`.
        self.datasets = {name: self._dataset(name) for name in config.mixes}
        self.tokenizers: dict[str, JobId] = {}  # Each with the job that has its files.
        self.trained: dict[str, JobId] = {}
        self.bounds: list[JobId] = []
        self.fetched: list[report.FetchedSource] = []
        self.sizes: dict[str, int | None] = {}
        for family in config.tokenizers:
            self.sizes |= config.sizes(family)
        for family in self._bases_first():
            with config_key(f"tokenizers.{family}"):
                self.tokenizers |= self._family(family)
        self.tokenizers = {name: self.tokenizers[name] for name in self.sizes}
        for name, source in config.evaluation.references.items():
            with config_key(f"evaluation.references.{name}"):
                self.tokenizers[name] = self._fetch(source)
            key_path = ["evaluation", "references", name]
            self.fetched.append(report.FetchedSource(key_path, self.tokenizers[name]))
        for name in config.encode:
            self._encoding(name)
        reported = self._report()
        if config.evaluation.require:
            check.plan(self.planner, check.Job(reported))

    def _dataset(self, name: str) -> train.DatasetJobs:
        settings = self.config.mixes[name].mix_settings
        corpora = {n: corpus for n, corpus in self.corpora.items() if not corpus.is_evaluation_text}
        entries = {n: corpus.entry for n, corpus in corpora.items()}
        grouped = [n for n, corpus in corpora.items() if corpus.options.makes_groups]
        # A name that is not known yet may be that of a group, which `sample` will find or refuse.
        unknown = {*settings.proportions, *settings.weights} - {*entries, *entries.values()}
        with config_key(f"datasets.{name}"):
            mix = mix_of(settings, entries | {key: key for key in unknown if grouped})
        known = [corpus for corpus in mix.corpora if corpus in corpora]
        taken = {*known, *(grouped if unknown else ())}
        read = {
            job: sum(size for corpus, size in sizes.items() if corpus in taken)
            for job, sizes in self.batches.items()
            if taken.intersection(sizes)
        }
        total = sum(read.values())
        written = mix.budget or sum(mix.shares.get(c, 1) * corpora[c].size for c in taken)
        # It needs every corpus: their fallback hold-outs apply here, and their groups take names.
        job = sample.Job(name, settings, sorted(taken), list(self.batches))
        shown = self.config.mixes[name].model_dump(mode="json")
        self.samples[name] = _Sample(job, read, shown)
        sampled, shards = sample.plan(self.planner, job, total, shown), {}
        for batch, size in read.items():
            job_id = shard.plan(self.planner, shard.Job(sampled, batch, mix.truncate_bytes), size)
            shards[job_id] = int(written * size / max(total, 1))
            self.dataset_batches.setdefault(name, []).append(
                overlap.DatasetBatch(batch, sampled, job_id)
            )
        dataset.plan(self.planner, dataset.Job(name, list(shards)))
        plain = [corpus for corpus in known if corpus not in grouped]
        return train.DatasetJobs(sampled, shards, plain, has_groups=len(plain) < len(taken))

    def _base_entry(self, family: str) -> str | None:
        """The entry that makes this one's base, if any does. A tokenizer on disk comes first."""
        base = self.config.tokenizers[family].base or ""
        entry = self.config.families.get(base, base if base in self.config.tokenizers else family)
        if entry == family or (Path(base).exists() and locate(Path(base))):
            return None
        if base not in self.sizes:
            names = ", ".join(self.config.sizes(entry))
            raise ToksmithError(
                f"Config error: tokenizers.{family}: {base} makes {names}; name one."
            )
        return entry

    def _bases_first(self) -> list[str]:
        needs = {name: filter(None, [self._base_entry(name)]) for name in self.config.tokenizers}
        try:
            return list(TopologicalSorter(needs).static_order())
        except CycleError as error:
            circle = " and ".join(error.args[1][1:])
            raise ToksmithError(
                f"Config error: tokenizers: {circle} start from each other."
            ) from None

    def _family(self, family: str) -> dict[str, JobId]:
        recipe, sizes = self.config.tokenizers[family], self.config.sizes(family)
        settings, data = portable(recipe), self.datasets[self.config.dataset_of(recipe)]
        base = balancing = None
        if recipe.base and self._base_entry(family):
            base = self.tokenizers[recipe.base]
        elif recipe.base:
            base = self._fetch(recipe.base)
            self.fetched.append(report.FetchedSource(["tokenizers", family, recipe.purpose], base))
        if recipe.balance:
            files = find_parallel(recipe.balance.path, self.own)
            train.require_balancing_text(data.corpora, files, recipe.balance.path)
            balancing = parallel.plan(self.planner, recipe.balance.path, files)
            self.balancing[family] = balancing
        trained = train.plan(self.planner, family, recipe, settings, sizes, data, base, balancing)
        step_files: dict[str, str] = {}
        for kind, step in settings.steps.items():
            step_files |= {step_file(getattr(recipe, kind)): digest_json(step.source), **step.files}
        if recipe.chat_template and settings.settings["chat_template"] == "chat_template.jinja":
            step_files[recipe.chat_template] = digest_json(settings.chat_template)
        shown: dict[str, object] = {f"tokenizers.{family}": recipe.model_dump(mode="json")}
        exported = {}
        for name, size in sizes.items():
            sized = replace(settings, settings=settings.settings | {"vocab_size": size})
            job = export.Job(name, sized, trained, self.holdout, base, step_files)
            exported[name] = export.plan(self.planner, job, shown)
            if recipe.embeddings:
                self._model(family, name, exported[name])
        self.trained |= dict.fromkeys(sizes, trained)
        if self.config.evaluation.bound:
            bounded, tokens = bound.Job(trained, exported), max(map(self._tokens_of, sizes))
            self.bounds.append(bound.plan(self.planner, family, bounded, tokens))
        return exported

    def _model(self, family: str, name: str, exported: JobId) -> None:
        while entry := self._base_entry(family):
            family = entry
        if not (source := self.config.tokenizers[family].base):
            raise ToksmithError(
                f"`embeddings` needs a model, and {family} is trained from nothing."
            )
        files = local_model_files(source) if find_tokenizer(source, self.config.results) else {}
        job = model.Job(name, exported, self._fetch(source), fetch.LocalFiles.of(files))
        model.plan(self.planner, job, self._tokens_of(name))

    def _fetch(self, source: str) -> JobId:
        return fetch.plan(self.planner, source, find_tokenizer(source, self.config.results))

    def _tokens_of(self, tokenizer: str) -> int:
        return self.sizes.get(tokenizer) or _USUAL_TOKENS

    def _encoding(self, name: str) -> None:
        encoding = self.config.encode[name]
        seed = self.config.seed if encoding.shuffle else None
        settings = IdSettings(encoding.add_bos, encoding.add_eos, encoding.validation, seed)
        job, read, shown = self.samples[self.config.dataset_of(encoding)]
        whole = sample.plan(self.planner, replace(job, whole=True), sum(read.values()), shown)
        tokenizer, truncate = self.tokenizers[encoding.tokenizer], job.settings.truncate_bytes
        tokens = self._tokens_of(encoding.tokenizer)
        batches = [
            encode.plan(
                self.planner,
                encode.Job(name, settings, tokenizer, whole, batch, truncate),
                size,
                tokens,
            )
            for batch, size in read.items()
        ]
        files = FileSettings(encoding.format, encoding.shard_tokens)
        if encoding.format == "datatrove":  # nanotron compares it with its own config.
            trained = str(Path(self.config.results, "tokenizers", encoding.tokenizer))
            source = self.config.evaluation.references.get(encoding.tokenizer, trained)
            if source != trained and not find_tokenizer(source, self.config.results):
                source = source.partition("@")[0]  # transformers takes no commit in a Hub name.
            files = replace(files, tokenizer_name=source)
        packing = index.Job(name, settings, files, tokenizer, batches)
        index.plan(self.planner, packing, sum(read.values()), tokens, encoding.model_dump())

    def _texts(self) -> tuple[evaluate.Texts, str | None]:
        """The evaluation's texts, and the name of the language that parity is measured against."""
        recipes, settings = self.config.tokenizers.values(), self.config.evaluation.parallel
        chemistry = any(recipe.whole_atoms or recipe.pattern == "smiles" for recipe in recipes)
        smiles = [
            name for name, found in self.corpora.items() if chemistry or found.format == "smi"
        ]
        if not settings:
            return evaluate.Texts(self.holdout, None, {}, smiles), None
        with config_key("evaluation.parallel"):
            files = find_parallel(settings.path, self.own)
        taken = {*self.corpora, "parallel"}
        if any(corpus.options.makes_groups for corpus in self.corpora.values()):
            taken.update(files)  # A group may turn out to have any name.
        names = {name: f"parallel/{name}" if name in taken else name for name in files}
        english = (name for name in files if re.match(r"(?i)en(g|glish)?($|[_-])", name))
        reference = settings.reference or next(english, next(iter(files)))
        if reference not in files:
            raise ToksmithError(
                f"Config error: evaluation.parallel.reference: no file is named {reference}; "
                f"{nearest(reference, files)}"
            )
        job = parallel.plan(self.planner, settings.path, files)
        return evaluate.Texts(self.holdout, job, names, smiles), names[reference]

    def _plan_overlaps(self, family: str | None, texts: evaluate.Texts) -> list[JobId]:
        """Plan the scans of the training text of an entry and of the entries it starts from."""
        if family is None:
            return []
        job = overlap.Job(self.holdout, texts.parallel, self.config.seed)
        has_other_texts = bool(texts.parallel or self.config.evaluation.texts)
        dataset_name, job_ids = self.config.dataset_of(self.config.tokenizers[family]), []
        for batch in self.dataset_batches[dataset_name]:
            size = self.datasets[dataset_name].shards[batch.shards] if has_other_texts else 0
            job_ids.append(
                overlap.plan(self.planner, batch.shards.name, replace(job, batch=batch), size)
            )
        if has_other_texts and (balancing := self.balancing.get(family)):
            job = replace(job, balancing=balancing)
            job_ids.append(overlap.plan(self.planner, f"balance+{balancing.name}", job, 0))
        return list(dict.fromkeys(job_ids + self._plan_overlaps(self._base_entry(family), texts)))

    def _report(self) -> JobId:
        config, (texts, reference) = self.config, self._texts()
        size = sum(
            corpus.size if corpus.is_evaluation_text else min(corpus.size, _EVALUATED_BYTES)
            for corpus in self.corpora.values()
        )
        overlaps = {family: self._plan_overlaps(family, texts) for family in config.tokenizers}
        job = report.Job(
            discovered=list(self.batches),
            samples=[data.sample for data in self.datasets.values()],
            shards=[job for data in self.datasets.values() for job in data.shards],
            holdout=self.holdout,
            evaluated=[
                evaluate.plan(
                    self.planner,
                    evaluate.Job(name, source, self.trained.get(name), texts),
                    size,
                    self._tokens_of(name),
                    len(self.tokenizers),
                )
                for name, source in self.tokenizers.items()
            ],
            comparison=Comparison(
                config.seed, config.baseline, list(texts.languages.values()), reference
            ),
            bounds=self.bounds,
            overlaps={name: overlaps[family] for name, family in config.families.items()},
            gates=check.gates_of(config),
            families=config.families,
            left_out=self.left_out,
            preview=config.preview,
            special_tokens=config.special_tokens,
            config=config.resolved(),
            fetched=self.fetched,
            has_excerpts=config.evaluation.excerpts,
        )
        return report.plan(self.planner, job)
