"""Decodes plain data into dataclasses by their type hints, and describes them as JSON Schema."""

import dataclasses
import re
from collections.abc import Callable, Mapping
from enum import Enum, auto
from functools import cache
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    TypeVar,
    Union,
    cast,
    get_args,
    get_origin,
    get_type_hints,
)

from .errors import advise, brief, closest

T = TypeVar("T")
KeyPath = tuple[str | int, ...]
_Decode = Callable[[Any], Any]

_NOUNS = {
    str: "a string",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    list: "a list",
    dict: "a map",
}
_JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}


class Source(Enum):
    SERVICE = auto()
    """Unknown keys are ignored."""
    CLIENT = auto()
    """So they are here, unless one looks like a misspelling of a key that is absent."""
    FILE = auto()
    """Unknown keys are refused. `${NAME}` yields text, so text may stand for a number."""


class Invalid(Exception):
    """A value doesn't fit its type. `path` leads to it."""

    def __init__(self, problem: str, path: KeyPath = ()) -> None:
        self.problem = problem
        self.path = path

    def __str__(self) -> str:
        return f"{dotted(self.path)}: {self.problem}" if self.path else self.problem


@dataclasses.dataclass(frozen=True)
class Range:
    """Bounds for a number, for use in `Annotated`."""

    minimum: float
    maximum: float

    def check(self, value: float) -> None:
        if not self.minimum <= value <= self.maximum:
            raise Invalid(f"must be from {self.minimum} to {self.maximum}, not {value}")

    def schema(self) -> dict[str, Any]:
        return {"minimum": self.minimum, "maximum": self.maximum}


@dataclasses.dataclass(frozen=True)
class Shape:
    """The length and form of a string, for use in `Annotated`."""

    longest: int
    pattern: str
    described: str

    def check(self, value: str) -> None:
        if len(value) > self.longest:
            raise Invalid(f"is too long: {len(value):,} characters, at most {self.longest:,}")
        if not re.search(self.pattern, value):
            raise Invalid(f"must be {self.described}, not {brief(value)}")

    def schema(self) -> dict[str, Any]:
        return {"maxLength": self.longest, "description": self.described}


def dotted(path: KeyPath) -> str:
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path).lstrip(".")


def decode(kind: type[T], value: object, source: Source = Source.SERVICE) -> T:
    """Raises Invalid. A null stands for the default of any field that has one."""
    result: T = decoder(kind, source)(value)  # type: ignore[arg-type]
    return result


@cache
def decoder(hint: Any, source: Source = Source.SERVICE) -> _Decode:
    """A function that decodes values of this type, built once."""
    origin, arguments = get_origin(hint), get_args(hint)
    if hint is Any:
        return lambda value: value
    if origin is Annotated:
        return _checked(decoder(arguments[0], source), arguments[1])
    if origin is Literal:
        return _literal(arguments)
    if origin in (Union, UnionType):
        return _union(arguments, source)
    if origin is list:
        return _list(decoder(arguments[0], source), source)
    if origin is dict:
        return _map(decoder(arguments[1], source))
    if dataclasses.is_dataclass(hint):
        return _record(hint, source)
    return _scalar(hint, source)


def json_schema(hint: Any) -> dict[str, Any]:
    origin, arguments = get_origin(hint), get_args(hint)
    if hint is Any:
        return {}
    if origin is Annotated:
        return {**json_schema(arguments[0]), **arguments[1].schema()}
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin in (Union, UnionType):
        return {"anyOf": [json_schema(option) for option in arguments]}
    if origin is list:
        return {"type": "array", "items": json_schema(arguments[0])}
    if origin is dict:
        return {"type": "object", "additionalProperties": json_schema(arguments[1])}
    if dataclasses.is_dataclass(hint):
        properties = {name: json_schema(field) for name, field in _hints(hint).items()}
        return {"type": "object", "properties": properties, "required": _required(hint)}
    return {"type": _JSON_TYPES[hint]}


def _hints(kind: Any) -> dict[str, Any]:
    return get_type_hints(kind, include_extras=True)


def _required(kind: Any) -> list[str]:
    missing = dataclasses.MISSING
    fields = dataclasses.fields(kind)
    return [f.name for f in fields if f.default is missing and f.default_factory is missing]


def _expected(kind: type, value: object) -> Invalid:
    found = _NOUNS[type(value)] if isinstance(value, list | dict) else brief(value)
    return Invalid(f"must be {_NOUNS[kind]}, not {found}")


def _inside(key: str | int, inner: _Decode, value: object) -> Any:
    try:
        return inner(value)
    except Invalid as error:
        error.path = (key, *error.path)
        raise


def _scalar(kind: type, source: Source) -> _Decode:
    from_file, is_number = source is Source.FILE, kind in (int, float)

    def scalar(value: Any) -> Any:
        if from_file:
            value = _coerced(kind, value)
        if type(value) is not kind and (kind, type(value)) != (float, int):
            raise _expected(kind, value)
        if is_number and not abs(value) < 2**63:  # Nor is NaN.
            raise Invalid("is out of range")
        return value

    return scalar


def _coerced(kind: type, value: Any) -> Any:
    if kind is str and type(value) is int:
        return str(value)
    if kind is str and not isinstance(value, str | list | dict | None):
        raise Invalid(f"YAML reads this as {brief(value)}, not as text; put it in quotes")
    if kind is bool and isinstance(value, str):
        return {"true": True, "false": False}.get(value.strip().lower(), value)
    if kind in (int, float) and isinstance(value, str):
        try:
            return kind(value)
        except ValueError:
            pass
    return value


def _checked(inner: _Decode, rule: Range | Shape) -> _Decode:
    def checked(value: Any) -> Any:
        result = inner(value)
        rule.check(result)
        return result

    return checked


def _literal(choices: tuple[str, ...]) -> _Decode:
    def literal(value: Any) -> Any:
        if value is False and "off" in choices:  # As YAML reads a bare `off`.
            return "off"
        if value not in choices:
            raise Invalid(f"{brief(value)} is not known; {advise(str(value), choices)}")
        return value

    return literal


def _list(inner: _Decode, source: Source) -> _Decode:
    def items(value: Any) -> Any:
        if not isinstance(value, list):
            if not (source is Source.FILE and isinstance(value, str)):
                raise _expected(list, value)
            value = [value]
        decoded: list[Any] = []
        try:
            decoded.extend(map(inner, value))
        except Invalid as error:
            error.path = (len(decoded), *error.path)
            raise
        return decoded

    return items


def _map(inner: _Decode) -> _Decode:
    def entries(value: Any) -> Any:
        if not isinstance(value, dict):
            raise _expected(dict, value)
        return {str(key): _inside(str(key), inner, item) for key, item in value.items()}

    return entries


def _record(kind: Any, source: Source) -> _Decode:
    """Most of a turn's time in Python is spent here, hence the short cut for plain values."""
    hints, required = _hints(kind), _required(kind)
    fields = [
        (name, _as_is(hint), decoder(hint, source), name in required)
        for name, hint in hints.items()
    ]
    is_strict = source is not Source.SERVICE

    def record(value: Any) -> Any:
        if not isinstance(value, dict):
            raise _expected(dict, value)
        if is_strict:
            _refuse_unknown(value, hints, source)
        given = {}
        try:
            for name, as_is, inner, needed in fields:
                item = value.get(name)
                if type(item) is as_is:
                    given[name] = item
                elif item is not None:
                    given[name] = inner(item)
                elif needed and name in value and NoneType in get_args(hints[name]):
                    given[name] = None
                elif needed:
                    raise Invalid("is required")
        except Invalid as error:
            error.path = (name, *error.path)
            raise
        return kind(**given)

    if not is_strict and hasattr(kind, "unpacking"):  # See wire.packed.
        return cast(_Decode, kind.unpacking(record))
    return record


def _as_is(hint: Any) -> type | None:
    """The type of those values for this hint that need no further look."""
    options = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    return next((kind for kind in (str, bool) if kind in options), None)


def _refuse_unknown(value: dict[Any, Any], known: Mapping[str, Any], source: Source) -> None:
    for key in [str(key) for key in value if key not in known][:20]:
        if source is Source.FILE or closest(key, known.keys() - value.keys()):
            raise Invalid(f"unknown key; {advise(key, known)}", (key[:100],))


def _union(options: tuple[Any, ...], source: Source) -> _Decode:
    """Several dataclasses are told apart by a tag: a last field with a literal default."""
    records: list[Any] = [option for option in options if dataclasses.is_dataclass(option)]
    others = [option for option in options if option not in (*records, NoneType)]
    as_record = _tagged(records, source) if len(records) > 1 else None
    as_record = as_record or decoder((records or others)[0], source)
    as_other = decoder(others[0], source) if others else as_record

    def union(value: Any) -> Any:
        if isinstance(value, dict):
            return as_record(value)
        if (value is None and NoneType in options) or (type(value) is str and str in options):
            return value
        return as_other(value)

    return union


def _tagged(records: list[Any], source: Source) -> _Decode:
    tag = dataclasses.fields(records[0])[-1].name
    by_tag = {getattr(record, tag): decoder(record, source) for record in records}
    known = _literal(tuple(by_tag))

    def tagged(value: Any) -> Any:
        if not isinstance(value, dict):
            raise _expected(dict, value)
        name = value.get(tag)
        if not (type(name) is str and name in by_tag):
            _inside(tag, known, name)
        return by_tag[name](value)

    return tagged
