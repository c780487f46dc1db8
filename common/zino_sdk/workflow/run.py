"""One run of a graph.

A node waits until each node with an edge to it has run or been skipped. It runs if one of those
edges was taken, and is skipped otherwise. It sees the changes of its ancestors alone, so the
outcome doesn't depend on which of two independent nodes is the quicker.
"""

import asyncio
from collections.abc import Container, Hashable
from dataclasses import dataclass
from typing import Any

from zino_common.errors import ZinoError, brief

from .. import threads
from ..client.reconnect import daemon_left
from .checkpoint import Progress
from .errors import ConflictError, GraphError, NodeError
from .node import Attempt, Node, perform
from .plan import Branch, Plan
from .state import Changes, State, check_types, new_state


@dataclass
class GraphResult:
    state: State
    executed: list[str]
    """The nodes that ran, in the order that they finished, also before an interruption."""
    skipped: list[str]
    finished: bool
    """False if the graph has finish nodes and none of them ran."""


class Run:
    def __init__(self, plan: Plan, kind: type[State], progress: Progress, parallel: int) -> None:
        self._plan = plan
        self._layout = plan.layout
        self._kind = kind
        self._progress = progress
        self._slots = asyncio.Semaphore(parallel)
        self._taken = set(self._layout.entries)
        self._settled = {name: asyncio.Event() for name in plan.order}

    async def result(self) -> GraphResult:
        check_types(self._state(()))
        tasks = [asyncio.create_task(self._run_node(name)) for name in self._plan.order]
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        done, finishes = self._progress.changes, self._layout.finishes
        state = self._state(done)
        state.validate()
        skipped = [name for name in self._plan.order if name not in done]
        return GraphResult(
            state, list(done), skipped, not finishes or any(n in done for n in finishes)
        )

    async def _run_node(self, name: str) -> None:
        progress = self._progress
        for source in self._plan.before[name]:
            await self._settled[source].wait()
        if name in self._taken:
            if name not in progress.changes:
                async with self._slots:
                    changes = await self._try(self._layout.nodes[name])
                self._check_conflicts(name, changes)
                progress.finished(name, changes)
            if name in self._layout.branches and name not in progress.routes:
                chosen = [await self._route(name, each) for each in self._layout.branches[name]]
                progress.routed(name, [target for targets in chosen for target in targets])
            self._taken.update(self._layout.edges.get(name, []), progress.routes.get(name, []))
        self._settled[name].set()

    def _state(self, nodes: Container[str]) -> State:
        """The start, with the changes of these nodes."""
        values = dict(self._progress.start)
        for name, changes in self._progress.changes.items():
            if name in nodes:
                changes.apply(values)
        return new_state(self._kind, values)

    async def _try(self, node: Node) -> Changes:
        before = self._state(self._plan.ancestors[node.name])
        number = self._progress.attempts.get(node.name, 0)
        # An interrupted turn may have ended well since, and asking for it again is not a retry.
        tries = node.retries + 1 + bool(number)
        number = number or 1
        for left in reversed(range(tries)):
            if node.is_turn:
                self._progress.began(node.name, number)
            limit, state = asyncio.timeout(node.timeout), before.copy()
            try:
                async with limit:
                    await perform(node, state, Attempt(self._progress.run_id, node.name, number))
                check_types(state)
                return Changes.between(before, state)
            except Exception as error:
                if not left:
                    why = f"timed out after {node.timeout:g} s" if limit.expired() else _why(error)
                    often = f" {node.retries + 1} times" if node.retries else ""
                    raise NodeError(
                        node.name, f"node {node.name!r} failed{often}: {why}"
                    ) from error
                # A turn outlives a lost connection, so it is asked for under the same id.
                number += not (isinstance(error, ZinoError) and daemon_left(error))
            await asyncio.sleep(node.retry_delay)
        raise AssertionError

    def _check_conflicts(self, name: str, changes: Changes) -> None:
        for other, theirs in self._progress.changes.items():
            if (
                other not in self._plan.ancestors[name]
                and (key := changes.clash(theirs)) is not None
            ):
                one, two = sorted((name, other))
                problem = f"nodes {one!r} and {two!r} wrote conflicting values to {key!r}"
                raise ConflictError(f"{problem}; give each its own key, or join them by an edge")

    async def _route(self, name: str, branch: Branch) -> list[str]:
        state = self._state({name, *self._plan.ancestors[name]})
        try:
            choice = await threads.call(branch.router, state)
            keys = choice if isinstance(choice, list) else [choice]
            return [target for key in keys for target in _targets(branch, key)]
        except Exception as error:
            raise NodeError(name, f"the router after {name!r} failed: {_why(error)}") from error


def _targets(branch: Branch, key: Any) -> list[str]:
    if not isinstance(key, Hashable) or key not in branch.targets:
        raise GraphError(f"{brief(key)} is not one of {', '.join(map(brief, branch.targets))}")
    return branch.targets[key]


def _why(error: Exception) -> str:
    return error.message if isinstance(error, ZinoError) else f"{type(error).__name__}: {error}"
