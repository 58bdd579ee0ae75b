"""The whole config, and the checks that span its sections."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from toksmith.config.presets import with_preset
from toksmith.config.sweeps import with_sweeps_spelt_out
from toksmith.config.tokenizers import BESIDE_A_BASE, completed
from toksmith.config_fields import (
    Amount,
    AnyCase,
    Count,
    FileName,
    Folder,
    Label,
    Natural,
    Section,
    key,
)
from toksmith.corpus.settings import Corpus, Dataset
from toksmith.errors import nearest, require
from toksmith.evaluation.settings import Evaluation
from toksmith.export.ids.formats import FORMATS
from toksmith.recipe.settings import Recipe

Tokenizer = Annotated[Recipe, BeforeValidator(with_preset), AfterValidator(completed)]


class Encoding(Section):
    """A dataset as token ids."""

    tokenizer: str = key(..., "A trained tokenizer or a reference.")
    dataset: str | None = key(None, "Needed only when there are several.")
    format: AnyCase[str] = key("arrow", f"One of {', '.join(f'`{name}`' for name in FORMATS)}.")
    add_bos: bool = key(False, "Put the BOS token before each document.")
    add_eos: bool = key(
        False,
        "Put the EOS token after each document. For `llmc` with no `add_bos`, it is on by default.",
    )
    validation: Annotated[Amount, Field(lt=1)] = key(
        0, "The share of whole documents that goes to `validation/`."
    )
    shuffle: bool = key(False, "Put the documents of all corpora in a random order, by `seed`.")
    shard_tokens: Count = key(100_000_000, "The most tokens in a shard, unless it is one document.")

    @model_validator(mode="before")
    @classmethod
    def _default_document_boundary(cls, settings: object) -> object:
        """llm.c's format has no index, so only a token can separate its documents."""
        if isinstance(settings, dict) and str(settings.get("format")).strip().lower() == "llmc":
            return {"add_eos": not settings.get("add_bos"), **settings}
        return settings

    @field_validator("format")
    @classmethod
    def _known_format(cls, name: str) -> str:
        require(name in FORMATS, f"no format is named {name}; {nearest(name, FORMATS)}")
        return name


class Config(Section):
    """A config needs `corpora` and `tokenizers`, or else references and a text to try them on."""

    corpora: dict[Label, Corpus] = key({}, "Name -> where the text is.")
    datasets: dict[FileName, Dataset] = key(
        {}, "Name -> a mix. By default one named `all`, with every corpus whole."
    )
    seed: Natural = key(0, "Seeds sampling, the hold-out, shuffling and the bootstrap.")
    holdout: Annotated[Amount, Field(lt=1)] = key(
        0.02, "The share of each corpus that is kept for evaluation; may be 0."
    )
    tokenizers: dict[FileName, Tokenizer] = key({}, "Name -> a recipe.")
    evaluation: Evaluation = key(Evaluation.model_construct(), "More texts, references and gates.")
    encode: dict[FileName, Encoding] = key({}, "Name -> a dataset to turn into ids.")
    preview: list[str] | Count | None = key(
        None, "Strings to show tokenized after the run, or a number of held-out lines."
    )
    store: Folder = key(".toksmith/store", "The cache. Folders and people may share one.")
    results: Folder = key("results", "Where the results go.")

    @model_validator(mode="before")
    @classmethod
    def _empty_sections(cls, settings: dict[str, object]) -> dict[str, object]:
        """A heading whose entries are all commented out reads as null."""
        settings = {name: value for name, value in settings.items() if value is not None}
        if isinstance(settings.get("preview"), str):
            settings["preview"] = [settings["preview"]]
        return with_sweeps_spelt_out(settings)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        references = self.evaluation.references
        if found := re.search(r"[{}]|<[a-z]\w*>", self.results):
            raise ValueError(f"results: Snakemake gives {found[0]} a meaning; choose another name")
        if not self.corpora and (self.tokenizers or self.datasets or self.encode):
            raise ValueError(
                "corpora: none is given; add one, as in `corpora: {main: {path: data}}`"
            )
        if not self.tokenizers and not references:
            raise ValueError(
                "tokenizers: none is given; add one, as in `{main: {vocab_size: 32768}}`"
            )
        if not (self.corpora or self.evaluation.texts or self.evaluation.parallel):
            raise ValueError("evaluation: the references need text; add `corpora` or `texts`")
        names = [*(name for family in self.tokenizers for name in self.sizes(family)), *references]
        for name, times in Counter(name.lower() for name in names).items():
            if times > 1:
                raise ValueError(f"tokenizers: two are named {name}; rename one")
        users: list[tuple[str, Recipe | Encoding]] = [
            *((f"tokenizers.{name}", recipe) for name, recipe in self.tokenizers.items()),
            *((f"encode.{name}", encoding) for name, encoding in self.encode.items()),
        ]
        for where, user in users:
            if not user.dataset and len(self.mixes) > 1:
                raise ValueError(f"{where}: add `dataset`, one of {', '.join(self.mixes)}")
            require_known(f"{where}.dataset", [self.dataset_of(user)], self.mixes)
        for name, encoding in self.encode.items():
            require_known(f"encode.{name}.tokenizer", [encoding.tokenizer], names)
            self._check_ends(name, encoding)
        require_known("evaluation.baseline", [self.baseline], names)
        for requirement in self.evaluation.require:
            require_known("evaluation.require", requirement.tokenizers, [*names, *self.tokenizers])
        return self

    def _check_ends(self, name: str, encoding: Encoding) -> None:
        """Another tokenizer's roles are known only once it is fetched."""
        recipe = self.tokenizers.get(self.families.get(encoding.tokenizer, ""))
        for role, wanted in (("bos", encoding.add_bos), ("eos", encoding.add_eos)):
            if wanted and recipe and not recipe.base and role not in recipe.roles:
                raise ValueError(
                    f"encode.{name}: {encoding.tokenizer} has no {role} token to mark documents; "
                    f"give it `roles: {{{role}: TOKEN}}`"
                )

    @property
    def families(self) -> dict[str, str]:
        """Each tokenizer that is trained -> its entry under `tokenizers`."""
        return {name: family for family in self.tokenizers for name in self.sizes(family)}

    @property
    def mixes(self) -> dict[str, Dataset]:
        return self.datasets or ({"all": Dataset()} if self.corpora else {})

    @property
    def special_tokens(self) -> list[str]:
        return sorted({token for one in self.tokenizers.values() for token in one.special_tokens})

    @property
    def baseline(self) -> str:
        return self.evaluation.baseline or next(iter(self.evaluation.references or self.families))

    def dataset_of(self, user: Recipe | Encoding) -> str:
        return user.dataset or next(iter(self.mixes))

    def sizes(self, family: str) -> dict[str, int | None]:
        """The tokenizers that one entry makes, by name."""
        sizes = self.tokenizers[family].vocab_size or []
        if len(sizes) > 1:
            return {f"{family}-{size}": size for size in sizes}
        return {family: sizes[0] if sizes else None}

    def list_result_names(self) -> list[str]:
        """List the directories, relative to `results`, of everything that this config names."""
        families = self.families
        return [
            *(f"tokenizers/{name}" for name in families),
            *(f"models/{name}" for name in families if self.tokenizers[families[name]].embeddings),
            *(f"datasets/{name}" for name in self.mixes),
            *(f"encoded/{name}" for name in self.encode),
        ]

    def resolved(self) -> dict[str, object]:
        """With every default written out, so that it gives the same results by itself."""
        settings = self.model_dump(mode="json")
        for name, recipe in self.tokenizers.items():
            if recipe.base:
                settings["tokenizers"][name] = recipe.model_dump(
                    mode="json", include=BESIDE_A_BASE[recipe.purpose]
                )
        return settings


def require_known(where: str, names: Iterable[str], known: Iterable[str]) -> None:
    known = list(known)
    for name in names:
        if name not in known:
            raise ValueError(f"{where}: nothing is named {name}; {nearest(name, known)}")
