"""Puts off the work of defining messages, which would otherwise be most of a process's start."""

import dataclasses
import importlib
import os
import re
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

_DEFINITION = re.compile(r"\n(?:class |def |from .* as |(?=\w+(?::.*)? = ))([A-Za-z]\w*)")
_METHODS = ("init", "repr", "eq")


def load_on_demand(name: str) -> None:
    """Let a package offer the names that its modules define, importing each module at first use.

    The names are read from the source, so no list of them can fall behind.
    """
    package = sys.modules[name]
    modules: dict[str, str] = {}
    for entry in os.scandir(package.__path__[0]):
        if re.fullmatch(r"[a-z]\w*\.py", entry.name):
            with open(entry, encoding="utf-8") as source:
                modules |= dict.fromkeys(_DEFINITION.findall(source.read()), entry.name[:-3])

    def load(wanted: str) -> object:
        if wanted not in modules:
            raise AttributeError(f"module {name!r} has no attribute {wanted!r}")
        value = getattr(importlib.import_module(f"{name}.{modules[wanted]}"), wanted)
        setattr(package, wanted, value)
        return value

    vars(package).update(__getattr__=load, __dir__=modules.keys)


def _dataclass(cls: Any = None, /, **options: bool) -> Any:
    """The standard decorator, but without options it compiles each method at its first call.

    A process uses few of the messages that it imports, and seldom prints or compares one.
    """
    if options:
        return dataclasses.dataclass(**options)
    cls.__doc__ = cls.__doc__ or cls.__name__  # Or a signature would be worked out for it.
    dataclasses.dataclass(cls, **dict.fromkeys(_METHODS, False))
    for method in _METHODS:
        if f"__{method}__" not in vars(cls):
            setattr(cls, f"__{method}__", _stub(cls, method))
    cls.__hash__ = vars(cls).get("__hash__")
    return cls


def _stub(cls: type, method: str) -> Callable[..., Any]:
    def first_call(*arguments: Any, **keywords: Any) -> Any:
        # The standard library writes it, for a subclass with the same fields.
        subclass = type(cls.__name__, (cls,), {"__doc__": cls.__doc__})
        dataclasses.dataclass(subclass, **{each: each == method for each in _METHODS})
        compiled = getattr(subclass, f"__{method}__")
        setattr(cls, f"__{method}__", compiled)
        return compiled(*arguments, **keywords)

    return first_call


if TYPE_CHECKING:
    from dataclasses import dataclass as dataclass
else:
    dataclass = _dataclass
