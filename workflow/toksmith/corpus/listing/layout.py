"""Map files to shards, and shards to jobs, so that one change moves little else."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, TypeVar

import xxhash
from msgspec.structs import replace

from toksmith.corpus.parts import Part
from toksmith.corpus.readers import COMPRESSIONS, FORMATS, split_name

if TYPE_CHECKING:
    from toksmith.corpus.listing.names import File

SHARD_BYTES = 64 << 20
_OWN_SHARD_BYTES = 4 << 20
_FILE_COST = 8 << 10  # Opening a file takes as long as reading this much.
Item = TypeVar("Item")


def shards_of(files: Iterable["File"], encoding: str) -> dict[str, list[Part]]:
    """Shard name -> its parts. Small files share a shard, and a large one may span several."""
    shards: dict[str, list[Part]] = {}
    small = []
    for file in files:
        size, part = file.stamp.size, file.part
        if size < _OWN_SHARD_BYTES:
            small.append((file.name, size + _FILE_COST, part))
            continue
        label = f"{_hash_name(file.name):016x}"
        while f"{label}-0" in shards:  # Two of the corpus's paths hold a file of this name.
            label += "+"
        plain = encoding == "utf-8" and not split_name(file.path).compression
        if size > SHARD_BYTES and plain and FORMATS[file.format].splittable:
            for index, start in enumerate(range(0, size, SHARD_BYTES)):
                end = min(start + SHARD_BYTES, size)
                shards[f"{label}-{index}"] = [replace(part, start=start, end=end)]
        else:
            shards[f"{label}-0"] = [part]
    return shards | partition(small, SHARD_BYTES)


def partition(items: Iterable[tuple[str, int, Item]], limit: int) -> dict[str, list[Item]]:
    """Split (name, weight, item) by the bits of the name's hash, until each part is light enough.

    A new item changes only its own part, which at worst splits.
    """
    hashed = [(_hash_name(n), weight, item) for n, weight, item in items]

    def split(rows: list[tuple[int, int, Item]], bits: str) -> Iterator[tuple[str, list[Item]]]:
        if len(rows) > 1 and len(bits) < 64 and sum([row[1] for row in rows]) > limit:
            mask = 1 << len(bits)
            yield from split([row for row in rows if not row[0] & mask], bits + "0")
            yield from split([row for row in rows if row[0] & mask], bits + "1")
        elif rows:
            yield f"part{bits}", [row[2] for row in rows]

    return dict(split(hashed, ""))


def _hash_name(name: str) -> int:
    return xxhash.xxh3_64_intdigest(name.encode(errors="surrogateescape"))


def bytes_in(parts: Iterable[Part]) -> int:
    """About how much text they hold, for sizing jobs. Compression is taken to be fourfold."""
    packed = (*COMPRESSIONS, ".zip", ".tgz")
    return sum(
        part.end - part.start
        if part.end
        else part.stamp.size * (4 if part.path.endswith(packed) else 1)
        for part in parts
    )
