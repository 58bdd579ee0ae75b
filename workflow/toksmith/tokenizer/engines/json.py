"""A tokenizer.json, run by `tokenizers`."""

import json
from collections.abc import Sequence
from functools import cached_property

import msgspec
import tokenizers

from toksmith.tokenizer.custom_steps import LoadedStep
from toksmith.tokenizer.engines.engine import PLAIN_TEMPLATES, Span, Template
from toksmith.words.byte_alphabet import BYTE_PIECES, to_bytes
from toksmith.words.components import (
    Component,
    Spec,
    affixes,
    flatten,
    has_exact_sums,
    is_byte_level,
    merges_of,
    model_type,
    number_added_tokens,
    tokens_by_id,
)

_MANY_ADDED_BYTES = 1 << 20  # About 5,000 added tokens.


class _AddedToken(msgspec.Struct, gc=False):
    """The keys that the library requires."""

    id: int
    content: str
    single_word: bool
    lstrip: bool
    rstrip: bool
    normalized: bool
    special: bool


class _Unigram(msgspec.Struct):
    vocab: list[tuple[str, float]]


class JsonEngine:
    """Built on first use: bulk encoding needs only `spec`, one text only the library."""

    def __init__(self, source: bytes, custom_steps: dict[str, LoadedStep] | None = None) -> None:
        self.source, self.custom_steps = source, custom_steps or {}

    @classmethod
    def of_spec(cls, spec: Spec, custom_steps: dict[str, LoadedStep]) -> "JsonEngine":
        engine = cls(json.dumps(spec).encode(), custom_steps)
        vars(engine)["spec"] = spec  # It need not be parsed again.
        return engine

    def check(self) -> None:
        """Raise if the library cannot read the file.

        It is slow to index many added tokens, which a large batch does not need, so that waits.
        """
        parts = msgspec.json.decode(self.source, type=dict[str, msgspec.Raw])
        if len(added := parts.pop("added_tokens", b"")) < _MANY_ADDED_BYTES:
            _ = self.library
        else:
            msgspec.json.decode(added, type=list[_AddedToken])
            tokenizers.Tokenizer.from_buffer(msgspec.json.encode(parts))

    @cached_property
    def spec(self) -> Spec:
        absent = dict.fromkeys(("normalizer", "pre_tokenizer", "post_processor", "decoder"))
        spec: Spec = {**absent, "added_tokens": [], **msgspec.json.decode(self.source)}
        number_added_tokens(spec)
        return spec

    @cached_property
    def model(self) -> Component:
        """As the library holds it. Its parser may round a score's last bit, which decides ties."""
        model: Component = self.spec["model"]
        if model_type(model) != "Unigram" or has_exact_sums(model):
            return model
        held = msgspec.json.decode(self.library.model.__getstate__(), type=_Unigram)
        return model | {"vocab": held.vocab}

    @cached_property
    def library(self) -> tokenizers.Tokenizer:
        return self._build(self.source, specials_as_text=True)

    @cached_property
    def _matching_specials(self) -> tokenizers.Tokenizer:
        return self._build(self.source, specials_as_text=False)

    @cached_property
    def _without_specials(self) -> tokenizers.Tokenizer:
        """A word-level or Unigram model holds special tokens as pieces, which text can spell."""
        spec = json.loads(self.source)
        model = spec["model"]
        hidden = {token: f"\0\ufdd4{token}" for token in self.specials}
        if isinstance(model["vocab"], list):
            model["vocab"] = [[hidden.get(piece, piece), score] for piece, score in model["vocab"]]
        else:
            model["vocab"] = {hidden.get(token, token): n for token, n in model["vocab"].items()}
            model["unk_token"] = hidden.get(model.get("unk_token", ""), model.get("unk_token"))
        if "merges" in model:
            model["merges"] = [
                m for m in merges_of(model) if hidden.keys().isdisjoint((*m, "".join(m)))
            ]
        for token in spec["added_tokens"]:
            token["content"] = hidden.get(token["content"], token["content"])
        return self._build(json.dumps(spec).encode(), specials_as_text=True)

    def _build(self, source: bytes, *, specials_as_text: bool) -> tokenizers.Tokenizer:
        library = tokenizers.Tokenizer.from_buffer(source)
        library.no_padding()
        library.no_truncation()
        library.encode_special_tokens = specials_as_text
        if library.model.__class__ is tokenizers.models.BPE:
            library.model.dropout = None
        if custom := self.custom_steps.get("pre_tokenizer"):
            steps = [step for step in (custom, library.pre_tokenizer) if step]
            library.pre_tokenizer = tokenizers.pre_tokenizers.Sequence(steps)
        if custom := self.custom_steps.get("decoder"):
            library.decoder = custom
        return library

    def encode(self, texts: Sequence[str], allow_special: bool) -> list[list[int]]:
        library = self._matching_specials if allow_special else self.library
        if len(texts) == 1 or self.custom_steps:
            rows = [library.encode(text, add_special_tokens=False).ids for text in texts]
        else:
            rows = [
                found.ids for found in library.encode_batch_fast(texts, add_special_tokens=False)
            ]
        if not allow_special:
            for index, ids in enumerate(rows):
                if self._spelt_special(texts[index], ids):
                    rows[index] = self.encode_with_offsets(texts[index], False)[0]
        return rows

    def encode_with_offsets(self, text: str, allow_special: bool) -> tuple[list[int], list[Span]]:
        library = self._matching_specials if allow_special else self.library
        found = library.encode(text, add_special_tokens=False)
        if not allow_special and self._spelt_special(text, found.ids):
            found = self._without_specials.encode(text, add_special_tokens=False)
        return found.ids, found.offsets

    def _spelt_special(self, text: str, ids: list[int]) -> bool:
        if self._special_ids.isdisjoint(ids):
            return False
        normalizer = self.library.normalizer  # It may only be Unigram's unknown token, so look.
        seen = normalizer.normalize_str(text) if normalizer else text
        return any(token in seen for token in self.specials)

    @cached_property
    def _special_ids(self) -> frozenset[int]:
        unknown = getattr(self.library.model, "unk_token", None)
        return frozenset(number for token, number in self.specials.items() if token != unknown)

    def decode(self, rows: Sequence[Sequence[int]]) -> list[str]:
        if len(rows) == 1 or self.custom_steps:
            return [self.library.decode(ids, skip_special_tokens=False) for ids in rows]
        return list(self.library.decode_batch(rows, skip_special_tokens=False))

    @property
    def kind(self) -> str:
        return model_type(self.spec["model"]).lower()

    @cached_property
    def tokens(self) -> list[str]:
        return tokens_by_id(self.spec)

    @cached_property
    def specials(self) -> dict[str, int]:
        if "spec" in vars(self):
            return {t["content"]: t["id"] for t in self.spec["added_tokens"] if t["special"]}
        added = sorted(self.library.get_added_tokens_decoder().items())
        return {token.content: number for number, token in added if token.special}

    @property
    def roles(self) -> dict[str, str]:
        return {}

    @cached_property
    def templates(self) -> tuple[Template, Template]:
        """Found by letting the post-processor wrap one stand-in token, and then two."""
        probe = tokenizers.Tokenizer(tokenizers.models.WordLevel({"A": 2**31, "B": 2**31 + 1}, "A"))
        if self.library.post_processor:
            probe.post_processor = self.library.post_processor
        names = {2**31: "A", 2**31 + 1: "B"}
        single, pair = (
            [(names.get(n, n), kind) for n, kind in zip(found.ids, found.type_ids, strict=True)]
            for found in (probe.encode("A"), probe.encode("A", "B"))
        )
        return single, pair

    @cached_property
    def spellings(self) -> list[bytes]:
        model = self.spec["model"]
        if is_byte_level(self.spec):
            return [to_bytes(token) or token.encode() for token in self.tokens]
        fallback = {piece: bytes([byte]) for byte, piece in enumerate(BYTE_PIECES)}
        prefix, suffix = affixes(model)
        space = " " if "▁" in json.dumps(self.spec["decoder"], ensure_ascii=False) else "▁"
        return [
            (model.get("byte_fallback") and fallback.get(token))
            or token.removeprefix(prefix).removesuffix(suffix).replace("▁", space).encode()
            for token in self.tokens
        ]

    def canonical(self, *, as_in_0_1: bool = False) -> bytes:
        plain = JsonEngine(self.source) if self.custom_steps else self  # They do not serialise.
        spec = json.loads(plain.library.to_str())
        del spec["decoder"], spec["version"]
        steps = flatten(spec["post_processor"])
        if not as_in_0_1 and self.templates == PLAIN_TEMPLATES:  # transformers adds an idle one.
            acting = [step for step in steps if step["type"] != "TemplateProcessing"]
            if len(acting) < 2:
                spec["post_processor"] = acting[0] if acting else None
        return json.dumps(spec, sort_keys=True).encode()
