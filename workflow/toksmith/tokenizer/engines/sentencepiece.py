"""A SentencePiece model, run by `sentencepiece`."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby

import sentencepiece
from sentencepiece import sentencepiece_model_pb2

from toksmith.tokenizer.engines.engine import PLAIN_TEMPLATES, Span


class SentencePieceEngine:
    templates = PLAIN_TEMPLATES

    def __init__(self, model: bytes) -> None:
        self._model = model
        self.library = sentencepiece.SentencePieceProcessor(model_proto=model)

    def encode(self, texts: Sequence[str], allow_special: bool) -> list[list[int]]:
        if allow_special:
            return [self.encode_with_offsets(text, True)[0] for text in texts]
        return (
            [self.library.encode(texts[0])] if len(texts) == 1 else self.library.encode(list(texts))
        )

    def encode_with_offsets(self, text: str, allow_special: bool) -> tuple[list[int], list[Span]]:
        ids, offsets, start = [], [], 0
        for index, part in enumerate(self._special_text.split(text) if allow_special else [text]):
            if index % 2:
                ids.append(self.specials[part])
                offsets.append((start, start + len(part)))
            else:
                found = self.library.encode(part, return_type="offset_mapping")
                ids += found["ids"]
                offsets += [(start + begin, start + end) for begin, end in found["offsets"]]
            start += len(part)
        return ids, offsets

    @cached_property
    def _special_text(self) -> re.Pattern[str]:
        longest_first = sorted(self.specials, key=len, reverse=True)
        return re.compile(f"({'|'.join(map(re.escape, longest_first))})")

    def decode(self, rows: Sequence[Sequence[int]]) -> list[str]:
        """As the library decodes, but with the text of control pieces, which it would drop."""
        controls = set(self.specials.values()) - {unknown := self.library.unk_id()}
        anchor = len(self.library.decode([unknown]))

        def parts(ids: Sequence[int]) -> Iterator[str]:
            has_text = False  # The library takes a prefix space off only the first.
            for is_control, group in groupby(ids, controls.__contains__):
                if is_control:
                    yield "".join(self.tokens[n] for n in group)
                elif has_text:
                    yield self.library.decode([unknown, *group])[anchor:]
                else:
                    yield self.library.decode(list(group))
                    has_text = True

        return ["".join(parts(ids)) for ids in rows]

    @cached_property
    def _proto(self) -> sentencepiece_model_pb2.ModelProto:
        return sentencepiece_model_pb2.ModelProto.FromString(self._model)

    @property
    def kind(self) -> str:
        return {1: "unigram", 2: "bpe", 3: "wordlevel", 4: "char"}[
            self._proto.trainer_spec.model_type
        ]

    @cached_property
    def tokens(self) -> list[str]:
        return [piece.piece for piece in self._proto.pieces]

    @cached_property
    def specials(self) -> dict[str, int]:
        pieces = enumerate(self._proto.pieces)
        return {p.piece: n for n, p in pieces if p.type in (p.CONTROL, p.UNKNOWN)}

    @property
    def roles(self) -> dict[str, str]:
        ids = {role: getattr(self.library, f"{role}_id")() for role in ("bos", "eos", "pad", "unk")}
        return {role: self.tokens[number] for role, number in ids.items() if number >= 0}

    @cached_property
    def spellings(self) -> list[bytes]:
        return [
            bytes.fromhex(p.piece[3:5]) if p.type == p.BYTE else p.piece.replace("▁", " ").encode()
            for p in self._proto.pieces
        ]

    def canonical(self) -> bytes:
        proto = sentencepiece_model_pb2.ModelProto.FromString(self._model)
        for name in ("input", "model_prefix", "num_threads"):
            proto.trainer_spec.ClearField(name)
        return bytes(proto.SerializeToString(deterministic=True))
