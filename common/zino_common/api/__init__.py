"""The operations and events that clients use. Public: docs/protocol.md. Add, never reshape."""

# ruff: noqa: F403
import importlib
import os
import re
import sys
from typing import TYPE_CHECKING

_DEFINITION = re.compile(r"\n(?:class |def |from .* as |(?=\w+(?::.*)? = ))([A-Za-z]\w*)")


def load_on_demand(name: str) -> None:
    """Let a package offer the names that its modules define, importing each module at first use.

    Defining all the dataclasses takes a tenth of a second, and no service needs half of them.
    Finding their names in the source takes a millisecond.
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


if TYPE_CHECKING:
    from .authority import *
    from .channels import *
    from .daemon import *
    from .events import *
    from .jobs import *
    from .knowledge import *
    from .memory import *
    from .models import *
    from .prompts import *
    from .roles import *
    from .scope import *
    from .tools import *
    from .turns import *
    from .users import *
    from .workflows import *
    from .workspace import *
else:
    load_on_demand(__name__)
