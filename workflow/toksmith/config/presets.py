"""Presets: named defaults for a tokenizer's keys."""

from functools import cache
from pathlib import Path

import yaml

from toksmith.errors import ToksmithError, nearest


@cache
def presets() -> dict[str, dict[str, object]]:
    text = Path(__file__).with_name("presets.yaml").read_bytes()
    return dict(yaml.safe_load(text))


def preset_named(name: str) -> dict[str, object]:
    if not (preset := presets().get(name.strip().lower())):
        raise ToksmithError(f"no preset is named {name}; {nearest(name, presets())}")
    return {key: value for key, value in preset.items() if key != "about"}


def with_preset(settings: object) -> object:
    if not isinstance(settings, dict) or not isinstance(settings.get("preset"), str):
        return settings
    try:
        preset = preset_named(settings["preset"])
    except ToksmithError as error:
        raise ValueError(error) from None
    merged = preset | settings
    for section in ("sentencepiece", "roles"):
        ours, theirs = preset.get(section), settings.get(section)
        if isinstance(ours, dict) and isinstance(theirs, dict):
            merged[section] = ours | theirs
    return merged
