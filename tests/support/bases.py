"""Small tokenizers of the kinds that published models have, trained by `tokenizers` itself."""

import json
from functools import cache

from tokenizers import (
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)

from support.texts import sentences, source_code
from toksmith.words.byte_alphabet import BYTE_PIECES

KINDS = ("bytes", "llama3", "llama2", "unigram", "wordpiece")
SPECIALS = ["<pad>", "<unk>", "<s>"]


def old_text():
    return [*source_code()[:150], *sentences(300)]


def base(kind):
    """<end> is its last id, and its template adds that. The byte-level ones lack Greek's bytes."""
    return Tokenizer.from_str(_trained(kind))


@cache
def _trained(kind):
    options = {"vocab_size": 900, "special_tokens": SPECIALS, "show_progress": False}
    if kind == "wordpiece":
        library = Tokenizer(models.WordPiece(unk_token="<unk>"))
        library.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        library.decoder, trainer = decoders.WordPiece(cleanup=False), trainers.WordPieceTrainer
    elif kind in ("unigram", "llama2"):
        library = Tokenizer(models.Unigram() if kind == "unigram" else models.BPE())
        library.pre_tokenizer, library.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
        trainer = trainers.UnigramTrainer if kind == "unigram" else trainers.BpeTrainer
        options |= {"unk_token": "<unk>"} if kind == "unigram" else {}
    else:
        library, trainer = Tokenizer(models.BPE()), trainers.BpeTrainer
        library.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        library.decoder = decoders.ByteLevel()
    library.train_from_iterator(old_text(), trainer(**options))
    if kind in ("llama2", "llama3"):
        library = _as_converted(library, kind)
    library.add_special_tokens(["<end>"])
    end = [("<end>", library.token_to_id("<end>"))]
    library.post_processor = processors.TemplateProcessing("$A <end>", special_tokens=end)
    return library.to_str()


def _as_converted(library, kind):
    """A converted BPE has a merge for every way to cut a token in two."""
    spec = json.loads(library.to_str())
    vocab = spec["model"]["vocab"]
    cuts = ([token[:n], token[n:]] for token in vocab for n in range(1, len(token)))
    spec["model"]["merges"] = [pair for pair in cuts if pair[0] in vocab and pair[1] in vocab]
    if kind == "llama3":
        spec["model"]["ignore_merges"] = True
        return Tokenizer.from_str(json.dumps(spec))
    vocab |= {piece: number for number, piece in enumerate(BYTE_PIECES, len(vocab))}
    spec["model"] |= {"byte_fallback": True, "unk_token": "<unk>", "fuse_unk": True}
    library = Tokenizer.from_str(json.dumps(spec | {"pre_tokenizer": None}))
    spaces = [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
    library.normalizer = normalizers.Sequence(spaces)
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    library.decoder = decoders.Sequence([*steps, decoders.Strip(" ", 1, 0)])
    return library
