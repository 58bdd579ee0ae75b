"""Write the files that follow from the config models: python docs/generate.py"""

import json
import re
import typing
from pathlib import Path

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from toksmith.config import config
from toksmith.config.sweeps import SWEPT
from toksmith.corpus import settings as corpora
from toksmith.evaluation import settings as evaluation
from toksmith.evaluation.metrics import METRICS
from toksmith.recipe import settings as recipe
from toksmith.training.models import MODELS
from toksmith.training.pipeline import counting_components
from toksmith.words.normalizer import library_parts

ROOT = Path(__file__).resolve().parents[1]
SECTIONS: dict[str, type[BaseModel]] = {
    "Top level": config.Config,
    "`corpora.NAME` and `evaluation.texts.NAME`": corpora.Corpus,
    "`datasets.NAME`": corpora.Dataset,
    "`tokenizers.NAME`": recipe.Recipe,
    "`tokenizers.NAME.pattern`, as a mapping": recipe.Regex,
    "`tokenizers.NAME.template`": recipe.Template,
    "`tokenizers.NAME.sentencepiece`": recipe.SentencePiece,
    "`tokenizers.NAME.superword`": recipe.Superword,
    "`tokenizers.NAME.balance`": recipe.Balance,
    "`evaluation`": evaluation.Evaluation,
    "`evaluation.parallel`": evaluation.Parallel,
    "`evaluation.require`, each entry": evaluation.Requirement,
    "`encode.NAME`": config.Encoding,
}


def choices(annotation: typing.Any) -> list[str]:
    if typing.get_origin(annotation) is typing.Literal:
        return list(typing.get_args(annotation))
    return [choice for argument in typing.get_args(annotation) for choice in choices(argument)]


def key_row(name: str, field: FieldInfo) -> str:
    plain = isinstance(field.default, bool | int | float | str)
    default = (
        "needed"
        if field.is_required()
        else f"`{json.dumps(field.default)}`".replace('"', "")
        if plain
        else ""
    )
    values = MODELS if name == "model" else choices(field.annotation)
    options = ", ".join(f"`{choice}`" for choice in values)
    about = f"{field.description}{f' Values: {options}.' * bool(options)}".replace("|", "\\|")
    return f"| `{name}` | {default} | {about} |\n"


def key_tables() -> str:
    return "\n".join(
        f"## {title}\n\n{model.__doc__}\n\n| Key | Default | Meaning |\n| --- | --- | --- |\n"
        + "".join(key_row(name, field) for name, field in model.model_fields.items())
        for title, model in SECTIONS.items()
    )


def with_short_forms(schema: typing.Any) -> typing.Any:
    """One value may stand for a list of it, and a path for a corpus or a parallel set."""
    if isinstance(schema, list):
        return list(map(with_short_forms, schema))
    if not isinstance(schema, dict):
        return schema
    schema = {key: with_short_forms(value) for key, value in schema.items()}
    if schema.get("type") == "array" and "items" in schema:
        return {"anyOf": [schema, schema["items"]]}
    if schema.get("title") in ("Corpus", "Parallel") and "properties" in schema:
        return {"anyOf": [schema, schema["properties"]["path"]]}
    return schema


def pattern_table() -> str:
    text = "He's paid 12345 to getUserName(नमस्ते)"
    rows = f"| `pattern` | `{text}` |\n| --- | --- |\n"
    for name in ("o200k", "llama3", "qwen2", "gpt2", "metaspace", "whitespace", "words", "bert"):
        split = counting_components(recipe.Recipe(pattern=name, byte_level=False))
        cuts = library_parts(None, split["pre_tokenizer"]).pre_tokenizer.pre_tokenize_str(text)
        words = " ".join(f"`{word.replace(' ', '·')}`" for word, _ in cuts)
        rows += f"| `{name}` | {words} |\n"
    return rows


def generated() -> dict[Path, str]:
    metrics = "| Metric | Definition |\n| --- | --- |\n"
    metrics += "".join(f"| `{name}` | {metric.about} |\n" for name, metric in METRICS.items())
    schema = with_short_forms(config.Config.model_json_schema())
    schema["$defs"]["Recipe"]["properties"]["model"]["enum"] = list(MODELS)
    for key in SWEPT:
        one = schema["$defs"]["Recipe"]["properties"][key]
        schema["$defs"]["Recipe"]["properties"][key] = {
            "anyOf": [one, {"type": "array", "items": one}]
        }
    files = {ROOT / "workflow/schemas/config.schema.json": json.dumps(schema, indent=1) + "\n"}
    for path, text in (
        (ROOT / "config/README.md", key_tables()),
        (ROOT / "docs/evaluation.md", metrics),
        (ROOT / "docs/patterns.md", pattern_table()),
    ):
        before, _, after = re.split(
            r"(?s)(?<=<!-- generated -->\n)(.*?)(?=<!-- end -->)", path.read_text()
        )
        files[path] = before + text + after
    return files


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text)
