"""How well a model predicts FLORES. It needs torch and transformers, and prints JSON.

python model_quality.py bits MODEL FILE...            bits a byte of a causal model
python model_quality.py resized BASE MODEL FILE...    the same, with transformers' own new rows
python model_quality.py masked MODEL FILE...          the share of masked words that it restores
"""

import json
import math
import sys
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoModelForMaskedLM, AutoTokenizer


def bits_a_byte(model, tokenizer, sentences: list[str]) -> float:
    nats = 0.0
    for sentence in sentences[::16]:
        ids = torch.tensor([[tokenizer.unk_token_id, *tokenizer(sentence).input_ids]])
        nats += model(ids, labels=ids).loss.item() * (ids.shape[1] - 1)
    return nats / math.log(2) / len("".join(sentences[::16]).encode())


def masked_accuracy(model, tokenizer, sentences: list[str]) -> float:
    """Every sixth word is masked whole, and counts if all of its tokens come back."""
    right = total = 0
    for number, sentence in enumerate(sentences[::2]):
        found = tokenizer(sentence.split(), is_split_into_words=True)
        ids = torch.tensor(found.input_ids)
        words = torch.tensor([-1 if word is None else word for word in found.word_ids()])
        masked = (words >= 0) & ((words + number) % 6 == 0)
        hidden = model.base_model(ids.masked_fill(masked, tokenizer.mask_token_id)[None])[0][0]
        wrong = model.lm_head(hidden[masked]).argmax(-1) != ids[masked]
        total += len(words[masked].unique())
        right += len(words[masked].unique()) - len(words[masked][wrong].unique())
    return right / total


def main(kind: str, source: str, *files: str) -> None:
    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    loader = AutoModelForMaskedLM if kind == "masked" else AutoModelForCausalLM
    model = loader.from_pretrained(source, dtype=torch.float32)
    if kind == "resized":
        source, *files = files
    tokenizer = AutoTokenizer.from_pretrained(source)
    if kind == "resized":
        model.resize_token_embeddings(len(tokenizer))
    measure = masked_accuracy if kind == "masked" else bits_a_byte
    texts = [Path(file).read_text(encoding="utf-8").splitlines() for file in files]
    print(json.dumps([measure(model, tokenizer, sentences) for sentences in texts]))


if __name__ == "__main__":
    main(*sys.argv[1:])
