"""tokenizer_config.json, which lets `transformers.AutoTokenizer` open the folder."""

import json
from pathlib import Path

from toksmith.errors import ToksmithError
from toksmith.export.formats import Encoder, Facts
from toksmith.export.trained import Trained
from toksmith.recipe import chat

LIBRARY = "transformers"


def obstacle(_trained: Trained) -> None:
    return None


def write(trained: Trained, folder: Path) -> Facts:
    recipe, templates = trained.recipe, trained.chat_templates
    config: dict[str, object] = {
        "tokenizer_class": "PreTrainedTokenizerFast",  # A model's class would replace the split.
        "clean_up_tokenization_spaces": False,
        **(trained.base.settings if trained.base else {}),
        **{f"{role}_token": token for role, token in sorted(recipe.roles.items())},
    }
    if recipe.max_length:
        config["model_max_length"] = recipe.max_length
    is_configured = trained.base and trained.base.roles
    if "cls" in recipe.roles and "sep" in recipe.roles and not is_configured:
        config["model_input_names"] = ["input_ids", "token_type_ids", "attention_mask"]
    if trained.new_specials:
        listed = trained.base.settings.get("additional_special_tokens", []) if trained.base else []
        config["additional_special_tokens"] = [*listed, *trained.new_specials]
    if trained.own_chat_template:
        _check_chat(trained, trained.own_chat_template)
    if list(templates) == ["default"]:
        (folder / "chat_template.jinja").write_text(templates["default"], "utf-8", newline="")
    elif templates:
        config["chat_template"] = [{"name": n, "template": t} for n, t in templates.items()]
    (folder / "tokenizer_config.json").write_text(json.dumps(config, indent=2) + "\n")
    return {}


def _check_chat(trained: Trained, template: str) -> None:
    """A conversation must keep its text and its special tokens through the tokenizer."""
    engine, text = (
        trained.engine,
        chat.render(template, {str(r): t for r, t in trained.recipe.roles.items()}),
    )
    (ids,) = engine.encode([text], True)
    for token, number in engine.specials.items():
        if (
            token in text
            and number not in ids
            and not any(token in t != token for t in engine.specials)
        ):
            raise ToksmithError(
                f"`chat_template` prints {token}, which does not come out as one token."
            )


def encoder(folder: Path, _facts: Facts) -> Encoder:
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(folder, split_special_tokens=True)
    return lambda texts: tokenizer(texts, add_special_tokens=False, verbose=False)["input_ids"]
