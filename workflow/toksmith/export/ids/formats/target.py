"""What a format is told of the shard that it writes, and the raw ids that most formats hold."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from toksmith.errors import ToksmithError
from toksmith.export.ids.batches import IdBatch, write_ids
from toksmith.export.ids.settings import FileSettings
from toksmith.kernels.ragged import Array

Write = Callable[[IdBatch], None]


class Target(NamedTuple):
    folder: Path
    stem: str
    settings: FileSettings
    dtype: np.dtype[np.generic]  # uint16, or uint32 above 65,536 tokens.
    corpora: list[str]

    def path(self, suffix: str) -> Path:
        return self.folder / (self.stem + suffix)

    def require_int32(self, count: int) -> None:
        if count >= 2**31:
            raise ToksmithError(
                f"`format: {self.settings.format}` cannot hold a document of {count:,} tokens. "
                "Lower `shard_tokens`, or cut long files with `separator` or `format: lines`."
            )


@contextmanager
def raw_ids(path: Path, then: Callable[[Array], None], header: int = 0) -> Iterator[Write]:
    """Ids with nothing between them. At the end, `then` is given each document's length."""
    lengths = [np.empty(0, np.int64)]
    with open(path, "wb") as file:
        file.write(bytes(header))

        def write(batch: IdBatch) -> None:
            write_ids(batch.ids, file)
            lengths.append(batch.ids.lengths)

        yield write
    then(np.concatenate(lengths))
