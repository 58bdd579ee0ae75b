"""BPE over SMILES that keeps atoms whole, in a stock tokenizer.json.

The first merges spell out every atom seen, from its left end: [ n, [n H, [nH ]. They outrank all
others, so each such atom is one token before any merge across atoms applies.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from toksmith.errors import require
from toksmith.recipe.patterns import PATTERNS
from toksmith.training.models.model import Model

if TYPE_CHECKING:
    from toksmith.recipe.settings import Recipe
    from toksmith.training.task import Task
    from toksmith.training.vocabulary import Vocabulary


class AtomBpe(Model):
    backends = ("native", "huggingface", "sentencepiece")  # So that `check` gives the remedy.

    def check(self, recipe: Recipe) -> None:
        require(
            (recipe.model, recipe.backend, recipe.byte_level) == ("bpe", "native", True),
            "`whole_atoms` needs native byte-level BPE",
        )

    def train(self, task: Task) -> list[Vocabulary]:
        from toksmith.arrays import as_arrow
        from toksmith.training.merge_list import MergeList
        from toksmith.training.trainable import alphabet_of, as_tokens, whole_words
        from toksmith.words.counts import combine, split_further
        from toksmith.words.splitter import pattern_splitter

        recipe = task.recipe
        by_atoms = pattern_splitter(PATTERNS["smiles"])
        seen = whole_words(combine(split_further(one, by_atoms) for one in task.blocks()), recipe)
        atoms = {"Cl", "Br", *as_tokens(as_arrow(seen.words), recipe)}
        merges = MergeList(recipe, alphabet_of(task))
        ids = {token: number for number, token in enumerate(merges.tokens)}
        # Bracket atoms come first, so that [Cl-] is joined before Cl.
        for atom in sorted(atoms, key=lambda atom: (not atom.startswith("["), atom)):
            for length in range(2, len(atom) + 1):
                if atom[:length] not in ids:
                    ids[atom[:length]] = len(merges.tokens)
                    merges.add(ids[atom[: length - 1]], ids[atom[length - 1]])
        least = len(merges.tokens)
        merges.learn([merges.encoded(task.blocks())], task.largest)
        return [merges.vocabulary(max(size or 0, least)) for size in task.sizes]
