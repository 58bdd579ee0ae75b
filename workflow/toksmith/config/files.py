"""Config files: which one applies, and the faults in its YAML that Snakemake does not name."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import yaml

from toksmith.errors import ToksmithError

DEFAULT_FILE = Path("config/config.yaml")


class SelectedSettings(NamedTuple):
    settings: dict[str, object]
    is_demo: bool


def select_settings(
    given: Mapping[str, object], files: Sequence[Path], demo_file: Path
) -> SelectedSettings:
    """Use the default config only where the user passed none; `--config` then overrides it."""
    for file in files:
        check_file(file)
    if files or {"corpora", "tokenizers", "evaluation"} & given.keys():
        return SelectedSettings(dict(given), is_demo=False)
    path = DEFAULT_FILE if DEFAULT_FILE.exists() else demo_file
    settings = {**settings_in(path), **given}
    # In a clone the demo is also the default file, which users edit to name their own corpora.
    corpora = settings.get("corpora")
    has_demo_corpus = isinstance(corpora, dict) and list(corpora) == ["stdlib"]
    return SelectedSettings(settings, is_demo=has_demo_corpus and path.samefile(demo_file))


def settings_in(path: Path) -> dict[str, object]:
    check_file(path)
    return dict(yaml.safe_load(path.read_bytes()) or {})


def check_file(path: Path) -> None:
    """Name the file and line of bad syntax, a repeated key, or an anchor that holds itself."""
    try:
        text = path.read_bytes()
    except OSError as error:
        raise ToksmithError(f"Config error: {path}: {error.strerror}. Check its name.") from None
    try:
        root = yaml.compose(text, yaml.SafeLoader)
    except yaml.YAMLError as error:
        with suppress(ValueError):
            json.loads(text)  # JSON may be indented with tabs.
            return
        raise _syntax_error(path, error) from None
    if root and not isinstance(root, yaml.MappingNode):
        raise _at(path, root.start_mark, "a config is `key: value` entries, such as `corpora:`")
    if root:
        _check_node(path, root, [], set())


def _check_node(
    path: Path, node: yaml.Node, above: list[yaml.Node], checked: set[yaml.Node]
) -> None:
    if node in above:
        raise _at(path, node.start_mark, "this anchor is used inside itself; remove that alias")
    if node in checked or isinstance(node, yaml.ScalarNode):
        return
    children = node.value
    if isinstance(node, yaml.MappingNode):
        children, seen = [value for _, value in node.value], set()
        for name, _ in node.value:  # YAML would keep the last, and lose a corpus unseen.
            if not isinstance(name, yaml.ScalarNode):
                raise _at(path, name.start_mark, "a key must be a name; put it in quotes")
            if name.value in seen:
                raise _at(path, name.start_mark, f"`{name.value}` is given twice; keep one")
            seen.add(name.value)
    for child in children:
        _check_node(path, child, [*above, node], checked)
    checked.add(node)


def _syntax_error(path: Path, error: yaml.YAMLError) -> ToksmithError:
    if not isinstance(error, yaml.MarkedYAMLError) or not error.problem_mark:
        return ToksmithError(f"Config error: {path} is not text in UTF-8. Save it as that.")
    has_tab = "'\\t'" in str(error.problem)
    problem = "YAML allows no tab here; use spaces" if has_tab else f"not YAML: {error.problem}"
    return _at(path, error.problem_mark, problem)


def _at(path: Path, mark: yaml.Mark, problem: str) -> ToksmithError:
    return ToksmithError(f"Config error: {path}, line {mark.line + 1}: {problem}.")
