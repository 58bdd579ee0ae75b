"""Add tokens to a base. Every old id stays, and a new token joins whole old ones.

The units that the base lacks come first. Merges are then learned on the words as the base encodes
them. BPE keeps those merges, ranked after its own. Unigram and WordPiece take twice as many as
candidates, and keep those that save the most.

    base: "Kätzchen" -> K ä tz chen        new: Kä, tzchen, Kätzchen
"""

from typing import NamedTuple

import numpy as np

from toksmith.errors import ToksmithError
from toksmith.kernels.ragged import Array
from toksmith.tokenizer.word_encoder import as_words
from toksmith.training.adapting.pieces import Pieces
from toksmith.training.adapting.specs import with_more
from toksmith.training.merge_list import MergeList, encoded, token_uses
from toksmith.training.models.unigram import LONGEST_PIECE, SEEDS_A_PIECE
from toksmith.training.task import Task
from toksmith.training.trainable import alphabet_of, reserved_strings, trainable
from toksmith.training.vocabulary import Vocabulary
from toksmith.words.byte_alphabet import CHARACTERS, UTF8_BYTES
from toksmith.words.components import all_ids, model_type
from toksmith.words.counts import WordCounts

_BONUS = 1 / 64  # A new Unigram piece beats the old ones that spell it by this, for each join.


class _Candidate(NamedTuple):
    token: str
    saves: int  # Tokens, in the training text.
    merge: tuple[str, str] | None = None


def extend(task: Task) -> list[Vocabulary]:
    recipe, base = task.recipe, task.base
    assert base
    units, reserved = _missing_units(task), [*recipe.specials, *recipe.added_tokens]
    scores = [_lowest_score(Pieces(base, reserved))] * len(units)
    pieces = Pieces(with_more(base, units, scores=scores), reserved)
    blocks = [trainable(block, recipe, pieces.tokens) for block in task.blocks()]

    seeds = 1 if pieces.kind == "BPE" else SEEDS_A_PIECE
    new_units = _ranked_units(pieces, units, blocks)
    merges = _new_merges(task, pieces, blocks, seeds * task.largest)
    vocabularies = []
    for size in task.sizes:
        assert size is not None
        chosen = _best(pieces, new_units, merges, size)
        if pieces.kind == "BPE":
            pairs = [one.merge for one in chosen if one.merge]
            vocabularies.append(Vocabulary([one.token for one in chosen], pairs))
        else:
            kept = [one.token for one in chosen if not one.merge]
            candidates = [one.token for one in merges[: seeds * size]]
            vocabularies.append(_pruned(task, pieces, blocks, kept, candidates, size))
    return vocabularies


def _missing_units(task: Task) -> list[str]:
    assert task.base
    old, recipe = all_ids(task.base), task.recipe
    if recipe.byte_level:
        return [CHARACTERS[byte] for byte in UTF8_BYTES if CHARACTERS[byte] not in old]
    # A token for a character of one byte would be no shorter than its fallback.
    return [
        u for u in alphabet_of(task) if u not in old and not (recipe.byte_fallback and u.isascii())
    ]


def _lowest_score(pieces: Pieces) -> float:
    if pieces.kind != "Unigram":
        return 0
    scores = zip(pieces.model["vocab"], pieces.is_text, strict=False)
    return float(min(score for (_, score), is_text in scores if is_text))


def _ranked_units(pieces: Pieces, units: list[str], blocks: list[WordCounts]) -> list[_Candidate]:
    if pieces.byte_level or not units:
        return [_Candidate(unit, 0) for unit in units]
    uses = token_uses(encoded(blocks, pieces.encoder()), len(pieces.tokens))[-len(units) :]
    found = [
        _Candidate(unit, times * (len(unit.encode()) - 1 if pieces.falls_back else 1))
        for unit, times in zip(units, uses.tolist(), strict=True)
        if times
    ]
    return sorted(found, key=lambda one: -one.saves)


def _best(
    pieces: Pieces, units: list[_Candidate], merges: list[_Candidate], size: int
) -> list[_Candidate]:
    """A unit is at least as frequent as any merge that holds it, so it ranks before them."""
    if pieces.byte_level and len(units) > size:
        raise ToksmithError(f"The base lacks {len(units)} bytes. Raise `vocab_size` to hold them.")
    # Text with an unknown character is lost, so those come first, in up to half of the new ids.
    first = len(units) if pieces.byte_level else 0 if pieces.falls_back else (size + 1) // 2
    others = sorted([*units[first:], *merges], key=lambda one: -one.saves)
    return [*units[:first], *others][:size]


def _new_merges(
    task: Task, pieces: Pieces, blocks: list[WordCounts], wanted: int
) -> list[_Candidate]:
    recipe, encode, spare = task.recipe, pieces.encoder(), 0
    if pieces.kind == "Unigram" and not recipe.max_token_length:
        recipe = recipe.model_copy(update={"max_token_length": LONGEST_PIECE})
    while True:
        merges = MergeList(recipe, pieces.tokens, apart=_kept_apart(pieces))
        merges.learn([encoded(blocks, encode)], len(pieces.tokens) + wanted + spare)
        new = _unseen(merges, {*pieces.tokens, *reserved_strings(recipe)}, pieces.kind == "BPE")
        if len(new) >= wanted or len(merges.pairs) < wanted + spare:
            return new
        spare = 2 * spare + 16 + wanted - len(new)


def _kept_apart(pieces: Pieces) -> Array:
    """The tokens that may not be joined: what is no text, and digits if the base joins none."""
    has_digit = np.array([not set(token).isdisjoint("0123456789") for token in pieces.tokens])
    is_long = np.array([len(token.removeprefix(pieces.prefix)) > 1 for token in pieces.tokens])
    joins_digits = (has_digit & is_long & pieces.is_text).any()
    # A byte-level base has a split that says what becomes of digits.
    return np.asarray(~pieces.is_text | (has_digit & (not joins_digits and not pieces.byte_level)))


def _unseen(merges: MergeList, taken: set[str], needs_its_parts: bool) -> list[_Candidate]:
    """Leave out a merge that spells a token which exists, and for BPE all that are built on it."""
    dropped: set[int] = set()
    kept = []
    # In a run, a pair is joined less often than it is counted. The merges must keep their order.
    saves = np.minimum.accumulate(merges.times).tolist()
    for number, (pair, times) in enumerate(zip(merges.pairs, saves, strict=True), merges.first):
        token = merges.tokens[number]
        if token in taken or (needs_its_parts and not dropped.isdisjoint(pair)):
            dropped.add(number)
        else:
            taken.add(token)
            kept.append(_Candidate(token, times, (merges.tokens[pair[0]], merges.tokens[pair[1]])))
    return kept


def _pruned(
    task: Task,
    widened: Pieces,
    blocks: list[WordCounts],
    units: list[str],
    candidates: list[str],
    size: int,
) -> Vocabulary:
    assert task.base
    tokens, scores = [*units, *candidates], []
    if model_type(task.base["model"]) == "Unigram":
        theirs = [score for _, score in widened.model["vocab"]]
        spellings = widened.encoder()(as_words(tokens, byte_level=widened.byte_level)).tolist()
        scores = [sum(theirs[n] for n in ids) + _BONUS * (len(ids) - 1) for ids in spellings]
    reserved = [*task.recipe.specials, *task.recipe.added_tokens]
    pieces = Pieces(with_more(task.base, tokens, scores=scores), reserved)
    first = len(pieces.tokens) - len(tokens)
    fixed = np.arange(len(pieces.tokens)) < first + len(units)
    present = pieces.pruned(
        blocks, fixed, np.flatnonzero(~fixed & pieces.reachable()), first + size
    )
    kept = np.flatnonzero(present[first:]).tolist()
    return Vocabulary([tokens[n] for n in kept], scores=[scores[n] for n in kept if scores])
