"""What is evaluated, and what is required of it."""

from typing import Self

from pydantic import model_validator

from toksmith.config_fields import Label, OneOrMore, PathText, Section, Size, Text, key
from toksmith.corpus.settings import Corpus
from toksmith.errors import nearest
from toksmith.evaluation.metrics import METRICS


class Parallel(Section):
    """The same sentences in several languages. A path alone stands for `{path: ...}`."""

    path: PathText = key(
        ..., "A folder with one file a language, named by its stem; a sentence a line."
    )
    reference: Text | None = key(
        None, "The language that parity is measured against. By default English, or the first."
    )

    @model_validator(mode="before")
    @classmethod
    def _path_alone(cls, value: object) -> object:
        return {"path": value} if isinstance(value, str) else value


class Requirement(Section):
    """A bound on a metric. A miss fails the run and keeps the results."""

    metric: str = key(..., "A name from the metrics table.")
    min: float | None = key(None, "The least value allowed.")
    max: float | None = key(None, "The greatest value allowed.")
    relative: bool = key(False, "Bound the value divided by the baseline's.")
    tokenizers: OneOrMore[str] = key([], "Which ones; by default all that are trained.")
    texts: OneOrMore[str] = key([], "On which; by default all that have the metric.")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.metric not in METRICS:
            raise ValueError(f"no metric is named {self.metric}; {nearest(self.metric, METRICS)}")
        if self.min is None and self.max is None:
            raise ValueError("give a `min` or a `max`")
        return self


class Evaluation(Section):
    """Held-out text is always evaluated; this adds to it."""

    texts: dict[Label, Corpus] = key({}, "More texts, evaluated whole. Same keys as a corpus.")
    parallel: Parallel | None = key(None, "Parallel text, for `parity` and `gini`.")
    references: dict[Label, Text] = key(
        {},
        "Name -> a tokenizer to compare with: a Hub name (`org/name`, or `org/name@revision`), a "
        "folder, a tokenizer.json, a SentencePiece model or a TokenGeeX vocabulary.",
    )
    baseline: str | None = key(
        None, "What others are compared with. By default the first reference, or else tokenizer."
    )
    require: OneOrMore[Requirement] = key([], "Bounds that the results must keep.")
    bound: bool = key(
        False, "Measure `above_bound`. It takes a minute or two for each size and split."
    )
    excerpts: bool = key(
        True, "`false` leaves every excerpt of your text out of the report and its tables."
    )
    heldout_bytes: Size = key(4_000_000, "The most held-out text for each corpus.")
