"""vocab.json with merges.txt. The pair implies GPT-2's split, so any other goes in the header."""

import json

from toksmith.words.byte_alphabet import CHARACTERS
from toksmith.words.components import Spec, added_token

_HEADER = "#version: 0.2"
_BYTE_LEVEL = {
    "type": "ByteLevel",
    "add_prefix_space": False,
    "trim_offsets": False,
    "use_regex": True,
}
_IMPLIED = {"normalizer": None, "pre_tokenizer": _BYTE_LEVEL, "decoder": _BYTE_LEVEL}


def merges_text(spec: Spec, merges: list[list[str]]) -> str:
    unusual = {part: spec[part] for part, implied in _IMPLIED.items() if spec[part] != implied}
    header = f"{_HEADER} {json.dumps(unusual)}" if unusual else _HEADER
    return "".join(f"{line}\n" for line in (header, *map(" ".join, merges)))


def spec_from_pair(vocab_json: bytes, merges_txt: bytes) -> Spec:
    """A token that is neither a byte nor a merge is taken to be special."""
    vocab, lines = json.loads(vocab_json), merges_txt.decode("utf-8-sig").splitlines()
    header = lines.pop(0) if lines and lines[0].startswith("#version") else ""
    merges = [line.split() for line in lines if line.strip()]
    if "Ġ" not in vocab or any("".join(merge) not in vocab for merge in merges):
        raise ValueError("the pair is not a byte-level BPE")
    ordinary = {*CHARACTERS, *map("".join, merges)}
    return {
        "version": "1.0",
        "added_tokens": [
            added_token(token, number, special=True)
            for token, number in vocab.items()
            if token not in ordinary
        ],
        **_IMPLIED,
        **(json.loads(header[header.index("{") :]) if "{" in header else {}),
        "model": {"type": "BPE", "vocab": vocab, "merges": merges},
    }
