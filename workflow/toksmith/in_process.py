"""`toksmith.train`: the stages' own builds, one after another in this process."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import count as count_up
from pathlib import Path
from typing import TypeVar, cast

import msgspec
import pyarrow as pa

from toksmith import progress
from toksmith.arrays import TEXT, Texts, as_ragged, batch_writer, labelled
from toksmith.config.loading import validate
from toksmith.config.sources import find_tokenizer
from toksmith.corpus.readers.documents import in_pieces
from toksmith.corpus.readers.pieces import DocumentHashes
from toksmith.errors import ToksmithError
from toksmith.process import map_in_threads, stream_in_threads
from toksmith.recipe.portable import portable
from toksmith.recipe.settings import Recipe
from toksmith.runtime.display import showing_progress
from toksmith.stages import combine, count, export, fetch, holdout
from toksmith.stages import train as training
from toksmith.store.artifacts import Artifact, StoredFile
from toksmith.store.code import code_of
from toksmith.store.digests import digest_file, digest_json
from toksmith.store.store import Store
from toksmith.tokenizer.stored import StoredTokenizer, TokenizerFacts
from toksmith.tokenizer.texts import in_growing_batches, many, require_texts
from toksmith.tokenizer.tokenizer import Tokenizer
from toksmith.training.adapting.splits import split_of_base
from toksmith.training.counted import Words
from toksmith.training.counting import Split
from toksmith.words.budget import WordRules

Request = TypeVar("Request")
Result = TypeVar("Result")
SHARD_CHARACTERS, _BATCH_CHARACTERS = 24 << 20, 2 << 20


def train(texts: Iterable[object], *, field: str | None = None, **recipe: object) -> Tokenizer:
    """Train on strings, lists of strings or a `datasets.Dataset`, which are read once.

    `recipe` has the keys of an entry of `tokenizers`. The tokenizer.json is the one that the
    workflow gives for the same documents with `holdout: 0`. `field` names a dataset's column.

    >>> train(["the cat", "the hat"], vocab_size=258)
    <Tokenizer bpe, 258 tokens>
    """
    config = validate({"corpora": {"texts": "."}, "tokenizers": {"train": recipe}})
    checked = next(iter(config.tokenizers.values()))
    if checked.balance or checked.embeddings or len(config.families) > 1:
        raise ToksmithError(
            "A list of values, `parity-bpe` and `embeddings` need a config and the workflow."
        )
    with tempfile.TemporaryDirectory(prefix="toksmith-") as folder, showing_progress("train"):
        return _Training(checked, Store(folder)).tokenizer(_batches(_strings(texts, field)))


def _strings(texts: Iterable[object], field: str | None) -> Iterator[object]:
    """Each is a text, if the caller gave what was asked for."""
    if isinstance(texts, dict):
        raise ToksmithError(f"Give one split of these, such as dataset['{next(iter(texts), '')}'].")
    if columns := getattr(texts, "column_names", None):
        field = field or (columns[0] if len(columns) == 1 else "text")
        if field not in columns:
            raise ToksmithError(
                f"Name the text's column with `field`: one of {', '.join(columns)}."
            )
    if columns and hasattr(texts, "select_columns"):
        texts = texts.select_columns(field).with_format(None).iter(1000)
    for item in many(texts):
        if isinstance(item, dict):
            item = item.get(field or "text", item)
        yield from item if isinstance(item, list | tuple) else (item,)


def _batches(texts: Iterator[object]) -> Iterator[Texts]:
    for first, batch in in_growing_batches(cast(Iterator[str], texts), _BATCH_CHARACTERS):
        require_texts(batch, first)
        yield pa.array(batch, TEXT)


class _Training:
    def __init__(self, recipe: Recipe, store: Store) -> None:
        self._recipe, self._store, self._keys = recipe, store, count_up()
        self._settings = portable(recipe)
        self._needs, self._bytes = training.needs_of(recipe, self._settings), 0

    def tokenizer(self, batches: Iterator[Texts]) -> Tokenizer:
        needs, size, base = self._needs, next(iter(self._recipe.vocab_size or ()), None), self._base
        digest = (
            digest_json({name: file.digest for name, file in base.files.items()}) if base else ""
        )
        stored = StoredTokenizer(digest, base.files, trained_here=False) if base else None
        split = needs.words or (stored and split_of_base(stored.spec(), self._recipe.purpose))
        assert split
        shards: list[StoredFile] = []
        progress.follow(lambda: self._bytes, 0, "bytes")

        def count_shard(shard: StoredFile) -> count.Counts:
            counts = self._counted(shard, split, 1)
            if shard is not shards[0] and not needs.spans:  # The first has the export's samples.
                shard.location.unlink()
            return counts

        def each_shard() -> Iterator[StoredFile]:
            while files := self._made(self._write_shard, batches).files:
                shards.append(files["shard.arrow"])
                yield shards[-1]

        words = list(stream_in_threads(count_shard, each_shard()) if needs.on_counts else ())
        if not [*shards, *each_shard()]:
            raise ToksmithError("There is no text to train on. An iterator can be read only once.")
        spans = []
        if by_spans := needs.spans:
            share = count.share_within(needs.span_budget, self._bytes)
            spans = map_in_threads(lambda shard: self._counted(shard, by_spans, share), shards)
        request = training.Request(
            self._settings.for_training(),
            [size],
            self._combined(words, needs.rules),
            self._combined(spans, needs.span_rules),
            [] if needs.on_counts else shards,
            self._bytes,
            stored,
            balancing={},
            balancing_split=None,
        )
        learned = self._made(training.build, request).files[f"{size}.json"]
        checks = self._made(holdout.build_checks, holdout.ChecksRequest(shards[:1])).files
        settings = self._settings.settings | {"vocab_size": size}
        exporting = export.Request(
            msgspec.structs.replace(self._settings, settings=settings),
            learned,
            checks["checks.json"],
            shards[:1],
            stored,
            None,
            base.result if base else None,
            code_of(export.__name__).version(),
            tries_other_libraries=False,
        )
        files = self._made(export.build, exporting).files
        return Tokenizer(
            {n: file.location.read_bytes() for n, file in files.items()}, trust_code=True
        )

    @cached_property
    def _base(self) -> Artifact[TokenizerFacts] | None:
        if not (source := self._recipe.base):
            return None
        paths = find_tokenizer(source, str(self._store.root))
        files = {
            name: fetch.LocalFile(digest_file(path), str(path)) for name, path in paths.items()
        }
        return self._made(fetch.build, fetch.Request(None if files else source, files))

    def _made(self, build: Callable[[Request, Path], Result], request: Request) -> Artifact[Result]:
        key = f"{next(self._keys):032}"
        (folder := self._store.path(key)).mkdir(parents=True)
        result, root = build(request, folder), str(self._store.root)
        files = {p.name: StoredFile(digest_file(p), root, key, p.name) for p in folder.iterdir()}
        return Artifact(key, files, result, {})

    def _write_shard(self, batches: Iterator[Texts], folder: Path) -> None:
        full = self._bytes + SHARD_CHARACTERS
        with batch_writer(folder / "shard.arrow") as write:
            while self._bytes < full and (texts := next(batches, None)) is not None:
                self._bytes += len(as_ragged(texts).flat)
                for pieces in in_pieces(texts, ""):
                    hashes = pa.array(DocumentHashes().of(pieces))
                    write(labelled("texts", pieces.texts) | {"document": hashes})

    def _counted(self, shard: StoredFile, split: Split, share: float) -> count.Counts:
        made = self._made(
            count.build,
            count.Request(shard, split, share, [], 1, self._recipe.max_count_per_document),
        )
        return count.Counts("", [made.files.get("0.0.counts.arrow")], made.result[0])

    def _combined(self, tables: list[count.Counts], rules: WordRules) -> list[Words]:
        if not tables:
            return []
        files = [file for table in tables for file in table.files if file]
        made = self._made(
            combine.build, combine.Request(files, (0, 1), combine.rules_for(tables, rules))
        )
        return [Words("", made.result, made.files)]
