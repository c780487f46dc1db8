"""A program's type hints as JSON Schema, and a model's JSON as values of those types.

zino_common.typed reads ZINO's own messages. This adds what other programs write, and forgives
what models get wrong where it has one clear reading, such as "3" for 3.
"""

import contextlib
import dataclasses
import datetime
import inspect
import json
import typing
from collections import abc
from collections.abc import Callable, Iterable
from enum import Enum
from pathlib import Path, PurePath
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from zino_common.errors import advise, brief
from zino_common.typed import Invalid, Source, decoder, json_schema

NO_DEFAULT: Any = inspect.Parameter.empty
OMITTED: Any = object()
"""For a field that may be left out, and has no default to show."""

_COLLECTIONS: dict[Any, type] = {
    list: list,
    set: set,
    frozenset: frozenset,
    tuple: tuple,
    abc.Sequence: list,
    abc.Iterable: list,
    abc.Collection: list,
}
_SPELLED: dict[Any, tuple[Callable[[str], Any], str]] = {
    Path: (Path, "a path"),
    datetime.date: (datetime.date.fromisoformat, "a date, as 2030-12-31"),
    datetime.datetime: (datetime.datetime.fromisoformat, "a time, as 2030-12-31T23:59:00Z"),
}

Within = tuple[Any, ...]
"""The classes whose fields are being described."""


@dataclasses.dataclass(frozen=True)
class Form:
    schema: dict[str, Any]
    read: Callable[[Any], Any]
    """Raises Invalid."""


@dataclasses.dataclass(frozen=True)
class Field:
    name: str
    hint: Any
    default: Any = NO_DEFAULT


def form(hint: Any, within: Within = ()) -> Form:
    """Raises TypeError for a type that JSON can't stand for."""
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if hint in (Any, object):
        return Form({}, lambda value: value)
    if origin is Annotated:
        inner = form(arguments[0], within)
        note = " ".join(note for note in arguments[1:] if isinstance(note, str))
        return Form(inner.schema | {"description": note}, inner.read) if note else inner
    if origin in (typing.Required, typing.NotRequired):
        return form(arguments[0], within)
    if hasattr(hint, "__supertype__"):  # A NewType.
        return form(hint.__supertype__, within)
    if type(hint).__name__ == "TypeAliasType" and hint not in within:
        return form(hint.__value__, (*within, hint))
    if hint in (None, NoneType):
        return Form({"type": "null"}, _choice([None]).read)
    if hint in (str, int, float, bool):
        return _scalar(hint)
    if origin is Literal:
        return _choice(arguments)
    if isinstance(hint, type) and issubclass(hint, Enum):
        return _choice(hint)
    if origin in (Union, UnionType):
        return _union(arguments, within)
    if origin is tuple and arguments and arguments[-1] is not ...:
        return _row([form(argument, within) for argument in arguments])
    if origin in _COLLECTIONS:
        return _collection(_COLLECTIONS[origin], form(arguments[0] if arguments else Any, within))
    if origin in (dict, abc.Mapping):
        return _map(*(form(argument, within) for argument in arguments or (str, Any)))
    if origin in _SPELLED:
        return _spelled(*_SPELLED[origin])
    if hint in within:
        raise TypeError(f"{hint.__name__} holds itself, which no schema here can describe")
    if dataclasses.is_dataclass(hint) or typing.is_typeddict(hint):
        return record(_fields(hint), hint, (*within, hint))
    raise TypeError(f"JSON can't stand for {hint!r}; docs/sdk.md lists the types that it can")


def record(fields: list[Field], build: Any = dict, within: Within = ()) -> Form:
    """A map with these keys and no others, which `build` takes as keywords."""
    forms: dict[str, Form] = {}
    properties = {}
    for field in fields:
        try:
            forms[field.name] = form(field.hint, within)
        except TypeError as error:
            raise TypeError(f"{field.name}: {error}") from None
        properties[field.name] = forms[field.name].schema | _shown(field.default)
    required = [field.name for field in fields if field.default is NO_DEFAULT]

    def read(value: Any) -> Any:
        given = {}
        for name, item in _container(dict, value).items():
            if name not in forms:
                advice = advise(name, forms) if forms else "there are none"
                raise Invalid(f"unknown key; {advice}", (name[:100],))
            try:
                given[name] = _inside(name, forms[name], item)
            except Invalid:
                if item is not None or name in required:  # Else it stands for the default.
                    raise
        for name in required:
            if name not in given:
                raise Invalid("is required", (name,))
        try:
            return build(**given)
        except ValueError as error:
            raise Invalid(str(error)) from None

    schema = {"type": "object", "properties": properties, "required": required}
    return Form(schema | {"additionalProperties": False}, read)


def plain(value: Any) -> Any:
    """For the `default` of json.dumps."""
    if isinstance(value, Enum):
        return value.value
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, PurePath):
        return str(value)
    if isinstance(value, abc.Mapping):
        return dict(value)
    if isinstance(value, abc.Set | abc.ValuesView):
        return list(value)
    raise TypeError(f"JSON can't stand for {type(value).__name__}")


def _fields(kind: Any) -> list[Field]:
    hints = get_type_hints(kind, include_extras=True, localns={kind.__name__: kind})
    if typing.is_typeddict(kind):
        return [
            Field(name, hint, NO_DEFAULT if _is_required(kind, name, hint) else OMITTED)
            for name, hint in hints.items()
        ]
    fields = (field for field in dataclasses.fields(kind) if field.init)
    return [Field(field.name, hints[field.name], _default(field)) for field in fields]


def _is_required(kind: Any, name: str, hint: Any) -> bool:
    # `__required_keys__` overlooks the markers when annotations are postponed.
    marked = {typing.Required: True, typing.NotRequired: False}
    return marked.get(get_origin(hint), name in kind.__required_keys__)


def _default(field: "dataclasses.Field[Any]") -> Any:
    if field.default is not dataclasses.MISSING:
        return field.default
    return NO_DEFAULT if field.default_factory is dataclasses.MISSING else OMITTED


def _shown(default: Any) -> dict[str, Any]:
    if default is not None and default is not NO_DEFAULT:
        with contextlib.suppress(TypeError, ValueError):
            return {"default": json.loads(json.dumps(default, default=plain, allow_nan=False))}
    return {}


def _inside(key: str | int, inner: Form, value: Any) -> Any:
    try:
        return inner.read(value)
    except Invalid as error:
        error.path = (key, *error.path)
        raise


def _scalar(kind: type) -> Form:
    checked = decoder(kind, Source.SERVICE if kind is str else Source.FILE)

    def read(value: Any) -> Any:
        whole = type(value) is float and value.is_integer()
        if (kind is str and type(value) in (int, float)) or (kind is int and whole):
            value = kind(value)
        return kind(checked(value))

    return Form(json_schema(kind), read)


def _spelled(parse: Callable[[str], Any], described: str) -> Form:
    def read(value: Any) -> Any:
        try:
            return parse(value)
        except (TypeError, ValueError):
            raise Invalid(f"must be {described}, not {brief(value)}") from None

    return Form({"type": "string", "description": described}, read)


def _choice(choices: Iterable[Any]) -> Form:
    pairs = [(json.loads(json.dumps(choice, default=plain)), choice) for choice in choices]
    values = [value for value, _ in pairs]
    spelled = {_spelling(value): choice for value, choice in pairs}

    def read(given: Any) -> Any:
        for value, choice in pairs:
            if type(value) is type(given) and value == given:
                return choice
        if (word := _spelling(given)) in spelled:
            return spelled[word]
        raise Invalid(f"{brief(given)} is not known; {advise(word, spelled)}")

    kinds = {type(value) for value in values}
    typed = json_schema(kinds.pop()) if kinds in ({str}, {int}) else {}
    return Form(typed | {"enum": values}, read)


def _spelling(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _union(hints: tuple[Any, ...], within: Within) -> Form:
    forms = [form(hint, within) for hint in hints]
    others = [option for hint, option in zip(hints, forms, strict=True) if hint is not NoneType]

    def read(value: Any) -> Any:
        if type(value) in hints:  # So "1" stays text for `int | str`.
            return value
        problems = []
        for option in others:
            try:
                return option.read(value)
            except Invalid as error:
                problems.append(error)
        if NoneType in hints and value in ("null", "None"):
            return None
        raise problems[0] if len(problems) == 1 else Invalid(", or ".join(map(str, problems)))

    return Form({"anyOf": [option.schema for option in forms]}, read)


def _container(kind: type, value: Any) -> Any:
    if isinstance(value, str):  # Models put JSON in quotes, and the XML dialects have only text.
        with contextlib.suppress(ValueError, RecursionError):
            if isinstance(parsed := json.loads(value), kind):
                return parsed
    return decoder(list[Any] if kind is list else dict[str, Any])(value)


def _collection(build: type, item: Form) -> Form:
    def read(value: Any) -> Any:
        items = [_inside(n, item, each) for n, each in enumerate(_container(list, value))]
        try:
            return build(items)
        except TypeError:
            raise Invalid("must hold no lists or maps") from None

    return Form({"type": "array", "items": item.schema}, read)


def _row(items: list[Form]) -> Form:
    def read(value: Any) -> Any:
        if len(given := _container(list, value)) != len(items):
            raise Invalid(f"must have {len(items)} items, not {len(given)}")
        return tuple(_inside(n, item, given[n]) for n, item in enumerate(items))

    # Providers disagree on how a schema gives each place its own type.
    alike = all(item.schema == items[0].schema for item in items)
    each = items[0].schema if alike else {"anyOf": [item.schema for item in items]}
    length = {"minItems": len(items), "maxItems": len(items)}
    return Form({"type": "array", "items": each, **length}, read)


def _map(key: Form, item: Form) -> Form:
    def read(value: Any) -> Any:
        entries = _container(dict, value).items()
        return {_inside(name, key, name): _inside(name, item, each) for name, each in entries}

    return Form({"type": "object", "additionalProperties": item.schema}, read)
