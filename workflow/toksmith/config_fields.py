"""What the config's sections share: their base class, and the kinds of value that keys take."""

import os
import re
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ByteSize,
    ConfigDict,
    Field,
    TypeAdapter,
)

Value = TypeVar("Value")
LARGEST = 10**18  # Any number in a config must fit the kernels' 64 bits, also when summed.
_SIZE = re.compile(r"\s*(\d+|\d*\.?\d+\s*[A-Za-z]+)\s*")


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        defer_build=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
    )


def key(default: object, description: str, min_length: int | None = None) -> Any:
    return Field(default, description=description, min_length=min_length)


def _as_list(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _not_a_flag(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"needs a number, not {str(value).lower()}")
    return value


def _whole(value: object) -> object:
    if isinstance(value, float) and value < 1000:  # YAML reads 10.000 as ten.
        raise ValueError(f"needs a whole number with no . or , in it, not {value}")
    return _not_a_flag(value)


def _size(value: object) -> object:
    """Pydantic reads only as much as it understands, so that 1,500MB would be one byte."""
    if isinstance(value, str) and not _SIZE.fullmatch(value):
        raise ValueError(f"cannot read {value!r}; write it like 10000, 1500MB or 1.5GB")
    return re.sub(r"(?i)([kmgt])\s*$", r"\1B", value) if isinstance(value, str) else _whole(value)


def _require_encodable_path(path: str) -> str:
    try:
        os.fsencode(path)
    except UnicodeEncodeError:
        raise ValueError(
            f"this locale cannot encode the path {path}; set PYTHONUTF8=1, or use `toksmith run`"
        ) from None
    return path


def _folder(path: str) -> str:
    expanded = os.path.expanduser(path)
    if expanded.startswith("~"):
        raise ValueError(f"no home folder is known for {path}; write the whole path")
    return expanded


def parse_size(text: str) -> int:
    """`1.5GB` gives 1500000000."""
    try:
        return int(TypeAdapter(Size).validate_python(text))
    except ValueError:
        raise ValueError(f"cannot read {text!r}; write it like 500MB or 2GB") from None


def _file_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.+-]{0,99}", name):
        raise ValueError(
            "this name becomes a folder: use letters, digits and _ . + -, starting with a letter "
            "or digit"
        )
    return name


def _label(name: str) -> str:
    if not name.strip() or not name.isprintable() or "/" in name or len(name) > 100:
        raise ValueError("use a name of up to 100 printable characters, with no /")
    return name


OneOrMore = Annotated[list[Value], BeforeValidator(_as_list)]
AnyCase = Annotated[Value, BeforeValidator(_lower)]
Count = Annotated[int, Field(ge=1, le=LARGEST), BeforeValidator(_whole)]
Natural = Annotated[int, Field(ge=0, le=LARGEST), BeforeValidator(_whole)]
Amount = Annotated[float, Field(ge=0, le=LARGEST), BeforeValidator(_not_a_flag)]
Size = Annotated[ByteSize, Field(ge=1, le=LARGEST), BeforeValidator(_size)]
Text = Annotated[str, Field(min_length=1)]
PathText = Annotated[Text, AfterValidator(_require_encodable_path)]
Folder = Annotated[PathText, AfterValidator(_folder)]
FileName = Annotated[str, AfterValidator(_file_name)]
Label = Annotated[str, AfterValidator(_label)]
