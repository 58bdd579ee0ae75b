"""The roles that special tokens get from their spelling."""

USUAL_SPELLINGS = {
    "bos": ("<s>", "<bos>", "[bos]", "[sos]", "<start>", "<|bos|>", "<|begin_of_text|>"),
    "eos": ("</s>", "<eos>", "[eos]", "<end>", "<|eos|>", "<|endoftext|>", "<|end_of_text|>"),
    "pad": ("<pad>", "[pad]", "<|pad|>"),
    "unk": ("<unk>", "[unk]", "<|unk|>"),
    "cls": ("<cls>", "[cls]"),
    "sep": ("<sep>", "[sep]"),
    "mask": ("<mask>", "[mask]"),
}


def usual_roles(tokens: list[str]) -> dict[str, str]:
    return {
        role: token
        for role, spellings in USUAL_SPELLINGS.items()
        for token in reversed(tokens)
        if token.lower() in spellings
    }
