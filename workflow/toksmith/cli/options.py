"""The kinds of value that the commands' options take."""

import os
import re
from pathlib import Path


def path(text: str) -> Path:
    """A shell leaves the ~ in --out=~/a as it is."""
    return Path(os.path.expanduser(text))


def age(text: str) -> float:
    """In seconds. A bare number, and an `m` that may mean months or minutes, are refused."""
    from humanfriendly import InvalidTimespan, parse_timespan

    remedy = "write it like 90min, 12h, 30d, 26w or 1y"
    if re.fullmatch(r"(?i)[\d.\s]+m?", text):
        raise ValueError(f"{text} has no clear unit; {remedy}")
    try:
        return float(parse_timespan(text))
    except InvalidTimespan:
        raise ValueError(f"cannot read {text!r}; {remedy}") from None


def size(text: str) -> int:
    from toksmith.config_fields import parse_size

    return 0 if text == "0" else parse_size(text)
