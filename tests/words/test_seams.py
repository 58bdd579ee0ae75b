import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, pre_tokenizers

from support.texts import as_array
from toksmith.tokenizer.bulk import BulkEncoder
from toksmith.tokenizer.engines.json import JsonEngine
from toksmith.words.byte_alphabet import BYTE_PIECES
from toksmith.words.splitter import WordStream

KNOWN = "ab(▁é"
documents = st.lists(st.text(KNOWN + " z\x01世", max_size=30), min_size=1, max_size=4)
pairs = st.lists(st.tuples(st.integers(0, 99), st.integers(0, 99)), max_size=8)


def unsplit(kind, picks, **options):
    tokens, merges = list(KNOWN), []
    for left, right in picks:
        pair = tokens[left % len(tokens)], tokens[right % len(tokens)]
        if "".join(pair) not in tokens:
            tokens.append("".join(pair))
            merges.append(pair)
    tokens += ["<unk>", *BYTE_PIECES * options.get("byte_fallback", False)]
    if kind == "bpe":
        model = models.BPE({token: n for n, token in enumerate(tokens)}, merges, **options)
    else:
        scores = [(token, -1.0 - len(token) % 3) for token in tokens]
        model = models.Unigram(scores, tokens.index("<unk>"), **options)
    library = Tokenizer(model)
    library.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="never", split=False)
    return library


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("bpe", {}),  # It drops unknown characters, so their neighbours may merge.
        ("bpe", {"unk_token": "<unk>"}),
        ("bpe", {"unk_token": "<unk>", "fuse_unk": True}),
        ("bpe", {"unk_token": "<unk>", "byte_fallback": True}),
        ("unigram", {"byte_fallback": False}),
        ("unigram", {"byte_fallback": True}),
    ],
)
@given(pairs, documents)
def test_cutting_at_seams_changes_no_id(kind, options, picks, texts):
    library = unsplit(kind, picks, **options)
    found = BulkEncoder(JsonEngine(library.to_str().encode())).encode(as_array(texts))
    assert found.tolist() == [library.encode(text).ids for text in texts]


def test_text_is_cut_wherever_no_token_spans():
    source = unsplit("bpe", [(0, 1), (3, 0)], unk_token="<unk>").to_str()
    stream = WordStream(BulkEncoder(JsonEngine(source.encode())).native.splitter)
    (numbers,) = stream.numbers(as_array(["ab(b ab"]))
    words = stream.table.words().tolist()
    assert [bytes(words[n]).decode() for n in numbers[1:-1]] == ["ab", "(", "b", "▁ab"]
