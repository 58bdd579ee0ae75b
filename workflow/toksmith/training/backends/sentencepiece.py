"""The SentencePiece trainers, given every byte and made to give the same model every time."""

import io

import numpy as np
import sentencepiece
import xxhash
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from toksmith.arrays import BYTES
from toksmith.errors import ToksmithError
from toksmith.kernels.spell import unit_counts
from toksmith.recipe.patterns import ESCAPES
from toksmith.recipe.settings import Recipe
from toksmith.resources import require_memory
from toksmith.training.backends.sentencepiece_items import (
    ITEM_BYTES,
    TAB,
    counted_items,
    items,
    reserved_halves,
)
from toksmith.training.task import Task
from toksmith.training.trainable import required_characters
from toksmith.training.vocabulary import Vocabulary, ranked
from toksmith.words.counts import WordCounts, combine

_THREADS = 16  # Unigram's result depends on it, so it is fixed.
_EVERYTHING = 100_000_000


def train(task: Task) -> list[Vocabulary]:
    recipe = task.recipe
    assert recipe.sentencepiece
    options = recipe.sentencepiece.model_dump()
    most, notes = options.pop("input_sentence_size"), []
    reserved = reserved_halves(recipe)
    required = [character.encode() for character in sorted(required_characters(recipe))]
    if task.word_tables:
        require_memory(150 * len(task.words.words.flat), "SentencePiece", "use `backend: native`")
        texts = counted_items(_with_every_character(task), reserved)
        texts += [character + b"\t1" for character in required]
        options["input_format"] = "tsv"
    else:
        require_memory(25 * task.text_bytes, "SentencePiece", "use `backend: native`")
        documents = (text for texts in task.texts() for text in texts.cast(BYTES).to_pylist())
        texts = sorted(items(documents, reserved), key=xxhash.xxh3_128_digest)
        if most and (left_out := sum(map(len, texts[most:]))):
            notes.append(f"`input_sentence_size` kept {left_out:,} bytes from the trainer")
        texts = texts[:most] + required
    model = _trained_model(task, texts, options)
    return [_vocabulary(model, recipe, size, notes) for size in task.sizes]


def _with_every_character(task: Task) -> WordCounts:
    """Under a `word_budget`, some may occur only in words that were not kept."""
    assert task.characters is not None
    kept = unit_counts(*task.words, byte_level=False)
    lost = np.flatnonzero((task.characters > 0) & (kept == 0)).tolist()
    if not lost:
        return task.words
    singles = {chr(point).encode(): int(task.characters[point]) for point in lost}
    return combine([task.words, WordCounts.from_dict(singles)])


def _trained_model(task: Task, texts: list[bytes], options: dict[str, object]) -> ModelProto:
    recipe = task.recipe
    whole_units = recipe.model in ("wordlevel", "char")  # All are learned; we keep the best.
    if recipe.model == "wordlevel":
        options["allow_whitespace_only_pieces"] = False
    if not options["user_defined_symbols"]:
        del options["user_defined_symbols"]
    required = "".join(sorted(required_characters(recipe)))
    written = io.BytesIO()
    try:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(texts),
            model_writer=written,
            model_type=recipe.model.replace("wordlevel", "word"),
            vocab_size=_EVERYTHING
            if whole_units
            else task.largest + 1 + (256 if recipe.byte_fallback else 0),
            hard_vocab_limit=False,
            bos_id=-1,
            eos_id=-1,
            byte_fallback=recipe.byte_fallback,
            normalizer=sentencepiece.SentencePieceNormalizer(
                norm_map=[(TAB, "\t")],
                add_dummy_prefix=recipe.prefix_space,
                escape_whitespaces=True,
                remove_extra_whitespaces=False,
            ),
            required_chars=required,
            max_sentencepiece_length=recipe.max_token_length,
            max_sentence_length=len(TAB.encode()) * ITEM_BYTES + 100,
            num_threads=_THREADS,
            minloglevel=1,
            **options,
        )
    except (RuntimeError, ValueError) as error:
        if "smaller than required_chars" not in str(error):
            raise
        raise ToksmithError(
            "`vocab_size` is too small for this text's characters. Raise it, or lower "
            "`sentencepiece.character_coverage`."
        ) from None
    model = ModelProto.FromString(written.getvalue())
    for name in ("input", "input_format", "model_prefix", "num_threads"):
        model.trainer_spec.ClearField(name)
    model.normalizer_spec.name = "identity"  # But for the escapes, which decoding undoes.
    model.normalizer_spec.precompiled_charsmap = _charsmap(ESCAPES)
    undo = model.denormalizer_spec
    undo.precompiled_charsmap = _charsmap([(escaped, plain) for plain, escaped in ESCAPES])
    undo.add_dummy_prefix = undo.remove_extra_whitespaces = undo.escape_whitespaces = False
    return model


def _charsmap(rules: list[tuple[str, str]]) -> bytes:
    compiled = sentencepiece.SentencePieceNormalizer(norm_map=rules).serialized_model_proto()
    return bytes(ModelProto.FromString(compiled).normalizer_spec.precompiled_charsmap)


def _vocabulary(full: ModelProto, recipe: Recipe, size: int | None, notes: list[str]) -> Vocabulary:
    pieces = {p.piece: p for p in full.pieces if p.type in (p.NORMAL, p.USER_DEFINED)}
    symbols = [piece for piece, p in pieces.items() if p.type == p.USER_DEFINED]
    learned = [piece for piece, p in pieces.items() if p.type == p.NORMAL]
    if recipe.model == "unigram":
        vocabulary = ranked(list(pieces), [piece.score for piece in pieces.values()])
    else:
        if recipe.model == "wordlevel":  # A lone ▁ would match inside unknown words in JSON.
            learned = [piece for piece in learned if len(piece) > 1 and "\0" not in piece]
        # A smaller BPE is the first merges and all the characters.
        characters = [piece for piece in learned if len(piece) == 1 and recipe.model == "bpe"]
        others = learned[: len(learned) - len(characters)]
        kept = None if size is None else max(size - len(symbols) - len(characters), 0)
        learned = others[:kept] + characters
        scores = [-float(rank) for rank in range(len(learned))]
        vocabulary = Vocabulary(symbols + learned, scores=[0.0] * len(symbols) + scores)
    if recipe.model == "bpe":
        ids = {piece: number for number, piece in enumerate(vocabulary.tokens)}
        halves = ((piece[:cut], piece[cut:]) for piece in ids for cut in range(1, len(piece)))
        vocabulary.merges = [
            (left, right) for left, right in halves if left in ids and right in ids
        ]
    model = ModelProto.FromString(full.SerializeToString())
    del model.pieces[:]
    model.trainer_spec.vocab_size = len(vocabulary.tokens)
    for piece, score in zip(vocabulary.tokens, vocabulary.scores, strict=True):
        model.pieces.add(piece=piece, score=score, type=pieces[piece].type)
    vocabulary.sentencepiece, vocabulary.notes = model.SerializeToString(deterministic=True), notes
    return vocabulary
