"""Keep the tokens of a base that the training text needs most, in their old order.

What stays in any case: added and special tokens, and every token without which some text would be
lost. Tokens that the text never holds fill any room that is left, the likeliest first.
"""

import numpy as np

from toksmith.arrays import TEXT, as_arrow
from toksmith.errors import ToksmithError
from toksmith.kernels.ragged import Array, Ragged
from toksmith.kernels.spell import unit_counts
from toksmith.tokenizer.word_encoder import as_words
from toksmith.training.adapting.pieces import Pieces
from toksmith.training.merge_list import encoded, token_uses
from toksmith.training.task import Task
from toksmith.training.vocabulary import Vocabulary
from toksmith.words.normalizer import library_parts

_FIRST_RANK = 100  # Of id 0, in Zipf's law.
_BLOCK, _OF_ITS_BLOCK, _SHARPNESS = 128, 0.1, 3


def shrink(task: Task) -> list[Vocabulary]:
    assert task.base
    pieces = Pieces(task.base, [*task.recipe.specials, *task.recipe.added_tokens])
    reachable = pieces.is_text & pieces.reachable()
    if pieces.kind == "WordPiece":
        reachable &= _can_be_in_a_word(pieces)
    is_a_token = np.array(list(map(bool, pieces.tokens)))
    fixed = (is_a_token & ~pieces.is_text) | (reachable & _prevents_loss(pieces))
    optional, least = reachable & ~fixed, int(fixed.sum())
    sizes = [size or 0 for size in task.sizes]
    _check_sizes(sizes, least, least + int(optional.sum()))

    likelihood = _likelihood(task, pieces)
    if pieces.kind == "BPE":
        ranking = _by_need(task, pieces, optional, likelihood)
        kept = [np.append(np.flatnonzero(fixed), ranking[: size - least]) for size in sizes]
    else:
        blocks, order = list(task.blocks()), np.argsort(-likelihood, kind="stable")
        choices = order[optional[order]]
        kept = [np.flatnonzero(pieces.pruned(blocks, fixed, choices, size)) for size in sizes]
    return [Vocabulary([pieces.tokens[n] for n in sorted(ids.tolist())]) for ids in kept]


def _check_sizes(sizes: list[int], least: int, most: int) -> None:
    if min(sizes) < least:
        raise ToksmithError(
            f"The base's special tokens and alphabet take {least} ids, and text would be lost "
            f"without them. Raise `vocab_size` from {min(sizes)} to at least that."
        )
    if max(sizes) > most:
        raise ToksmithError(
            f"The base has only {most} tokens that can be reached. Lower `vocab_size` from "
            f"{max(sizes)}, or use `extend`."
        )


def _can_be_in_a_word(pieces: Pieces) -> Array:
    """BERT has tokens such as [unused5] and ##! that its own split never lets through."""
    parts = library_parts(pieces.spec["normalizer"], pieces.spec["pre_tokenizer"])

    def is_one_word(text: str) -> bool:
        seen = parts.normalizer.normalize_str(text) if parts.normalizer else text
        words = parts.pre_tokenizer.pre_tokenize_str(seen) if parts.pre_tokenizer else [(seen, 0)]
        return [word for word, _ in words] == [text]

    def can_be(token: str) -> bool:
        if not (tail := token.removeprefix(pieces.prefix)) or tail == token:
            return is_one_word(token)
        return is_one_word(f"a{tail}") or is_one_word(tail[0] + tail)

    return np.array(list(map(can_be, pieces.tokens)))


def _prevents_loss(pieces: Pieces) -> Array:
    """Single units, and the tokens that single units cannot spell."""
    if pieces.falls_back:  # Bytes spell any character, but a decoder may not make a space of them.
        return np.array([len(token.encode()) == 1 or token == "▁" for token in pieces.tokens])
    known, prefix = set(pieces.tokens), pieces.prefix

    def is_needed(token: str) -> bool:
        head = len(prefix) + 1 if token.startswith(prefix) else 1
        units = [token[:head], *(prefix + unit for unit in token[head:])]
        return len(units) == 1 or not known.issuperset(units)

    return np.array(list(map(is_needed, pieces.tokens)))


def _likelihood(task: Task, pieces: Pieces) -> Array:
    """A guess at how often more text of this kind would hold each token.

    A base's frequent tokens have its low ids. That frequency is scaled by how much more or less
    the text uses the token's least used unit than the base did, which tells the scripts apart.
    """
    spelt = as_words(
        (token.removeprefix(pieces.prefix) for token in pieces.tokens), byte_level=pieces.byte_level
    )
    if not pieces.byte_level:
        texts = as_arrow(spelt, TEXT).to_pylist()
        points = np.frombuffer("".join(texts).encode("utf-32-le"), "<u4")
        spelt = Ragged.from_lengths(points, list(map(len, texts)))
    ours = (
        np.sum([unit_counts(*one.read().table, byte_level=True) for one in task.word_tables], 0)
        if pieces.byte_level
        else task.characters
    )
    assert ours is not None
    prior = 1 / (np.arange(spelt.rows) + _FIRST_RANK)
    theirs = np.bincount(spelt.flat, np.repeat(prior, spelt.lengths), len(ours))
    ratios = (ours + 1) / np.maximum(theirs, 1e-30)
    if not pieces.byte_level:  # A narrow text lacks many characters of its own script.
        by_block = [counts.reshape(-1, _BLOCK).sum(axis=1) for counts in (ours, theirs)]
        ratios += _OF_ITS_BLOCK * np.repeat(by_block[0] / np.maximum(by_block[1], 1e-30), _BLOCK)
        ratios[ord("▁")] = np.inf
    ratios[ord(" ")] = np.inf  # A space belongs to every script.
    least = np.minimum.reduceat(np.append(ratios[spelt.flat], np.inf), spelt.offsets[:-1])
    return np.asarray(prior * least**_SHARPNESS)


def _by_need(task: Task, pieces: Pieces, optional: Array, likelihood: Array) -> Array:
    """BPE's optional tokens, by how often the text makes each, if only as a step to another.

    A token comes after the parts of its last merge, so each prefix of the order can be reached.
    """
    times = token_uses(encoded(task.blocks(), pieces.encoder()), len(pieces.tokens)).tolist()
    parts, lengths = pieces.encoder(whole_words=False)(pieces.words).tolist(), pieces.words.lengths
    shortest_first = sorted(np.flatnonzero(optional).tolist(), key=lengths.tolist().__getitem__)
    for token in reversed(shortest_first):
        if parts[token] == [token]:  # A character, which would fall back to its bytes.
            times[token] *= int(lengths[token]) - 1
        else:
            for part in parts[token]:
                times[part] += times[token]
    odds = np.where(optional, likelihood, np.inf).tolist()
    for token in shortest_first:
        odds[token] = min(odds[token], *(odds[part] for part in parts[token]))
    return np.array(sorted(shortest_first, key=lambda n: (-times[n], -odds[n])), np.int64)
