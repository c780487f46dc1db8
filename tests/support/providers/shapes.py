"""Checks JSON against an SDK's request type, a TypedDict or a pydantic model.

Pydantic reports every branch of a union, where a provider names the one place at fault.
"""

import enum
import functools
import hashlib
import json
import sys
import types
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple, Required, Union, get_args, get_origin

from pydantic import BaseModel
from typing_extensions import get_type_hints, is_typeddict

_SCALARS = {str: [str], bytes: [str], int: [int], float: [int, float], bool: [bool]}
_NAMES = {str: "string", bytes: "string", int: "integer", float: "number", bool: "boolean"}


class Mismatch(NamedTuple):
    kind: Literal["unknown", "missing", "value", "type"]
    path: tuple
    expected: str = ""
    value: object = None

    @property
    def dotted(self):
        return ".".join(map(str, self.path))

    @property
    def indexed(self):
        return "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in self.path)[1:]


class Shape:
    """`extra` and `optional` map a class's name to where the service differs from its SDK.

    An extra field whose type is None is one that the service lacks.
    """

    def __init__(self, root, extra=None, optional=None):
        self.root, self.extra, self.optional = root, extra or {}, optional or {}
        self._fields = functools.cache(self._read_fields)
        self._sound = set()

    def mismatch(self, value):
        return self._check(self.root, value, ())

    def _read_fields(self, cls):
        if is_typeddict(cls):
            hints = get_type_hints(cls, include_extras=True)
            required = {key for key, hint in hints.items() if get_origin(hint) is Required}
        else:
            fields = cls.model_fields
            hints = {field.alias or key: field.annotation for key, field in fields.items()}
            required = {f.alias or key for key, f in fields.items() if f.is_required()}
            if cls.__module__.startswith("google."):  # Protobuf's JSON takes either spelling.
                hints |= {key: field.annotation for key, field in fields.items()}
        required -= set(self.optional.get(cls.__name__, ()))
        hints |= self.extra.get(cls.__name__, {})
        return {key: hint for key, hint in hints.items() if hint is not None}, sorted(required)

    def _check(self, hint, value, path):
        branches = _branches(hint)
        if isinstance(value, dict) and len(branches) > 1:
            tagged = [branch for branch in branches if not self._wrong_tag(branch, value)]
            if not any(_is_record(b) or _is_mapping(b) for b in tagged) and tagged != branches:
                key = next(filter(None, (self._wrong_tag(b, value) for b in branches)))
                tags = [self._fields(b)[0].get(key) for b in branches if _is_record(b)]
                return Mismatch("value", (*path, key), _listed(tags), value[key])
            branches = tagged
        found = []
        for branch in branches:
            if not (mismatch := self._check_branch(branch, value, path)):
                return None
            found.append(mismatch)
        return max(found, key=lambda each: (len(each.path), each.kind != "type"))

    def _check_item(self, hint, value, path):
        """Each request repeats the messages and tools of the one before."""
        key = hint, hashlib.sha1(json.dumps(value).encode()).digest()
        mismatch = None if key in self._sound else self._check(hint, value, path)
        if not mismatch:
            self._sound.add(key)
        return mismatch

    def _wrong_tag(self, branch, value):
        hints = self._fields(branch)[0] if _is_record(branch) else {}
        for key in ("type", "role"):
            if key in hints and key in value and self._check(hints[key], value[key], ()):
                return key
        return None

    def _check_branch(self, hint, value, path):
        origin, arguments = get_origin(hint), get_args(hint)
        if hint in (Any, object):
            return None
        if origin is Literal:
            return None if value in arguments else Mismatch("value", path, _listed([hint]), value)
        if isinstance(hint, enum.EnumType):
            known = str(value).upper() in hint.__members__
            return None if known else Mismatch("value", path, hint.__name__, value)
        if _is_record(hint) or _is_mapping(hint):
            if not isinstance(value, dict):
                return Mismatch("type", path, "object", value)
            if _is_record(hint):
                hints, required = self._fields(hint)
            else:
                hints, required = dict.fromkeys(value, arguments[1] if arguments else Any), ()
            for key, item in value.items():
                if key not in hints:
                    return Mismatch("unknown", (*path, key), value=item)
                if mismatch := self._check(hints[key], item, (*path, key)):
                    return mismatch
            return next((Mismatch("missing", (*path, k)) for k in required if k not in value), None)
        if origin:
            if not isinstance(value, list):
                return Mismatch("type", path, "array", value)
            checks = (self._check_item(arguments[0], v, (*path, n)) for n, v in enumerate(value))
            return next(filter(None, checks), None)
        fits = type(value) in _SCALARS.get(hint, [hint])
        return None if fits else Mismatch("type", path, _NAMES.get(hint, "object"), value)


@functools.cache
def _branches(hint):
    origin = get_origin(hint)
    if origin in (Required, Annotated):
        return _branches(get_args(hint)[0])
    if origin in (Union, types.UnionType):
        return [branch for each in get_args(hint) for branch in _branches(each)]
    if hasattr(hint, "__value__"):  # A named alias, whose parameters fill its one variable.
        value = hint.__value__
        return _branches(value[get_args(hint)] if get_args(hint) else value)
    # Mistral's SDK lets these through for its own use: the service doesn't.
    own = ("Unset", "UnrecognizedStr", "Unknown")
    if isinstance(hint, type) and hint.__name__.startswith(own):
        return []
    if isinstance(hint, type) and issubclass(hint, BaseModel):
        hint.model_rebuild(_types_namespace=vars(sys.modules[hint.__module__]))
    return [hint]


@functools.cache
def _is_record(hint):
    return is_typeddict(hint) or (not get_origin(hint) and hasattr(hint, "model_fields"))


def _is_mapping(hint):
    return (get_origin(hint) or hint) in (dict, Mapping)


def _listed(hints):
    values = [value for hint in hints for each in _branches(hint) for value in get_args(each)]
    return ", ".join(map(repr, dict.fromkeys(values)))
