"""Whether a base's split, rather than its vocabulary, is what keeps a text long."""

from toksmith.arrays import as_ragged, read_texts
from toksmith.evaluation.measurement import SplitLimit
from toksmith.evaluation.subject import Text
from toksmith.recipe.patterns import PATTERNS
from toksmith.tokenizer.engines.json import JsonEngine
from toksmith.tokenizer.tokenizer import Tokenizer
from toksmith.training.counting import Split, count_words
from toksmith.words.components import regex_split

_FAR_MORE = 1.5


def split_limit(tokenizer: Tokenizer, text: Text) -> SplitLimit | None:
    def words(split: Split) -> int:
        return sum(int(table.counts.sum()) for table in count_words(split, read_texts(text.files)))

    assert isinstance(tokenizer.engine, JsonEngine)
    spec = tokenizer.engine.spec
    theirs = words(Split(spec["normalizer"], spec["pre_tokenizer"]))
    usual = words(Split(None, regex_split(PATTERNS["o200k"])))
    if theirs <= _FAR_MORE * usual:
        return None
    size = sum(len(as_ragged(documents).flat) for documents in read_texts(text.files))
    return SplitLimit(theirs / usual, size / theirs)
