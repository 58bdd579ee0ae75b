"""What the report shows of a tokenizer: its vocabulary, and its ids for excerpts of each text."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from toksmith.arrays import TEXT, read_texts
from toksmith.evaluation.measurement import Showcase, packed
from toksmith.evaluation.playground import browser_model
from toksmith.evaluation.subject import Text
from toksmith.tokenizer.display import labels, readings
from toksmith.tokenizer.tokenizer import Tokenizer

_EXCERPTS, _CHARACTERS = 24, 300


def showcase(tokenizer: Tokenizer, texts: list[Text], listed: Iterable[int]) -> Showcase:
    """`listed` are the ids whose labels the tables need."""
    excerpts = list(map(_excerpts, texts))
    ids = [tokenizer.bulk.encode(pa.array(theirs, TEXT)).tolist() for theirs in excerpts]
    shown = labels(tokenizer, range(tokenizer.vocab_size))
    unlike_its_label = {
        number: reading.decode("latin-1")
        for number, (label, reading) in enumerate(zip(shown, readings(tokenizer), strict=True))
        if reading != label.encode()
    }
    return Showcase(
        packed({"labels": shown, "readings": unlike_its_label}),
        packed(browser_model(tokenizer)),
        excerpts,
        ids,
        {number: shown[number] for number in listed},
    )


def _excerpts(text: Text) -> list[str]:
    """Spread over the text, and from the middle of a document, since code opens with a licence."""
    documents = pa.chunked_array(list(read_texts(text.files)))
    chosen = np.linspace(0, len(documents), _EXCERPTS, endpoint=False)
    found = []
    for place in chosen.tolist():
        document = documents[int(place)].as_py()
        share = 0.5 if len(documents) >= _EXCERPTS else place % 1
        start = max(0, min(int(share * len(document)), len(document) - _CHARACTERS))
        found.append(_between_words(document, start))
    return list(dict.fromkeys(found))


def _between_words(document: str, start: int) -> str:
    excerpt = document[start : start + _CHARACTERS]
    if start:
        breaks = (excerpt.find(mark, 0, _CHARACTERS // 3) for mark in "\n ")
        excerpt = excerpt[next((at + 1 for at in breaks if at >= 0), 0) :]
    last = max(excerpt.rfind(" "), excerpt.rfind("\n"))
    is_cut = start + _CHARACTERS < len(document) and last > _CHARACTERS // 3
    return excerpt[:last] if is_cut else excerpt
