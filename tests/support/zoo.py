"""One small tokenizer of every preset and model."""

import contextlib

from support.project import TO_EXPORT
from support.texts import molecules, sentences, source_code
from toksmith.config.presets import presets

ZOO = {name: {"preset": name} for name in presets()} | {
    "default": {"special_tokens": ["<|endoftext|>"]},
    "spaced": {"prefix_space": True},
    "added": {
        "added_tokens": ["self._", "a b"],
        "reserved": 3,
        "special_position": "last",
    },
    "unsplit": {"pattern": "none", "special_tokens": ["<s>"]},
    "characters": {"byte_level": False},
    "char": {"model": "char", "vocab_size": None},
    "spelt": {"model": "wordlevel", "pattern": "whitespace", "special_tokens": ["<s>", "<unk>"]},
    "unigram": {"model": "unigram", "special_tokens": ["<s>"]},
    "unigram-chars": {"model": "unigram", "byte_level": False, "byte_fallback": False},
    "superword": {"model": "superbpe"},
    "optimal": {"model": "optimal", "special_tokens": ["<s>"]},
    "optimal-spans": {"model": "optimal", "superword": {}},
    "hf-wordpiece": {"preset": "bert-wordpiece", "backend": "huggingface"},
    "hf-suffix": {"preset": "word-bpe", "backend": "huggingface"},
    "sp-bpe": {"backend": "sentencepiece", "prefix_space": True, "special_tokens": ["<s>", "</s>"]},
    "sp-unigram": {"backend": "sentencepiece", "model": "unigram"},
    "sp-word": {"backend": "sentencepiece", "model": "wordlevel"},
    "sp-char": {"backend": "sentencepiece", "model": "char", "vocab_size": None},
}
ZOO["smiles-atoms"]["vocab_size"] = ZOO["smiles-atoms-mlm"]["vocab_size"] = None
LOSSY = {
    *("lm-word", "word-bpe", "smiles-bpe", "bert-wordpiece", "byte-unigram", "seq2seq-bpe"),
    *("spelt", "unigram-chars", "hf-wordpiece", "hf-suffix", "smiles-bpe-mlm"),
}


def zoo_config(project, reverse=False):
    corpora = {
        "text": [*source_code()[::3], *sentences(60, script="hindi")],
        "smiles": molecules(900),
    }
    for name, documents in corpora.items():
        project.write(f"{name}/{'z' if reverse else 'a'}.bin", documents[:: -1 if reverse else 1])
    return {
        "corpora": {name: name for name in corpora},
        "datasets": {"all": {}, "smiles": {"proportions": {"smiles": 1}}},
        "holdout": 0.05,
        "tokenizers": {
            name: {"vocab_size": 900, "dataset": "smiles" if "atom" in name else "all", **keys}
            for name, keys in ZOO.items()
        },
    }


def train_zoo(project, reverse=False, threads=1):
    with contextlib.chdir(project.folder):
        project.run(zoo_config(project, reverse), TO_EXPORT, threads)
    return project
