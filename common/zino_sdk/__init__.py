"""ZINO for Python programs. The names in `__all__` are public: see docs/sdk.md."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .agent import Agent as Agent
    from .client.aio import Client as Client
    from .client.aio import Request as Request
    from .errors import BadRequest as BadRequest
    from .errors import Busy as Busy
    from .errors import Forbidden as Forbidden
    from .errors import ModelError as ModelError
    from .errors import NotFound as NotFound
    from .errors import SchemaError as SchemaError
    from .errors import Stopped as Stopped
    from .errors import TimedOut as TimedOut
    from .errors import Unavailable as Unavailable
    from .errors import ZinoError as ZinoError
    from .events import Approval as Approval
    from .events import Decision as Decision
    from .events import Event as Event
    from .events import Result as Result
    from .events import ToolUse as ToolUse
    from .events import Usage as Usage
    from .standalone import Standalone as Standalone
    from .tools import Tool as Tool
    from .tools import tool as tool
    from .workflow import CheckpointError as CheckpointError
    from .workflow import ConflictError as ConflictError
    from .workflow import CycleError as CycleError
    from .workflow import Graph as Graph
    from .workflow import GraphError as GraphError
    from .workflow import GraphResult as GraphResult
    from .workflow import Node as Node
    from .workflow import NodeError as NodeError
    from .workflow import State as State
    from .workflow import StateError as StateError

_NAMES = {
    "agent": "Agent",
    "client.aio": "Client Request",
    "errors": "BadRequest Busy Forbidden ModelError NotFound SchemaError Stopped TimedOut"
    " Unavailable ZinoError",
    "events": "Approval Decision Event Result ToolUse Usage",
    "standalone": "Standalone",
    "tools": "Tool tool",
    "workflow": "Graph GraphResult Node State CheckpointError ConflictError CycleError GraphError"
    " NodeError StateError",
}

if not TYPE_CHECKING:  # A type checker would take any misspelt name for one of these.
    __all__ = sorted(" ".join(_NAMES.values()).split())

    def __getattr__(name: str) -> object:
        for module, names in _NAMES.items():
            if name in names.split():
                globals()[name] = getattr(import_module(f".{module}", __name__), name)
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
