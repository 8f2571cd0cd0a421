"""Reads a YAML file as plain data that remembers its lines.

Every scalar stays text, so that `off`, `no` and `010` mean what they say. The model converts what it needs.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import TypeAdapter, ValidationError

from indoubt.errors import BadInput
from indoubt.inputs import MOST_BYTES, read_text

MOST_VALUES = 500_000
DEEPEST = 50

Location = tuple[str | int, ...]
T = TypeVar("T")

_NULLS = {"", "~", "null", "Null", "NULL"}


class Misplaced(ValueError):
    """A check of the model that knows which value, below the one being checked, is at fault."""

    def __init__(self, location: Location, cause: str) -> None:
        super().__init__(cause)
        self.location = location


@dataclass
class Document:
    path: Path
    text: str
    data: Any
    lines: dict[Location, int]

    @classmethod
    def read(cls, path: Path) -> "Document":
        try:
            return _Builder(path).build(read_text(path))
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            cause = " ".join(filter(None, (error.context, error.problem)))
            hint = 'Indent with spaces, and quote text that holds ": " or starts with punctuation'
            raise BadInput(f"{path}:{line}: this is not valid YAML: {cause}. {hint}") from None
        except yaml.YAMLError as error:
            raise BadInput(f"{path}: this is not valid YAML: {str(error).splitlines()[0]}") from None

    def shrink(self) -> None:
        """Keeps only the text, which is all that a later message needs."""
        self.data, self.lines = None, {}

    def line(self, location: Location) -> int:
        """The line of the nearest thing on the way there that the file holds."""
        lines = self.lines or _Builder(self.path).build(self.text).lines
        found: Location = ()
        for step in location:
            if (*found, step) in lines:
                found = (*found, step)
        return lines.get(found, 1)

    def error(self, location: Location, cause: str) -> BadInput:
        return BadInput(f"{self.path}:{self.line(location)}: {cause}")

    def validate(self, adapter: TypeAdapter[T]) -> T:
        try:
            return adapter.validate_python(self.data)
        except ValidationError as invalid:
            error = invalid.errors()[0]
        location = error["loc"]
        name = next((step for step in reversed(location) if isinstance(step, str)), "the file")
        if error["type"] == "value_error":
            cause = error["ctx"]["error"]
            raise self.error(location + getattr(cause, "location", ()), str(cause))
        if error["type"] == "missing":
            raise self.error(location, f'"{name}" is missing')
        if error["input"] is None:
            raise self.error(location, f'"{name}" is empty')
        wanted = error["msg"].removeprefix("Input ").replace("a valid dictionary", "a mapping").split(" or instance")[0]
        raise self.error(location, f'"{name}" {wanted[0].lower()}{wanted[1:]}')


class _Builder:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lines: dict[Location, int] = {}
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._values = 0
        self._characters = 0

    def build(self, text: str) -> Document:
        data, events = None, yaml.parse(text, Loader=yaml.CSafeLoader)
        for event in events:
            if isinstance(event, yaml.NodeEvent):
                value = self._value(event, events, ())
                if data is not None and value is not None:
                    raise self._error(event, "a second YAML document starts here. Keep one to a file")
                data = value if data is None else data
        return Document(self._path, text, data, self._lines)

    def _value(self, event: yaml.Event, events: Iterator[yaml.Event], location: Location) -> Any:
        assert isinstance(event, yaml.NodeEvent)
        values, characters = self._values, self._characters
        if len(location) > DEEPEST:
            raise self._error(event, f"values are nested deeper than the limit of {DEEPEST}")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._error(event, f"*{event.anchor} names no earlier anchor. Quote text that starts with *")
            value, *size = self._anchors[event.anchor]
            self._count(event, *size)
            return value
        self._count(event, 1, len(getattr(event, "value", "")))
        if isinstance(event, yaml.ScalarEvent):
            value = None if not event.style and event.value in _NULLS else sys.intern(event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = []
            while not isinstance(item := next(events), yaml.SequenceEndEvent):
                self._lines[(*location, len(value))] = _line(item)
                value.append(self._value(item, events, (*location, len(value))))
        else:
            value = self._mapping(events, location)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._values - values, self._characters - characters)
        return value

    def _mapping(self, events: Iterator[yaml.Event], location: Location) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        while not isinstance(event := next(events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise self._error(event, 'a key must be text. Quote it, as in "*"')
            key = sys.intern(event.value)
            if key in mapping:
                raise self._error(
                    event, f'"{key}" is given twice. The first is on line {self._lines[(*location, key)]}'
                )
            self._lines[(*location, key)] = _line(event)
            start = next(events)
            if getattr(start, "style", None) in ("|", ">"):
                self._lines[(*location, key, "|")] = _line(start) + 1
            mapping[key] = self._value(start, events, (*location, key))
        merged = mapping.pop("<<", [])
        for defaults in merged if isinstance(merged, list) else [merged]:
            if not isinstance(defaults, dict):
                raise self._error(event, "<< takes a mapping, or a list of them")
            mapping = defaults | mapping
        return mapping

    def _count(self, event: yaml.Event, values: int, characters: int) -> None:
        self._values += values
        self._characters += characters
        if self._values > MOST_VALUES or self._characters > MOST_BYTES:
            limit = f"{MOST_VALUES:,} values and {MOST_BYTES >> 20} MB"
            raise self._error(event, f"with its aliases expanded, the file passes the limit of {limit}")

    def _error(self, event: yaml.Event, cause: str) -> BadInput:
        return BadInput(f"{self._path}:{_line(event)}: {cause}")


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1
