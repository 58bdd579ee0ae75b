"""The loaded tokenizer."""

import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from toksmith.errors import ToksmithError
from toksmith.recipe.roles import usual_roles
from toksmith.tokenizer.batching import fill, pad
from toksmith.tokenizer.engines.json import JsonEngine
from toksmith.tokenizer.identity import IDENTITY_FORMAT, Identity, fingerprint, require_known_format
from toksmith.tokenizer.loading import engine_for, manifest_in
from toksmith.tokenizer.locating import Files, read_files, write_files
from toksmith.tokenizer.texts import (
    in_growing_batches,
    many,
    require_text,
    require_texts,
)
from toksmith.tokenizer.transformers_files import config_in, roles_in

if TYPE_CHECKING:
    from toksmith.tokenizer.bulk import BulkEncoder

__all__ = ["Token", "Tokenizer", "ToksmithError", "load"]

# The kernels take a moment to start, so they wait for this many characters in all. After that
# they serve every call of at least the second size.
BULK_CHARACTERS, _BULK_CALL = 1_000_000, 2000


class Token(NamedTuple):
    id: int
    text: str  # As the vocabulary writes it.
    start: int  # In characters of the input.
    end: int


def load(
    path: str | os.PathLike[str],
    merges: str | os.PathLike[str] | None = None,
    *,
    trust_code: bool = False,
) -> "Tokenizer":
    """Open a folder, a tokenizer.json, a SentencePiece model, or vocab.json with merges.

    One with a custom pre-tokenizer or decoder runs Python code, and needs `trust_code`.

    >>> load("results/tokenizers/main")
    <Tokenizer bpe, 267 tokens>
    """
    files = read_files(Path(path).expanduser(), Path(merges).expanduser() if merges else None)
    try:
        tokenizer = Tokenizer(files, trust_code=trust_code)
        if isinstance(tokenizer.engine, JsonEngine):
            tokenizer.engine.check()
    except Exception as error:  # The libraries raise plain Exception.
        raise ToksmithError(f"{path} cannot be loaded as a tokenizer: {error}") from error
    return tokenizer


class Tokenizer:
    """Text to ids and back. A special token's text stays text unless `allow_special` is set.

    The examples are of a byte-level BPE with the special tokens <s>, </s> and <pad>, and the
    template `<s> $A`.
    """

    def __init__(self, files: Files, *, trust_code: bool = False) -> None:
        self._files, self._trust_code = files, trust_code
        self._encoded = 0  # Characters, in calls that the kernels could have served.
        self._bulk: BulkEncoder | None = None
        self._starting = threading.Lock()
        self.manifest = manifest_in(files)
        self.engine = engine_for(files, self.manifest, trust_code=trust_code)

    def __reduce__(self) -> tuple[object, ...]:
        return partial(Tokenizer, trust_code=self._trust_code), (self._files,)

    def __repr__(self) -> str:
        return f"<Tokenizer {self.engine.kind}, {self.vocab_size} tokens>"

    def encode(
        self,
        text: str,
        add_bos: bool = False,
        add_eos: bool = False,
        *,
        allow_special: bool = False,
    ) -> list[int]:
        """The ids of a text, with no template.

        >>> tokenizer.encode("the cat", add_eos=True)
        [262, 266, 1]
        """
        if add_bos or add_eos or type(text) is not str or len(text) >= _BULK_CALL:
            return self.batch_encode([text], add_bos, add_eos, allow_special=allow_special)[0]
        require_text(text)
        return self.engine.encode((text,), allow_special)[0]

    def batch_encode(
        self,
        texts: Iterable[str],
        add_bos: bool = False,
        add_eos: bool = False,
        *,
        allow_special: bool = False,
    ) -> list[list[int]]:
        """The ids of each text. Large batches are encoded natively, on all cores.

        >>> tokenizer.batch_encode(["the cat", "the"])
        [[262, 266], [262]]
        """
        return self._batch(list(many(texts)), add_bos, add_eos, allow_special, first=0)

    def _batch(
        self, texts: list[str], add_bos: bool, add_eos: bool, allow_special: bool, *, first: int
    ) -> list[list[int]]:
        require_texts(texts, first)
        before, after = self.ends(add_bos, add_eos)
        size = sum(map(len, texts))
        worthwhile = size >= _BULK_CALL and not allow_special
        if worthwhile:
            self._encoded += size
        if worthwhile and self._encoded >= BULK_CHARACTERS and self.bulk.native:
            rows = self.bulk.encode_to_lists(texts)
        else:
            rows = self.engine.encode(texts, allow_special)
        return [before + ids + after for ids in rows] if before or after else rows

    def encode_stream(
        self,
        texts: Iterable[str],
        add_bos: bool = False,
        add_eos: bool = False,
        *,
        allow_special: bool = False,
    ) -> Iterator[list[int]]:
        """The ids of each text in turn, in bounded memory.

        >>> next(tokenizer.encode_stream(iter(["the cat", "the"])))
        [262, 266]
        """
        batches = in_growing_batches(many(texts), 8 * BULK_CHARACTERS)
        return (
            ids
            for first, batch in batches
            for ids in self._batch(batch, add_bos, add_eos, allow_special, first=first)
        )

    def tokenize(self, text: str, *, allow_special: bool = False) -> list[Token]:
        """Each token, with its place in the text.

        >>> tokenizer.tokenize("the cat")[1]
        Token(id=266, text='Ġcat', start=3, end=7)
        """
        require_text(text)
        ids, offsets = self.engine.encode_with_offsets(text, allow_special)
        return [
            Token(n, self.engine.tokens[n], *span) for n, span in zip(ids, offsets, strict=True)
        ]

    def encode_pair(self, first: str, second: str) -> list[int]:
        """Both texts within the template for pairs.

        >>> tokenizer.encode_pair("the", " cat")
        [0, 262, 0, 266]
        """
        texts = dict(zip("AB", self.batch_encode([first, second]), strict=True))
        return fill(self.engine.templates[1], texts, None)[0]

    def collate(
        self,
        texts: Sequence[str],
        pairs: Sequence[str] | None = None,
        *,
        padding: Literal["longest", "max_length", "none"] | None = None,
        max_length: int | None = None,
        pad_id: int | None = None,
    ) -> dict[str, Any]:
        """NumPy `input_ids`, `attention_mask` and `token_type_ids`, with the template applied.

        `padding` and `max_length` default to the recipe's. With no padding, each is a list of rows.

        >>> tokenizer.collate(["the cat", "the"])["input_ids"].tolist()
        [[0, 262, 266], [0, 262, 2]]
        """
        settings = self.manifest.get("settings", {})
        padding = padding or settings.get("padding", "longest")
        limit = settings.get("max_length") if max_length is None else max_length
        if padding not in ("longest", "none") and not (padding == "max_length" and limit):
            raise ToksmithError(
                "padding is longest, none, or max_length together with a max_length."
            )
        columns = [self.batch_encode(column) for column in (texts, pairs) if column is not None]
        template = self.engine.templates[pairs is not None]
        rows = [
            fill(template, dict(zip("AB", row, strict=False)), limit)
            for row in zip(*columns, strict=True)
        ]
        if padding == "none":
            singles = [pad([row], None, 0) for row in rows]
            return {name: [single[name][0] for single in singles] for name in pad([], None, 0)}
        width = limit if padding == "max_length" else None
        return pad(rows, width, self.pad_id if pad_id is None else pad_id)

    def decode(self, ids: Iterable[int], *, skip_special: bool = False) -> str:
        """The text of some ids. An unknown id is an error.

        >>> tokenizer.decode([262, 266, 1])
        'the cat</s>'
        """
        return self.batch_decode([ids], skip_special=skip_special)[0]

    def batch_decode(
        self, rows: Iterable[Iterable[int]], *, skip_special: bool = False
    ) -> list[str]:
        """The text of each row of ids.

        >>> tokenizer.batch_decode([[262, 266, 1], [262]], skip_special=True)
        ['the cat', 'the']
        """
        lists = [ids.tolist() if hasattr(ids, "tolist") else list(ids) for ids in rows]
        for ids in lists:  # The library would pass over an unknown id in silence.
            if ids and not 0 <= min(ids) <= max(ids) < self.vocab_size:
                self.id_to_token(min(ids) if min(ids) < 0 else max(ids))
        if skip_special:
            special = set(self.special_tokens.values())
            lists = [[n for n in ids if n not in special] for ids in lists]
        return self.engine.decode(lists)

    def token_to_id(self, token: str) -> int | None:
        """The id of a token as the vocabulary writes it, or None.

        >>> tokenizer.token_to_id("Ġcat")
        266
        """
        return self._ids.get(token)

    def id_to_token(self, number: int) -> str:
        """A token as the vocabulary writes it.

        >>> tokenizer.id_to_token(266)
        'Ġcat'
        """
        if not 0 <= number < self.vocab_size:
            raise ToksmithError(
                f"{number} is no id of this tokenizer, which has {self.vocab_size}."
            )
        return self.engine.tokens[number]

    @cached_property
    def vocab_size(self) -> int:
        """The number of ids, special tokens included.

        >>> tokenizer.vocab_size
        267
        """
        return len(self.engine.tokens)

    @property
    def special_tokens(self) -> dict[str, int]:
        """Each special token, with its id.

        >>> tokenizer.special_tokens
        {'<s>': 0, '</s>': 1, '<pad>': 2}
        """
        return dict(self.engine.specials)

    @cached_property
    def roles(self) -> dict[str, str]:
        """Role -> token, from the files; from usual spellings if they state none.

        >>> tokenizer.roles["eos"]
        '</s>'
        """
        if "roles" in self.manifest:
            return dict(self.manifest["roles"])
        stated = roles_in(config_in(self._files))
        known = {role: token for role, token in stated.items() if token in self._ids}
        return known or usual_roles(list(self.engine.specials)) | self.engine.roles

    @property
    def bos_id(self) -> int | None:
        """The id that starts a text, or None.

        >>> tokenizer.bos_id
        0
        """
        return self._id_of("bos")

    @property
    def eos_id(self) -> int | None:
        """The id that ends a text, or None.

        >>> tokenizer.eos_id
        1
        """
        return self._id_of("eos")

    @property
    def pad_id(self) -> int | None:
        """The id that `collate` pads with, or None.

        >>> tokenizer.pad_id
        2
        """
        return self._id_of("pad")

    @property
    def unk_id(self) -> int | None:
        """The id of text that the vocabulary lacks. A byte-level tokenizer needs none.

        >>> tokenizer.unk_id is None
        True
        """
        return self._id_of("unk")

    @property
    def identity(self) -> Identity:
        """Plain data for a checkpoint to keep; see `matches`.

        >>> tokenizer.identity["type"], tokenizer.identity["vocab_size"]
        ('bpe', 267)
        """
        return {
            "type": self.engine.kind,
            "format_version": IDENTITY_FORMAT,
            "vocab_size": self.vocab_size,
            "fingerprint": self._fingerprint,
        }

    def matches(self, identity: Mapping[str, object]) -> bool:
        """Is this the tokenizer that a stored identity came from? A partial one never matches.

        >>> tokenizer.matches(tokenizer.identity)
        True
        """
        require_known_format(identity)
        ours = dict(self.identity)
        if identity.get("fingerprint") != self._fingerprint and isinstance(self.engine, JsonEngine):
            ours["fingerprint"] = self._fingerprint_of(self.engine.canonical(as_in_0_1=True))
        return all(identity.get(name) == value for name, value in ours.items())

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the files for `load` to open. A folder that holds another tokenizer is refused.

        >>> tokenizer.save("copy")
        >>> load("copy").matches(tokenizer.identity)
        True
        """

        write_files(self._files, Path(folder).expanduser(), replace_ours=False)

    @property
    def bulk(self) -> "BulkEncoder":
        """The encoder for Arrow arrays of text, which the workflow's jobs use.

        >>> tokenizer.bulk.dtype
        dtype('uint16')
        """
        from toksmith.tokenizer.bulk import BulkEncoder

        with self._starting:  # Threads that ask together share one.
            self._bulk = self._bulk or BulkEncoder(self.engine)
            return self._bulk

    def ends(self, add_bos: bool, add_eos: bool) -> tuple[list[int], list[int]]:
        """The ids to put before and after a text.

        >>> tokenizer.ends(add_bos=False, add_eos=True)
        ([], [1])
        """

        def end(role: str, wanted: bool) -> list[int]:
            number = self._id_of(role) if wanted else None
            if wanted and number is None:
                raise ToksmithError(
                    f"This tokenizer has no {role} token. Train it with `roles: {{{role}: ...}}`."
                )
            return [] if number is None else [number]

        return end("bos", add_bos), end("eos", add_eos)

    def _id_of(self, role: str) -> int | None:
        if (token := self.roles.get(role)) is None:
            return None
        return self.engine.specials[token] if token in self.engine.specials else self._ids[token]

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {token: number for number, token in enumerate(self.engine.tokens)}

    @cached_property
    def _fingerprint(self) -> str:
        return self._fingerprint_of(self.engine.canonical())

    def _fingerprint_of(self, canonical: bytes) -> str:
        return fingerprint(canonical, self.roles, self.manifest.get("custom", {}), self._files)
