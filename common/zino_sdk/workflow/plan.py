"""A graph's parts, and the order that they imply."""

import graphlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

from zino_common.errors import advise, brief

from .errors import CycleError, GraphError
from .node import Node


@dataclass
class Branch:
    router: Callable[[Any], Any]
    targets: dict[Hashable, list[str]]


@dataclass
class Layout:
    """As it was built, and so perhaps not yet whole."""

    name: str
    nodes: dict[str, Node] = field(default_factory=dict)
    edges: dict[str, list[str]] = field(default_factory=dict)
    branches: dict[str, list[Branch]] = field(default_factory=dict)
    entries: list[str] = field(default_factory=list)
    finishes: list[str] = field(default_factory=list)

    def arrows(self, source: str) -> list[tuple[str | None, str | None]]:
        """Each edge's label, if it is conditional, and its target, if it has one."""
        arrows: list[tuple[str | None, str | None]]
        arrows = [(None, target) for target in self.edges.get(source, [])]
        for branch in self.branches.get(source, []):
            for key, targets in branch.targets.items():
                arrows += [(str(key), target) for target in targets] or [(str(key), None)]
        return arrows

    def check_names(self) -> None:
        sources = [*self.edges, *self.branches]
        targets = [
            target for name in sources for _, target in self.arrows(name) if target is not None
        ]
        for name in (*self.entries, *self.finishes, *sources, *targets):
            if name not in self.nodes:
                advice = advise(str(name), self.nodes) if self.nodes else "call add_node"
                raise GraphError(f"graph {self.name!r} has no node {brief(name)}; {advice}")


class Plan:
    """A layout that can run. Raises GraphError for any other."""

    def __init__(self, layout: Layout) -> None:
        layout.check_names()
        self.layout = layout
        self.after = {
            name: list(dict.fromkeys(target for _, target in layout.arrows(name) if target))
            for name in layout.nodes
        }
        self.before: dict[str, list[str]] = {name: [] for name in layout.nodes}
        for source, targets in self.after.items():
            for target in targets:
                self.before[target].append(source)
        self.order = self._sorted()
        self._check_ends()
        self.ancestors: dict[str, set[str]] = {}
        for name in self.order:
            sources = self.before[name]
            self.ancestors[name] = set(sources).union(*(self.ancestors[s] for s in sources))

    def _sorted(self) -> list[str]:
        try:
            return list(graphlib.TopologicalSorter(self.before).static_order())
        except graphlib.CycleError as error:
            circle = " -> ".join(error.args[1])
            advice = "a node runs at most once, so repeat work with retries, or inside a node"
            raise CycleError(f"{self.layout.name!r} has a cycle: {circle}; {advice}") from None

    def _check_ends(self) -> None:
        layout = self.layout
        if not layout.entries:
            raise GraphError(f"graph {layout.name!r} has no entry; call set_entry")
        for name in layout.nodes:
            if not self.before[name] and name not in layout.entries:
                raise GraphError(f"nothing leads to node {name!r}; add an edge, or call set_entry")
            if self.after[name] and name in layout.finishes:
                target = self.after[name][0]
                raise GraphError(f"node {name!r} is a finish, yet an edge leads on to {target!r}")
