"""Arrow files in which each batch is of one group, as an inventory's are."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa

from toksmith.arrays import Batch, Column, read_batches


@dataclass
class GroupBatches:
    path: Path
    numbers: list[int] = field(default_factory=list)
    first_rows: list[int] = field(default_factory=list)  # Of each batch, within the file.
    rows: int = 0

    def __iter__(self) -> Iterator[Batch]:
        return read_batches(self.path, self.numbers)


def of_group(group: int, columns: dict[str, Column]) -> dict[str, Column]:
    rows = len(next(iter(columns.values())))
    return columns | {"group": pa.array(np.full(rows, group, np.int16))}


def by_group(path: Path) -> dict[int, GroupBatches]:
    groups: dict[int, GroupBatches] = {}
    first_row = 0
    for number, batch in enumerate(read_batches(path)):
        found = groups.setdefault(batch["group"][0].as_py(), GroupBatches(path))
        found.numbers.append(number)
        found.first_rows.append(first_row)
        found.rows += batch.num_rows
        first_row += batch.num_rows
    return groups
