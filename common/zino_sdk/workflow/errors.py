"""How a graph can fail."""

from zino_common.errors import ZinoError


class GraphError(ZinoError):
    """The graph is wrongly built, or its run failed. The base of all the others."""

    def __init__(self, message: str) -> None:
        super().__init__("workflow", message)


class CycleError(GraphError):
    """Edges lead in a circle."""


class ConflictError(GraphError):
    """Two nodes, of which neither comes before the other, gave one key different values."""


class StateError(GraphError):
    """A declared field is missing, or has another type."""


class CheckpointError(GraphError):
    """The checkpoint can't be read, written or used for this run."""


class NodeError(GraphError):
    """A node's last try failed, or its router did. `__cause__` is what was raised."""

    def __init__(self, node: str, message: str) -> None:
        super().__init__(message)
        self.node = node
