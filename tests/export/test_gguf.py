"""The roles in tokenizer.gguf, and when it is withheld. The slow tests run it in llama.cpp."""

import gguf
import pytest

import toksmith
from support.texts import sentences

KOREAN, ACCENTED = "배는 아침 일곱 시에 항구를 떠난다", "Паро\u0301м отходит"


@pytest.mark.parametrize(
    ("recipe", "roles"),
    [
        ({"pattern": "gpt2"}, ["bos", "eos"]),
        ({"pattern": "llama3", "special_tokens": ["<|endoftext|>"]}, ["bos", "eos"]),
        ({"pattern": "llama3", "special_tokens": ["<s>"]}, ["bos", "eos"]),
        ({"byte_level": False}, ["bos", "eos", "unknown"]),
        ({"model": "unigram", "byte_level": False, "byte_fallback": False}, ["eos", "padding"]),
        ({"preset": "bert-wordpiece"}, ["bos", "padding", "mask", "seperator"]),
    ],
    ids=str,
)
def test_no_role_falls_to_an_ordinary_token(tmp_path, recipe, roles):
    tokenizer = toksmith.train(sentences(300), vocab_size=400, **recipe)
    tokenizer.save(tmp_path)
    fields = gguf.GGUFReader(tmp_path / "tokenizer.gguf").fields
    token_types = fields["tokenizer.ggml.token_type"].contents()
    assert len(token_types) == tokenizer.vocab_size
    assert fields["tokenizer.ggml.clean_spaces"].contents() is False
    text_ids = set(tokenizer.encode("".join(map(chr, range(0x800))))) - {tokenizer.unk_id}
    for role in roles:
        token_id = fields[f"tokenizer.ggml.{role}_token_id"].contents()
        assert token_types[token_id] in (gguf.TokenType.CONTROL, gguf.TokenType.UNKNOWN)
        assert token_id not in text_ids
    if tokenizer.eos_id is not None:
        assert fields["tokenizer.ggml.eos_token_id"].contents() == tokenizer.eos_id


@pytest.mark.parametrize(
    ("recipe", "extra_texts", "reason"),
    [
        ({"preset": "bert-wordpiece"}, [KOREAN], "Hangul"),
        ({"preset": "bert-wordpiece"}, [ACCENTED], "combining marks"),
        ({"preset": "bert-wordpiece"}, ["a" * 101], "over 100 letters"),
        ({"preset": "bert-wordpiece"}, ["Die Fähre, 渡船"], None),
        ({"byte_level": False}, ["a▁b"], "U+2581"),
        ({"byte_level": False}, ["</s>"] * 300, "takes </s> for a special token"),
    ],
    ids=str,
)
def test_file_is_withheld_where_llama_cpp_would_differ(recipe, extra_texts, reason):
    # For WordPiece, the text comes after the 200 documents that the export's checks sample.
    index = 300 if "preset" in recipe else 0
    texts = sentences(300)
    texts[index:index] = extra_texts
    tokenizer = toksmith.train(texts, vocab_size=400, **recipe)
    absent = tokenizer.manifest["formats"]["tokenizer.gguf"].get("absent")
    assert reason in absent if reason else absent is None
