"""Chat templates: ours by name, or a user's Jinja file, rendered as transformers renders them."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NoReturn

NAMED = {
    "chatml": """\
{%- for message in messages %}
    {{- '<|im_start|>' + message['role'] + '\\n' + message['content'] + '<|im_end|>\\n' }}
{%- endfor %}
{%- if add_generation_prompt %}
    {{- '<|im_start|>assistant\\n' }}
{%- endif %}
"""
}
_GENERATION = re.compile(r"\{%(-?)\s*(end)?generation\s*(-?)%\}")  # A tag of transformers' own.
_SPECIAL = re.compile(r"<[|｜][^\s<>|｜'\"{}]+[|｜]>|</?s>|<\w+_of_\w+>|\[/?[A-Z][A-Z_]{2,}\]")
_COMMENT = re.compile(r"(?s)\{#.*?#\}")
SAMPLE = [
    {"role": "user", "content": "What is in the box?"},
    {"role": "assistant", "content": "A kite."},
    {"role": "user", "content": "Which colour?"},
]


def source_of(name_or_path: str) -> str:
    """Raises ValueError, with the remedy."""
    if named := NAMED.get(name_or_path.strip().lower()):
        return named
    try:
        return Path(os.path.expanduser(name_or_path)).read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError):
        raise ValueError(
            f"`chat_template` is chatml or a Jinja file in UTF-8, and {name_or_path} is neither"
        ) from None


def render(source: str, roles: Mapping[str, str]) -> str:
    """The `SAMPLE` conversation, ready for an answer. Raises ValueError, with the remedy."""
    import jinja2.sandbox

    def refuse(message: str) -> NoReturn:
        raise jinja2.TemplateError(message)

    sandbox = jinja2.sandbox.ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    sandbox.filters["tojson"] = lambda value, **_: json.dumps(value)
    sandbox.globals |= {"raise_exception": refuse, "strftime_now": lambda _: "today"}
    tokens = {f"{role}_token": token for role, token in roles.items()}
    plain = _GENERATION.sub(
        lambda t: f"{{%{t[1]} {'endif' if t[2] else 'if true'} {t[3]}%}}", source
    )
    try:
        text = sandbox.from_string(plain).render(
            messages=SAMPLE, add_generation_prompt=True, **tokens
        )
    except (jinja2.TemplateError, TypeError, ArithmeticError) as error:
        line = f", line {error.lineno}" if isinstance(error, jinja2.TemplateSyntaxError) else ""
        raise ValueError(f"`chat_template`{line}: {error}; mend it") from None
    if SAMPLE[-1]["content"] not in text:
        raise ValueError("`chat_template` does not print the user's message; mend it")
    return text


def roles_used(source: str) -> set[str]:
    return set(re.findall(r"\b(bos|eos|pad|unk)_token\b", _COMMENT.sub("", source)))


def special_tokens_in(source: str, roles: Mapping[str, str]) -> list[str]:
    """Those with a usual spelling. Some show only once it is rendered, as in '<|' + role + '|>'."""
    text = _COMMENT.sub("", source) + render(source, roles)
    return list(dict.fromkeys(_SPECIAL.findall(text)))
