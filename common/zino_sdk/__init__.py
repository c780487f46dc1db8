"""ZINO for Python programs. The names in `__all__` are public: see docs/sdk.md."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .agent import Agent
    from .client.aio import Client, Request
    from .errors import (
        BadRequest,
        Busy,
        Forbidden,
        ModelError,
        NotFound,
        SchemaError,
        Stopped,
        TimedOut,
        Unavailable,
        ZinoError,
    )
    from .events import Approval, Decision, Event, Result, ToolUse, Usage
    from .standalone import Standalone
    from .tools import Tool, tool
    from .workflow import (
        CheckpointError,
        ConflictError,
        CycleError,
        Graph,
        GraphError,
        GraphResult,
        Node,
        NodeError,
        State,
        StateError,
    )

__all__ = [
    "Agent",
    "Approval",
    "BadRequest",
    "Busy",
    "CheckpointError",
    "Client",
    "ConflictError",
    "CycleError",
    "Decision",
    "Event",
    "Forbidden",
    "Graph",
    "GraphError",
    "GraphResult",
    "ModelError",
    "Node",
    "NodeError",
    "NotFound",
    "Request",
    "Result",
    "SchemaError",
    "Standalone",
    "State",
    "StateError",
    "Stopped",
    "TimedOut",
    "Tool",
    "ToolUse",
    "Unavailable",
    "Usage",
    "ZinoError",
    "tool",
]

_HOMES = {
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

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names.split():
                globals()[name] = getattr(import_module(f".{module}", __name__), name)
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
