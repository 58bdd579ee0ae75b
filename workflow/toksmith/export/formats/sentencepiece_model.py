"""tokenizer.model: the trainer's model, with its pieces in the order of tokenizer.json."""

from pathlib import Path

from toksmith.export.formats import Encoder, Facts, Obstacle
from toksmith.export.trained import Trained
from toksmith.words.byte_alphabet import BYTE_PIECES

LIBRARY = "sentencepiece"


def obstacle(trained: Trained) -> Obstacle | None:
    other = Obstacle("only the sentencepiece backend writes it", by_a_setting=False)
    return None if trained.sentencepiece else other


def write(trained: Trained, folder: Path) -> Facts:
    from sentencepiece.sentencepiece_model_pb2 import ModelProto

    recipe, kinds = trained.recipe, ModelProto.SentencePiece
    model = ModelProto.FromString(trained.sentencepiece)
    facts = {piece.piece: (piece.score, piece.type) for piece in model.pieces}
    if recipe.byte_fallback:
        facts |= dict.fromkeys(BYTE_PIECES, (0, kinds.BYTE))
    facts |= dict.fromkeys(recipe.added_tokens, (0, kinds.USER_DEFINED))
    facts |= dict.fromkeys(recipe.specials, (0, kinds.CONTROL))  # Never matched in text.
    facts[recipe.roles["unk"]] = 0, kinds.UNKNOWN
    del model.pieces[:]
    for token in trained.engine.tokens:
        model.pieces.add(piece=token, score=facts[token][0], type=facts[token][1])
    model.trainer_spec.vocab_size = len(model.pieces)
    for role, token in recipe.roles.items():
        if role in ("bos", "eos", "pad", "unk"):
            setattr(model.trainer_spec, f"{role}_piece", token)
            setattr(model.trainer_spec, f"{role}_id", trained.engine.specials[token])
    (folder / "tokenizer.model").write_bytes(model.SerializeToString(deterministic=True))
    return {}


def encoder(folder: Path, _facts: Facts) -> Encoder:
    import sentencepiece

    library = sentencepiece.SentencePieceProcessor(model_file=str(folder / "tokenizer.model"))
    return lambda texts: library.encode(texts, num_threads=1)
