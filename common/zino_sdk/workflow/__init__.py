"""Workflows: graphs of functions and agents. Public: the names below, in docs/workflows.md."""

from .errors import (
    CheckpointError,
    ConflictError,
    CycleError,
    GraphError,
    NodeError,
    StateError,
)
from .graph import Graph
from .node import Node
from .run import GraphResult
from .state import State

__all__ = [
    "CheckpointError",
    "ConflictError",
    "CycleError",
    "Graph",
    "GraphError",
    "GraphResult",
    "Node",
    "NodeError",
    "State",
    "StateError",
]
