"""The other trainers, as a user would script them: python peers.py NAME FOLDER SIZE [EXTRA]

Each reads the .bin files of a folder and only trains. None imports Toksmith. EXTRA is a
pattern, or for `like` the folder of a tokenizer whose settings to take.
"""

import io
import json
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path


def documents(folder: Path) -> Iterator[str]:
    for path in sorted(folder.glob("*.bin")):
        with open(path, "rb") as file:
            tail = b""
            while block := file.read(1 << 24):
                *whole, tail = (tail + block).split(b"\0")
                yield from (sample.decode() for sample in whole)
            yield tail.decode()


def byte_level(model, pattern: str | None):
    from tokenizers import Regex, Tokenizer, pre_tokenizers

    tokenizer = Tokenizer(model)
    steps = [pre_tokenizers.Split(Regex(pattern), "isolated")] if pattern else []
    steps.append(pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=not pattern))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps) if pattern else steps[0]
    return tokenizer, {"initial_alphabet": steps[-1].alphabet(), "show_progress": False}


def tokenizers_bpe(folder: Path, size: int, pattern: str | None) -> None:
    from tokenizers import models, trainers

    tokenizer, options = byte_level(models.BPE(), pattern)
    tokenizer.train_from_iterator(
        documents(folder), trainers.BpeTrainer(vocab_size=size, **options)
    )


def tokenizers_unigram(folder: Path, size: int, pattern: str | None) -> None:
    from tokenizers import models, trainers

    tokenizer, options = byte_level(models.Unigram(), pattern)
    trainer = trainers.UnigramTrainer(vocab_size=size, **options)
    tokenizer.train_from_iterator(documents(folder), trainer)


def tokenizers_wordpiece(folder: Path, size: int, _pattern: None) -> None:
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers

    tokenizer = Tokenizer(models.WordPiece())
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    trainer = trainers.WordPieceTrainer(vocab_size=size, show_progress=False)
    tokenizer.train_from_iterator(documents(folder), trainer)


def tokenizers_wordlevel(folder: Path, size: int, _pattern: None) -> None:
    from tokenizers import Tokenizer, models, pre_tokenizers, trainers

    tokenizer = Tokenizer(models.WordLevel())
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    trainer = trainers.WordLevelTrainer(vocab_size=size, show_progress=False)
    tokenizer.train_from_iterator(documents(folder), trainer)


def tokenizers_suffix(folder: Path, size: int, _pattern: None) -> None:
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers

    tokenizer = Tokenizer(models.BPE())
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    trainer = trainers.BpeTrainer(vocab_size=size, end_of_word_suffix="</w>", show_progress=False)
    tokenizer.train_from_iterator(documents(folder), trainer)


def sentencepiece_model(folder: Path, size: int, _pattern: None, **options) -> None:
    import sentencepiece

    items = (text[at : at + 4000] for text in documents(folder) for at in range(0, len(text), 4000))
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=items,
        model_writer=io.BytesIO(),
        vocab_size=size,
        max_sentence_length=16000,
        byte_fallback=True,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        allow_whitespace_only_pieces=True,
        add_dummy_prefix=False,
        minloglevel=2,
        **options,
    )


def like(folder: Path, size: int, trained: str) -> None:
    """The library that a script for the same recipe would call."""
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

    settings = json.loads(Path(trained, "manifest.json").read_text())["settings"]
    if options := settings["sentencepiece"]:
        kept = ("split_by_whitespace", "split_digits", "character_coverage", "user_defined_symbols")
        options = {name: options[name] for name in kept if options[name] != []}
        options["max_sentencepiece_length"] = settings["max_token_length"]
        return sentencepiece_model(folder, size, None, model_type=settings["model"], **options)
    tokenizer = Tokenizer.from_file(f"{trained}/tokenizer.json")
    if settings["model"] == "wordlevel":
        tokenizer.model = models.WordLevel()
    if settings["model"] == "unigram" and settings["byte_level"]:
        tokenizer.normalizer = normalizers.NFKC()
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    trainer = tokenizer.model.get_trainer()
    trainer.vocab_size, trainer.show_progress = size, False
    return tokenizer.train_from_iterator(documents(folder), trainer)


def rustbpe(folder: Path, size: int, pattern: str | None) -> None:
    import rustbpe

    gpt2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
    rustbpe.Tokenizer().train_from_iterator(documents(folder), size, pattern=pattern or gpt2)


def ffbpe(folder: Path, size: int, _pattern: None) -> None:
    import ffbpe

    ffbpe.train_bpe(documents(folder), vocab_size=size)


def gigabpe(folder: Path, size: int, _pattern: None) -> None:
    import gigabpe

    files = list(map(str, sorted(folder.glob("*.bin"))))
    gigabpe.train_bpe(files, vocab_size=size, pretokenizer="bytelevel")


def gigatoken(folder: Path, size: int, _pattern: None) -> None:
    import gigatoken

    gigatoken.train_bpe(gigatoken.TextFileSource(sorted(folder.glob("*.bin")), b"\0"), size, [])


PEERS = {
    "tokenizers": tokenizers_bpe,
    "rustbpe": rustbpe,
    "ffbpe": ffbpe,
    "gigabpe": gigabpe,
    "gigatoken": gigatoken,
    "tokenizers Unigram": tokenizers_unigram,
    "tokenizers WordPiece": tokenizers_wordpiece,
    "tokenizers word-level": tokenizers_wordlevel,
    "tokenizers suffix BPE": tokenizers_suffix,
    "sentencepiece BPE": partial(sentencepiece_model, model_type="bpe"),
    "sentencepiece Unigram": partial(sentencepiece_model, model_type="unigram"),
    "like": like,
}

if __name__ == "__main__":
    name, folder, size, *pattern = sys.argv[1:]
    PEERS[name](Path(folder), int(size), pattern[0] if pattern else None)
