"""Building a graph, and starting a run of it."""

import contextlib
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

from zino_common.errors import brief

from .. import threads
from .checkpoint import Progress, opened
from .errors import GraphError
from .node import AgentLike, Node
from .plan import Branch, Layout, Plan
from .run import GraphResult, Run
from .state import State, copied

MAX_NODES = 2000


class Graph:
    """Nodes and edges, without cycles. It holds nothing of a run, so several may share it."""

    def __init__(
        self, name: str = "graph", *, state: type[State] | None = None, max_parallel: int = 32
    ) -> None:
        if max_parallel < 1:
            raise GraphError(f"max_parallel must be 1 or more, not {max_parallel!r}")
        self.name = name
        self._layout = Layout(name)
        self._kind = state
        self._parallel = max_parallel

    def add_node(
        self, node: Node | str, fn: Callable[[Any], Any] | AgentLike | None = None
    ) -> Self:
        """Takes a Node, or the name and `fn` of one."""
        if not isinstance(node, Node):
            if fn is None:
                raise GraphError(f"add_node takes a Node, or a name and fn, not just {brief(node)}")
            node = Node(node, fn)
        if isinstance(node.fn, Graph):
            raise GraphError(f"node {node.name!r}: run the inner graph from a function")
        if node.name in self._layout.nodes:
            raise GraphError(f"graph {self.name!r} already has a node {node.name!r}")
        if len(self._layout.nodes) >= MAX_NODES:
            raise GraphError(f"a graph holds at most {MAX_NODES:,} nodes")
        self._layout.nodes[node.name] = node
        return self

    def add_edge(self, source: str, target: str) -> Self:
        self._layout.edges.setdefault(source, []).append(target)
        return self

    def add_conditional_edge(
        self,
        source: str,
        router: Callable[[Any], Any],
        mapping: Mapping[Any, str | Sequence[str] | None],
    ) -> Self:
        """`router(state)` gives a key of `mapping`, or a list of them. None there ends the path."""
        if not (callable(router) and isinstance(mapping, Mapping) and mapping):
            raise GraphError(f"the edge from {source!r} needs a function, and a mapping to nodes")
        targets = {k: [v] if isinstance(v, str) else list(v or ()) for k, v in mapping.items()}
        self._layout.branches.setdefault(source, []).append(Branch(router, targets))
        return self

    def set_entry(self, *names: str) -> Self:
        """Adds to the nodes that a run starts with."""
        self._layout.entries += names
        return self

    def set_finish(self, *names: str) -> Self:
        """Adds to the nodes that a run is meant to end with."""
        self._layout.finishes += names
        return self

    def visualize(self, format: Literal["text", "mermaid"] = "text") -> str:
        if format not in ("text", "mermaid"):
            raise GraphError(f"format must be 'text' or 'mermaid', not {brief(format)}")
        self._layout.check_names()
        return (_as_text if format == "text" else _as_mermaid)(self._layout)

    def run(
        self,
        state: Mapping[str, Any] | None = None,
        *,
        checkpoint: str | os.PathLike[str] | None = None,
        run_id: str | None = None,
    ) -> GraphResult:
        """`arun`, blocking until it ends."""
        return threads.wait(self.arun(state, checkpoint=checkpoint, run_id=run_id))

    async def arun(
        self,
        state: Mapping[str, Any] | None = None,
        *,
        checkpoint: str | os.PathLike[str] | None = None,
        run_id: str | None = None,
    ) -> GraphResult:
        """Run on a copy of `state`.

        With a `checkpoint` file, go on from what it holds, and add each node that finishes. With
        only a `run_id`, functions run again but agents' turns are fetched from the daemon.
        """
        if not isinstance(state, Mapping | None):
            raise GraphError(
                f"the state must be a mapping like {{'input': ...}}, not {brief(state)}"
            )
        plan = Plan(self._layout)
        own = type(state) if isinstance(state, State) else State
        kind = self._kind if self._kind and not issubclass(own, self._kind) else own
        start = copied({**kind._defaults, **(state or {})})
        keeping: contextlib.AbstractContextManager[Progress]
        keeping = contextlib.nullcontext(Progress(start, run_id))
        if checkpoint is not None:
            keeping = opened(Path(checkpoint), plan, start, run_id, given=state is not None)
        with keeping as progress:
            return await Run(plan, kind, progress, self._parallel).result()


def _as_text(layout: Layout) -> str:
    lines = [layout.name]
    for name in layout.nodes:
        ends = (("entry", layout.entries), ("finish", layout.finishes))
        lines.append(f"  {name}" + "".join(f" ({end})" for end, names in ends if name in names))
        for label, target in layout.arrows(name):
            lines.append(f"    -> {target or '(end)'}" + ("" if label is None else f" if {label}"))
    return "\n".join(lines)


def _as_mermaid(layout: Layout) -> str:
    ids = {name: f"n{index}" for index, name in enumerate(layout.nodes)}
    lines = []
    for name, short in ids.items():
        is_end = name in layout.entries or name in layout.finishes
        lines.append(f"{short}([{_quoted(name)}])" if is_end else f"{short}[{_quoted(name)}]")
    for name, short in ids.items():
        for label, target in layout.arrows(name):
            arrow = "-->" if label is None else f"-.->|{_quoted(label)}|"
            lines.append(f"{short} {arrow} {ids[target] if target else 'stop((end))'}")
    return "\n    ".join(["flowchart TD", *lines])


def _quoted(label: str) -> str:
    safe = "".join(c if c.isalnum() or c in " _-.," else f"#{ord(c)};" for c in label)
    return f'"{safe or " "}"'
