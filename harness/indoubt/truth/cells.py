"""Splits a value into cells: the leaves of JSON, the elements of an array, range or record, and the lengths of these.

A value is split if it reads as one of them, whatever its column's type, since JSON is often kept as text. That is safe:
equal values have equal cells, so splitting only finds what stays the same inside a value that varies.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

Path = tuple[str | int, ...]
"""The keys and positions that lead to a cell. The value as a whole has the empty path."""
Cells = dict[Path, str | None]

_DEEPEST = 30
_PIECE = re.compile(r'"((?:[^"\\]++|\\.|"")*+)"|([{},])|([^{},"]++)', re.DOTALL)
_ESCAPE = re.compile(r'\\(.)|"(")', re.DOTALL)
_NUMBER = re.compile(r"-?\d++(?:\.\d++)?")
_WORD = re.compile(r"(?:\d{4}-\d\d-\d\d[ T])?\d\d:\d\d:\d\d[.\d]*+(?:Z|[+-][\d:]++)?|[\w.+-]++")


class Number(str):
    """A cell that its column's type, or JSON, says is a number."""


class Length(str):
    """Stands for a container, whose parts are cells of their own."""


@dataclass
class Bag:
    """Cells whose paths differ only in positions, and in keys that vary."""

    cells: Cells = field(default_factory=dict)
    values: Counter[str | None] = field(default_factory=Counter)


def cells_of(value: str | None, is_number: bool) -> Cells:
    """`is_number` if the column holds numbers, or arrays of them."""
    if value and value[0] in "{[(" and value[-1] in "}])":
        return _split(value, is_number)
    return {(): Number(value) if is_number and value is not None else value}


def bags_of(values: Sequence[Cells], cleans_from: int = 0) -> list[dict[Path, Bag]]:
    """Of one value in several runs. A bag's path has `*` for a position, and for a key that some clean run lacks."""
    keys = [{step for path in cells for step in path if isinstance(step, str)} for cells in values[cleans_from:]]
    steady = set.intersection(*keys)
    found: list[dict[Path, Bag]] = []
    for cells in values:
        found.append(defaultdict(Bag))
        for path, cell in cells.items():
            bag = found[-1][tuple(step if step in steady else "*" for step in path)]
            bag.cells[path] = cell
            bag.values[cell] += 1
    return found


def words_of(text: str | None) -> list[str]:
    """A uuid is one word, and so is a timestamp."""
    return _WORD.findall(text or "")


@lru_cache(256)
def _split(value: str, is_number: bool) -> Cells:
    return dict(_cells(value, (), is_number))


def _cells(value: object, path: Path, is_number: bool) -> Iterator[tuple[Path, str | None]]:
    if type(value) is str and len(path) < _DEEPEST:
        brackets, value = value[:1] + value[-1:], _container(value) or value
        if isinstance(value, list) and brackets not in ("{}", "[]"):  # they say whether a range holds its bounds
            yield (*path, "brackets"), brackets
    if isinstance(value, dict | list):
        parts: Iterable[tuple[str | int, object]] = value.items() if isinstance(value, dict) else enumerate(value)
        yield path, Length(f"{len(value)} {'key' if isinstance(value, dict) else 'element'}{'s' * (len(value) != 1)}")
        for step, part in parts:
            yield from _cells(part, (*path, step), is_number)
    elif value in ("{}", "[]"):
        yield path, Length("0 elements" if value == "[]" else "0 keys")
    elif value is None or isinstance(value, str):
        yield path, Number(value) if is_number and value is not None else value
    else:
        yield path, json.dumps(value)


def _container(text: str) -> object:
    if not text or text[0] not in "{[(" or text[-1] not in "}])":
        return None
    try:
        return json.loads(text, parse_int=Number, parse_float=Number)
    except (ValueError, RecursionError):
        return _elements(text[1:-1], is_array=text[0] == "{")


def _elements(inside: str, *, is_array: bool) -> list[object] | None:
    """Of PostgreSQL's text for an array, a range or a record, given without its outer brackets."""
    open_lists: list[list[object]] = [[]]
    is_empty = bool(inside)
    for quoted, sign, bare in (piece.groups() for piece in _PIECE.finditer(f"{inside},")):
        if sign == "," and is_empty:  # a record's NULL, or a range's open end
            open_lists[-1].append(None)
        is_empty = sign == ","
        if sign == "{":
            open_lists[-1].append(inner := list[object]())
            open_lists.append(inner)
        elif sign == "}":
            open_lists.pop()
        elif quoted is not None:
            open_lists[-1].append(_ESCAPE.sub(r"\1\2", quoted))
        elif bare and not is_array and _NUMBER.fullmatch(bare):  # the catalog does not say what its fields hold
            open_lists[-1].append(Number(bare))
        elif bare:
            open_lists[-1].append(None if bare == "NULL" else bare)
        if not 0 < len(open_lists) < _DEEPEST:
            return None
    return open_lists[0]
