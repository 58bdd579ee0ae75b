"""The models. Each has one file, with its defaults, checks, resources and native trainer.

A trainer imports what it needs as it runs, because planning imports this package too.
"""

from typing import TYPE_CHECKING

from toksmith.training.models.adapted import Extension, Shrinking
from toksmith.training.models.atoms import AtomBpe
from toksmith.training.models.bpe import Bpe
from toksmith.training.models.characters import Characters
from toksmith.training.models.model import Model
from toksmith.training.models.optimal import Optimal
from toksmith.training.models.parity import ParityBpe
from toksmith.training.models.superword import SuperwordBpe
from toksmith.training.models.unigram import Unigram
from toksmith.training.models.wordlevel import WordLevel
from toksmith.training.models.wordpiece import WordPiece

if TYPE_CHECKING:
    from toksmith.recipe.settings import Recipe

MODELS: dict[str, Model] = {
    "bpe": Bpe(),
    "wordpiece": WordPiece(),
    "unigram": Unigram(),
    "wordlevel": WordLevel(),
    "char": Characters(),
    "superbpe": SuperwordBpe(),
    "optimal": Optimal(),
    "parity-bpe": ParityBpe(),
}


def model_of(recipe: "Recipe") -> Model:
    """Some are chosen by a key of their own rather than by `model`."""
    if recipe.extend:
        return Extension()
    if recipe.shrink:
        return Shrinking()
    return AtomBpe() if recipe.whole_atoms else MODELS[recipe.model]
