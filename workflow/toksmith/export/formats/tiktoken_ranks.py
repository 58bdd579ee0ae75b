"""tokenizer.tiktoken: a token in base64 and its id, one a line."""

import base64
import os
import re
from pathlib import Path

from toksmith.export.formats import Encoder, Facts, Obstacle
from toksmith.export.trained import Trained
from toksmith.recipe.settings import Regex
from toksmith.training.pipeline import split_pattern

LIBRARY = "tiktoken"
# Its engine reads these otherwise than that of `tokenizers` does. Each alternative before the
# group passes over something that both read alike.
_READ_DIFFERENTLY = re.compile(
    r"\\[pP]\{\w+\}|\\[sSdrnt]|\\[^\w<>]|(\\.|\{\d*,?\d*\}\+|\{\d+\}\?|\{,|\$|\[:|--|~~|\(\?<)"
)


def obstacle(trained: Trained) -> Obstacle | None:
    recipe, pattern = trained.recipe, split_pattern(trained.recipe)
    if trained.not_plain_bpe:
        return trained.not_plain_bpe
    if recipe.base or recipe.whole_atoms:
        return Obstacle(
            "tiktoken orders merges by id, which holds only for a BPE learned from nothing",
            by_a_setting=not recipe.base,
        )
    if trained.engine.spec["normalizer"]:
        return Obstacle(
            "tiktoken rewrites no text; remove `normalize`, `lowercase` and `prefix_space`"
        )
    if not pattern:
        return Obstacle("tiktoken needs a split pattern, such as `pattern: o200k`")
    if isinstance(recipe.pattern, Regex):
        from toksmith.words.automaton import compile_pattern, has_gaps

        for unlike in filter(None, _READ_DIFFERENTLY.findall(pattern)):
            return Obstacle(f"tiktoken may read the {unlike} in this pattern differently")
        if not (automaton := compile_pattern(pattern)):
            return Obstacle("tiktoken drops unmatched text, and this pattern may leave some")
        if has_gaps(automaton):
            return Obstacle(r"tiktoken drops unmatched text; end the pattern with |[\s\S]")
    return None


def write(trained: Trained, folder: Path) -> Facts:
    specials = trained.engine.specials
    special_ids = set(specials.values())
    lines = (
        b"%s %d\n" % (base64.b64encode(spelling), number)
        for number, spelling in enumerate(trained.engine.spellings)
        if number not in special_ids
    )
    (folder / "tokenizer.tiktoken").write_bytes(b"".join(lines))
    return {"pattern": split_pattern(trained.recipe), "special_tokens": specials}


def encoder(folder: Path, facts: Facts) -> Encoder:
    import tiktoken.load

    os.environ["TIKTOKEN_CACHE_DIR"] = ""  # It would cache a local file by its path.
    encoding = tiktoken.Encoding(
        "export",
        pat_str=facts["pattern"],
        mergeable_ranks=tiktoken.load.load_tiktoken_bpe(str(folder / "tokenizer.tiktoken")),
        special_tokens=facts["special_tokens"],
    )
    return lambda texts: [encoding.encode_ordinary(text) for text in texts]
