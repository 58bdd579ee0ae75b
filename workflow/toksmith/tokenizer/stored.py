"""A tokenizer in the store, as later jobs see it: one that the run exported, or a reference."""

import json
import threading
from typing import TYPE_CHECKING

import msgspec

from toksmith.errors import ToksmithError
from toksmith.recipe.portable import CustomStep
from toksmith.store.artifacts import Input, StoredFile
from toksmith.store.store import Store
from toksmith.tokenizer.locating import Files
from toksmith.words.components import Spec

if TYPE_CHECKING:
    from toksmith.tokenizer.tokenizer import Tokenizer

_loaded: dict[str, "Tokenizer"] = {}  # The latest, by digest.
_loading = threading.Lock()


class TokenizerFacts(msgspec.Struct, frozen=True):
    """What the report says of a tokenizer."""

    model: str
    vocab_size: int
    lossy: list[str] = []
    notes: list[str] = []
    absent: dict[str, str] = {}  # Each file that a setting has cost it, with the reason.
    hub: str | None = None
    revision: str | None = None


class StoredTokenizer(Input, frozen=True):
    """Its digest covers what decides its ids and its decoding."""

    files: dict[str, StoredFile]
    trained_here: bool
    # The only custom steps that `load` may run.
    recipe_steps: dict[str, CustomStep] = msgspec.field(default_factory=dict)

    def load(self) -> "Tokenizer":
        """A job's threads share one loaded tokenizer."""
        from toksmith.tokenizer.tokenizer import Tokenizer

        with _loading:
            if self.digest not in _loaded:
                _loaded.clear()
                files = self.read()
                if self.recipe_steps:
                    self.require_recipe_steps(files)
                _loaded[self.digest] = Tokenizer(files, trust_code=bool(self.recipe_steps))
            return _loaded[self.digest]

    def require_recipe_steps(self, files: Files) -> None:
        """Refuse the `files` of a store entry whose custom steps are not those of the recipe."""
        steps = self.recipe_steps.items()
        expected_classes = {kind: step.class_name for kind, step in steps}
        expected_sources = {f"custom_{kind}.py": step.source.encode() for kind, step in steps}
        classes = json.loads(files["manifest.json"]).get("custom")
        sources = {name: content for name, content in files.items() if name.endswith(".py")}
        if classes != expected_classes or sources != expected_sources:
            manifest = self.files["manifest.json"]
            Store(manifest.store).set_aside(manifest.key)
            raise ToksmithError(
                f"{manifest.location} lists custom steps that are not the recipe's. They were not "
                "run, and the entry was set aside. Check who can write to the store, and run again "
                "to rebuild it."
            )

    def read(self) -> Files:
        return {name: file.checked().read_bytes() for name, file in self.files.items()}

    def spec(self) -> Spec:
        """Its tokenizer.json, for a base or for what is made of one."""
        from toksmith.tokenizer.engines.json import JsonEngine

        engine = self.load().engine
        if not isinstance(engine, JsonEngine) or engine.custom_steps:
            raise ToksmithError(
                "A base needs a tokenizer.json, with no custom steps. transformers writes one with "
                "`AutoTokenizer.from_pretrained(...).save_pretrained(...)`."
            )
        return engine.spec


class TokenizerOutput(msgspec.Struct, frozen=True):
    """The output of both `export` and `fetch`."""

    tokenizer: StoredTokenizer
    facts: TokenizerFacts
    key: str
    libraries: dict[str, str]
    uses: StoredFile | None = None  # How often the encoded training text holds each token.
    old_ids: StoredFile | None = None  # If it keeps the tokens of a base.
