"""A base's settings for transformers, with those that its tokenizer's class would supply.

Our folders name the generic class, since a model's own would replace the split. That class has no
defaults, so what GPT-2's or BERT's takes for granted must be written out.
"""

import json
import re
from collections.abc import Collection
from typing import NamedTuple

from toksmith.recipe.roles import USUAL_SPELLINGS
from toksmith.tokenizer.locating import MODEL_CONFIG, NAMED_TEMPLATE, Files
from toksmith.tokenizer.transformers_files import Config, config_in, content_of


class _Class(NamedTuple):
    model_types: str  # Those that get it when the tokenizer's own config names no class.
    roles: dict[str, str]
    others: Config = {}  # noqa: RUF012 (It is never changed.)


_END = "<|endoftext|>"
_BERT = {role: f"[{role.upper()}]" for role in ("unk", "sep", "pad", "cls", "mask")}
_TYPE_IDS: Config = {"model_input_names": ["input_ids", "token_type_ids", "attention_mask"]}
_SENTENCE = {"bos": "<s>", "eos": "</s>", "unk": "<unk>"}
_ROBERTA = _SENTENCE | {"cls": "<s>", "sep": "</s>", "pad": "<pad>", "mask": "<mask>"}
_LEFT: Config = {"padding_side": "left"}
_CLASSES = {
    "GPT2": _Class(
        "gpt2 gpt_neo gptj gpt_bigcode codegen opt phi starcoder2",
        dict.fromkeys(("bos", "eos", "unk"), _END),
    ),
    "GPTNeoX": _Class(
        "gpt_neox mamba mamba2 mpt olmo rwkv",
        dict.fromkeys(("bos", "eos", "unk"), _END) | {"pad": "<|padding|>"},
    ),
    "Qwen2": _Class("qwen2 qwen2_moe qwen3 qwen3_moe", dict.fromkeys(("eos", "unk", "pad"), _END)),
    "Bert": _Class("bert electra ernie mobilebert convbert", _BERT, _TYPE_IDS),
    "DistilBert": _Class("distilbert", _BERT),
    "Roberta": _Class("roberta bart longformer", _ROBERTA),
    "Bart": _Class("", _ROBERTA),
    "XLMRoberta": _Class("xlm-roberta xlm-roberta-xl", _ROBERTA),
    "T5": _Class("t5 mt5", {"eos": "</s>", "unk": "<unk>", "pad": "<pad>"}),
    "Llama": _Class("llama", _SENTENCE, _LEFT),
    "Gemma": _Class(
        "gemma gemma2 gemma3 gemma3_text",
        {role: f"<{role}>" for role in ("bos", "eos", "unk", "pad", "mask")},
        _LEFT,
    ),
    "Cohere": _Class("cohere cohere2", {}, _LEFT),
}
# They describe the base's own files or code.
_NOT_KEPT = re.compile(
    r"tokenizer_class|auto_map|added_tokens_decoder|vocab_size|backend|is_local|_?name_or_path"
    r"|.+_files?|chat_template"
)


class Configuration(NamedTuple):
    settings: Config  # All but the roles and the chat templates.
    roles: dict[str, str]
    chat_templates: dict[str, str]  # By name. The usual one is `default`.


def configuration_of(files: Files, tokens: Collection[str]) -> Configuration:
    stated = config_in(files)
    name = _class_name(stated, json.loads(files.get(MODEL_CONFIG, "{}")))
    usual = _CLASSES.get(name, _Class("", {}))
    settings = usual.others | {k: v for k, v in stated.items() if not _NOT_KEPT.fullmatch(k)}

    roles = {}
    for role in USUAL_SPELLINGS:
        token = settings.pop(f"{role}_token", usual.roles.get(role))
        if token and content_of(token) in tokens:
            roles[role] = content_of(token)

    listed = settings.pop("additional_special_tokens", None) or []
    if isinstance(settings.get("extra_special_tokens"), list):  # Only release 5 reads it so.
        listed = settings.pop("extra_special_tokens") or listed
    if name == "T5" and not listed:
        sentinels = (f"<extra_id_{n}>" for n in range(settings.get("extra_ids", 100)))
        listed = [token for token in sentinels if token in tokens]
    if listed:
        settings["additional_special_tokens"] = list(map(content_of, listed))
    return Configuration(settings, roles, _chat_templates(files, stated))


def _class_name(stated: Config, model: Config) -> str:
    if name := stated.get("tokenizer_class") or model.get("tokenizer_class"):
        return str(name).removesuffix("Fast").removesuffix("Tokenizer")
    kind = model.get("model_type")
    return next((name for name, one in _CLASSES.items() if kind in one.model_types.split()), "")


def _chat_templates(files: Files, stated: Config) -> dict[str, str]:
    """Files outrank the config, as they do in transformers."""
    found = {"default": files["chat_template.jinja"]} if "chat_template.jinja" in files else {}
    for file, source in sorted(files.items()):
        if file.startswith(NAMED_TEMPLATE):
            found[file.removeprefix(NAMED_TEMPLATE).removesuffix(".jinja")] = source
    if found:
        return {name: source.decode() for name, source in found.items()}
    templates = stated.get("chat_template") or {}
    if isinstance(templates, list):
        return {one["name"]: one["template"] for one in templates}
    return {"default": templates} if isinstance(templates, str) else dict(templates)
