"""Run a task on its backend, and check what came back."""

from collections.abc import Sequence

from toksmith.errors import ToksmithError
from toksmith.tokenizer.word_encoder import word_encoder
from toksmith.training.backends import BACKENDS
from toksmith.training.merge_list import encoded, token_uses
from toksmith.training.task import Task
from toksmith.training.vocabulary import Blueprint, Vocabulary, assemble
from toksmith.words.components import all_ids


def learned_sizes(blueprint: Blueprint, vocab_sizes: Sequence[int | None]) -> list[int | None]:
    """How many tokens the trainer must learn for each `vocab_size`."""
    taken = blueprint.taken_ids
    for size in vocab_sizes:
        if size and size <= taken - bool(blueprint.recipe.extend):  # It may only add what is named.
            raise ToksmithError(
                f"`vocab_size` {size} counts every id, and {taken} are taken. Raise it."
            )
    return [size and size - taken for size in vocab_sizes]


def train(task: Task, blueprint: Blueprint) -> list[Vocabulary]:
    vocabularies, taken = BACKENDS[task.recipe.backend].train(task), blueprint.taken_ids
    for size, vocabulary in zip(task.sizes, vocabularies, strict=True):
        if size is not None:
            _check_size(taken + size, taken + len(vocabulary.tokens))
    return vocabularies


def uses_by_token(
    task: Task, blueprint: Blueprint, vocabulary: Vocabulary
) -> dict[str, int] | None:
    """How often each token occurs in the encoded training text, if all its words were counted."""
    recipe = task.recipe
    if vocabulary.uses:
        pairs = zip(vocabulary.tokens, vocabulary.uses, strict=True)
        return {token: times for token, times in pairs if times}
    if task.span_tables or recipe.sentencepiece:
        return None
    if recipe.specials and not blueprint.base:  # Which of them is the unknown one is all the same.
        stand_in = recipe.model_copy(update={"roles": {"unk": recipe.specials[0]}})
        blueprint = blueprint._replace(recipe=stand_in)
    spec = assemble(blueprint, vocabulary)
    if not (encode := word_encoder(spec["model"], recipe.specials, byte_level=recipe.byte_level)):
        return None
    ids = all_ids(spec)
    uses = token_uses(encoded(task.blocks(), encode), max(ids.values()) + 1).tolist()
    return {token: uses[number] for token, number in ids.items() if uses[number]}


def _check_size(asked: int, made: int) -> None:
    if made < asked:
        raise ToksmithError(
            f"The training text can fill a `vocab_size` of {made}, not {asked}. Lower it to {made} "
            "or less, or train on more text."
        )
    if made > asked:
        raise ToksmithError(
            f"The alphabet and the special tokens need a `vocab_size` of {made}, not {asked}. "
            "Raise it, or leave out rare characters with `max_alphabet`."
        )
