"""Mark repeated documents, by their 128-bit hash, with memory that does not follow their number."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from toksmith.corpus.sampling.selection import DUPLICATE, Selection

BUCKET_DOCUMENTS = 4_000_000


def mark_duplicates(selections: Sequence[Selection], scratch: Path) -> None:
    """Keeps the first copy. Hashes are dealt to files, and each file is sorted by itself."""
    total = sum(selection.inventory.rows for selection in selections)
    buckets = np.uint64(1 + total // BUCKET_DOCUMENTS)
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        folder, start = Path(name), 0
        for rows in (rows for selection in selections for rows in selection.rows()):
            numbers = np.arange(start, start := start + len(rows.rank), dtype=np.uint64)
            table = np.stack([rows.first, rows.rank, numbers], axis=1)[rows.open]
            table = table[np.argsort((table[:, 0] % buckets).astype(np.uint16), kind="stable")]
            bounds = np.flatnonzero(np.diff(table[:, 0] % buckets)) + 1
            for part in np.split(table, bounds) if len(table) else ():
                with open(folder / f"{part[0, 0] % buckets}.hashes", "ab") as file:
                    file.write(part.tobytes())
        repeated = np.memmap(folder / "repeated", np.bool_, "w+", shape=max(total, 1))
        for path in folder.glob("*.hashes"):
            table = np.fromfile(path, np.uint64).reshape(-1, 3)
            table = table[np.lexsort((table[:, 1], table[:, 0]))]
            repeated[table[1:, 2][(table[1:, :2] == table[:-1, :2]).all(axis=1)]] = True
        start = 0
        for rows in (rows for selection in selections for rows in selection.rows()):
            rows.choices[repeated[start : (start := start + len(rows.rank))]] = DUPLICATE
