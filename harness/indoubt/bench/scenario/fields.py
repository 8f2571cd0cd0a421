"""The kinds of value in a scenario, each with the short forms that people may write for it."""

import re
from collections.abc import Callable, Collection
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainValidator,
    WithJsonSchema,
    model_validator,
)

from indoubt.bench.scenario.document import Misplaced
from indoubt.durations import parse_duration
from indoubt.inputs import unknown

T = TypeVar("T")

_CUE = re.compile(r"(.+?)(?: attempt ([1-9]\d*))? (blocked|struck|reported|settled)")
_TEXT = WithJsonSchema({"type": "string"})
_SCALAR = WithJsonSchema({"type": ["string", "number", "boolean"]})


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        keys = {field.alias or name: field for name, field in cls.model_fields.items()}
        for key in data:
            if key not in keys:
                raise Misplaced((key,), unknown("key", key, keys))
        # An optional key with nothing after it is as if it were not there.
        return {key: value for key, value in data.items() if value is not None or keys[key].is_required()}


class Cue(NamedTuple):
    """Something that can be observed of an intent."""

    intent: str
    what: str
    attempt: int = 1


def _cue(text: object) -> Cue:
    if match := _CUE.fullmatch(" ".join(str(text).split())):
        return Cue(match[1], match[3], int(match[2] or 1))
    raise ValueError(f'"{text}" is not a cue. Write "INTENT [attempt N] blocked", or struck, reported or settled')


def _sql(text: str) -> str:
    if not text.strip():
        raise ValueError("the SQL is empty")
    if "\0" in text:
        raise ValueError("SQL cannot hold a NUL character")
    return text.strip()


def one_of(what: str, names: Collection[str]) -> Callable[[object], object]:
    def check(name: object) -> object:
        if not isinstance(name, str) or name not in names:
            raise ValueError(unknown(what, name, names))
        return name

    return check


def as_list(value: object) -> object:
    return value if isinstance(value, list) else [value]


def _timeout(text: object) -> float | str:
    return "blocked" if text == "blocked" else parse_duration(text)


def _retry(text: object) -> Cue | object:
    return _cue(text) if " " in str(text).strip() else one_of("retry", ("settled", "at-once"))(text)


def or_single(schema: dict[str, Any]) -> None:
    """Shows in JSON Schema that one item will do for a list."""
    whole = {key: schema.pop(key) for key in ("type", "items", "minItems") if key in schema}
    schema["anyOf"] = [whole["items"], whole]


Many = Annotated[list[T], BeforeValidator(as_list)]
Sql = Annotated[str, AfterValidator(_sql)]
Scalar = Annotated[str, _SCALAR]
Duration = Annotated[float, PlainValidator(parse_duration), _TEXT]
Timeout = Annotated[float | Literal["blocked"], PlainValidator(_timeout), _TEXT]
CueText = Annotated[Cue, PlainValidator(_cue), _TEXT]
Retry = Annotated[Cue | Literal["settled", "at-once"], PlainValidator(_retry), _TEXT]
Settings = Annotated[dict[str, Scalar], BeforeValidator(lambda settings: settings or {})]
