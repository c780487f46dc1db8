"""The workflow engine, with functions for nodes."""

import asyncio
import random
import threading
from collections import Counter
from typing import Literal

import pytest

from zino_sdk.workflow import (
    CheckpointError,
    ConflictError,
    CycleError,
    Graph,
    GraphError,
    Node,
    NodeError,
    State,
    StateError,
)


def nothing(state):
    return None


def side_by_side(**functions):
    graph = Graph(name="wide").set_entry(*functions)
    for name, function in functions.items():
        graph.add_node(name, function)
    return graph


def single(fn, **options):
    return Graph().add_node(Node("only", fn=fn, **options)).set_entry("only")


class RandomGraph:
    """Edges lead from lower to higher numbers. `ran` and `seen` are worked out in that order."""

    def __init__(self, seed):
        self.random = rng = random.Random(seed)
        self.names = names = [f"n{i}" for i in range(rng.randint(1, 10))]
        self.calls, self.failing = Counter(), set()
        self.graph, sources, taken = Graph(), {name: set() for name in names}, set()
        self.ran, self.seen, ancestors = [], {}, {}
        for name in rng.sample(names, len(names)):
            self.graph.add_node(name, self.work(name))
        for index, name in enumerate(names):
            later = names[index + 1 :]
            plain = [other for other in later if rng.random() < 0.2]
            ways = {other: other for other in later if rng.random() < 0.3}
            chosen = [other for other in ways if rng.random() < 0.4]
            for other in plain:
                self.graph.add_edge(name, other)
            if ways:
                self.graph.add_conditional_edge(name, self.router(name, chosen), ways)
            for other in (*plain, *ways):
                sources[other].add(name)
            ancestors[name] = sources[name].union(*(ancestors[s] for s in sources[name]))
            if not sources[name]:
                self.graph.set_entry(name)
            if not sources[name] or name in taken:
                self.ran.append(name)
                self.seen[name] = sorted(ancestors[name].intersection(self.ran))
                taken.update(plain, chosen)

    def work(self, name):
        async def work(state):
            for _ in range(self.random.randrange(12)):
                await asyncio.sleep(0)
            if name in self.failing:
                raise OSError("broken")
            self.calls[name] += 1
            return {name: sorted(state)}

        return work

    def router(self, name, chosen):
        async def route(state):
            self.calls["route", name] += 1
            return chosen

        return route


def test_random_graphs_run_just_what_is_reached_and_each_node_sees_just_its_ancestors():
    skipped = 0
    for seed in range(300):
        case = RandomGraph(seed)
        result = case.graph.run()
        assert result.state == case.seen, seed
        assert sorted(result.executed + result.skipped) == sorted(case.names), seed
        assert set(case.calls.values()) == {1}, seed
        for place, name in enumerate(result.executed):
            assert set(case.seen[name]) <= set(result.executed[:place]), seed
        skipped += len(result.skipped)
    assert skipped > 100


def test_random_graphs_that_fail_anywhere_resume_without_repeating_a_node_or_router(tmp_path):
    for seed in range(40):
        case, path = RandomGraph(seed), tmp_path / str(seed)
        case.failing = {case.random.choice(case.ran)}
        with pytest.raises(NodeError, match="OSError: broken"):
            case.graph.run({}, checkpoint=path)
        case.failing = set()
        assert case.graph.run(checkpoint=path).state == case.seen, seed
        assert set(case.calls.values()) == {1}, seed


def test_a_checkpoint_that_was_cut_at_any_byte_is_taken_up(tmp_path):
    graph, path = Graph().add_edge("a", "b").set_entry("a"), tmp_path / "checkpoint"
    graph.add_node("a", lambda s: {"x": s.pop("n") + 1}).add_node("b", lambda s: {"y": s["x"] * 2})
    graph.run({"n": 1}, checkpoint=path)
    whole = path.read_bytes()
    for length in range(0, len(whole), 3):
        path.write_bytes(whole[:length])
        assert graph.run({"n": 1}, checkpoint=path).state == {"x": 2, "y": 4}
        assert path.read_bytes().count(b"\n") == 3
    assert graph.run(checkpoint=path).executed == ["a", "b"]


def test_a_checkpoint_that_does_not_belong_is_refused_untouched(tmp_path):
    path = tmp_path / "checkpoint"
    single(nothing).run({"n": 1}, checkpoint=path)
    good = path.read_bytes()
    for data, graph, state, problem in [
        (good, single(nothing), {"n": 2}, "another state"),
        (good, side_by_side(other=nothing), None, "other nodes"),
        (good.replace(b": 1,", b": 2,", 1), single(nothing), None, "newer release"),
        (good + b"[]\n", single(nothing), None, "damaged"),
        (b"my notes", single(nothing), None, "not a checkpoint"),
    ]:
        path.write_bytes(data)
        with pytest.raises(CheckpointError, match=problem):
            graph.run(state, checkpoint=path)
        assert path.read_bytes() == data


def test_a_checkpoint_serves_one_run_at_a_time_and_holds_only_json(tmp_path):
    path = tmp_path / "checkpoint"
    with pytest.raises(NodeError, match="another run is using"):
        single(lambda _: single(nothing).run(checkpoint=path)).run(checkpoint=path)
    for value in ((1, 2), {1: 2}, object()):
        with pytest.raises(CheckpointError, match="node 'only' wrote 'x'"):
            single(lambda _, value=value: {"x": value}).run(checkpoint=path)


def test_independent_functions_run_side_by_side():
    barrier = threading.Barrier(20, timeout=60)
    graph = side_by_side(**{f"n{i}": lambda _, i=i: {f"k{i}": barrier.wait()} for i in range(20)})
    assert sorted(graph.run().state.values()) == list(range(20))


@pytest.mark.parametrize(
    "other",
    [
        lambda state: {"x": [2]},
        lambda state: state["x"].append(3),
        lambda state: state.clear(),
    ],
)
def test_independent_nodes_that_disagree_on_a_key_are_named(other):
    with pytest.raises(ConflictError, match=r"'a' and 'b' .* to 'x'"):
        side_by_side(a=lambda _: {"x": [1]}, b=other).run({"x": []})


def test_passing_values_on_or_agreeing_on_them_is_no_conflict():
    start = {"x": 0, "list": []}
    graph = side_by_side(
        a=lambda state: state.merge(x=1, same=True),
        b=lambda state: {**state, "same": True},
        c=lambda state: state["list"].append(1),
    )
    assert graph.run(start).state == {"x": 1, "same": True, "list": [1]}
    assert start == {"x": 0, "list": []}


def test_a_failed_try_leaves_nothing_behind():
    tries = []

    def flaky(state):
        tries.append(1)
        state["log"].append(len(tries))
        if len(tries) % 3:
            raise StopIteration

    assert single(flaky, retries=2).run({"log": []}).state == {"log": [3]}
    with pytest.raises(NodeError, match="'only' failed 2 times") as caught:
        single(flaky, retries=1).run({"log": []})
    assert (caught.value.node, len(tries)) == ("only", 5)


def test_a_node_that_hangs_times_out_whether_plain_or_async():
    release = threading.Event()

    async def forever(state):
        await asyncio.Event().wait()

    for fn in (forever, lambda _: release.wait()):
        with pytest.raises(NodeError, match=r"timed out after 0\.01 s") as caught:
            single(fn, timeout=0.01).run()
        assert isinstance(caught.value.__cause__, TimeoutError)
    release.set()


def test_a_failure_cancels_the_nodes_beside_it():
    ended = []

    async def forever(state):
        try:
            await asyncio.Event().wait()
        finally:
            ended.append(True)

    with pytest.raises(NodeError, match="ZeroDivisionError"):
        side_by_side(a=forever, b=lambda _: 1 / 0).run()
    assert ended


def test_a_router_may_end_a_path_but_not_invent_one():
    graph = Graph().add_node("a", nothing).add_node("b", nothing).set_entry("a").set_finish("b")
    graph.add_conditional_edge("a", lambda state: state["way"], {"on": "b", "stop": None})
    assert [graph.run({"way": way}).finished for way in ("on", "stop")] == [True, False]
    with pytest.raises(NodeError, match="'up' is not one of 'on', 'stop'"):
        graph.run({"way": "up"})


@pytest.mark.parametrize(
    ("spoil", "error", "problem"),
    [
        (lambda g: g.add_edge("beta", "alpha"), CycleError, "alpha -> beta -> alpha"),
        (lambda g: g.add_conditional_edge("beta", bool, {1: "beta"}), CycleError, "beta -> beta"),
        (lambda g: g.add_edge("alpha", "betta"), GraphError, "did you mean 'beta'"),
        (lambda g: g.add_node("alpha", nothing), GraphError, "already has"),
        (lambda g: g.add_node("lost", nothing), GraphError, "nothing leads to node 'lost'"),
        (lambda g: g.set_finish("alpha"), GraphError, "is a finish, yet"),
        (lambda g: Graph().add_node("a", nothing), GraphError, "no entry"),
        (lambda g: g.add_node("x", "text"), GraphError, "fn must be"),
        (lambda g: single(nothing, timeout=0), GraphError, "timeout must be"),
        (lambda g: single(lambda _: "text"), NodeError, "must return a mapping"),
    ],
)
def test_a_mistake_is_named_before_any_other_node_runs(spoil, error, problem):
    ran = []
    graph = Graph().add_node("alpha", ran.append).add_node("beta", ran.append)
    with pytest.raises(error, match=problem):
        spoil(graph.add_edge("alpha", "beta").set_entry("alpha")).run()
    assert not ran


class Order(State):
    item: str
    items: list[int] = []  # noqa: RUF012
    price: float | None = None


class Rush(Order):
    by: Literal["air", "sea"] = "air"


def test_declared_fields_have_defaults_and_are_checked():
    order = Rush(item="tea").merge({"price": 2})
    order["items"].append(1)
    order.by = "sea"
    order.validate()
    assert dict(order.items()) == {"item": "tea", "items": [1], "price": 2, "by": "sea"}
    assert Rush()["items"] == []
    with pytest.raises(StateError, match="lacks 'item'"):
        Rush().validate()
    for key, value in {"item": 1, "items": ["1"], "price": True, "by": "road"}.items():
        with pytest.raises(StateError, match=f"field '{key}' must be"):
            order.copy().merge({key: value}).validate()


def test_a_run_keeps_its_states_class_and_names_the_node_that_breaks_it():
    assert single(lambda _: {"item": "tea"}).run(Order()).state.item == "tea"
    with pytest.raises(NodeError, match="'only' failed: the field 'item' must be str"):
        single(lambda _: {"item": 1}).run(Order())
    with pytest.raises(StateError, match="lacks 'item'"):
        Graph(state=Order).add_node("a", nothing).set_entry("a").run({})


def test_drawings_show_every_edge_and_keep_names_as_text():
    odd = 'b"] --> <x>'
    graph = Graph(name="g").add_node("a", nothing).add_node(odd, nothing).set_entry("a")
    graph.add_conditional_edge("a", bool, {"x|y": odd, False: None})
    assert (
        graph.visualize() == f"g\n  a (entry)\n    -> {odd} if x|y\n    -> (end) if False\n  {odd}"
    )
    assert graph.visualize("mermaid").split("\n    ") == [
        "flowchart TD",
        'n0(["a"])',
        'n1["b#34;#93; --#62; #60;x#62;"]',
        'n0 -.->|"x#124;y"| n1',
        'n0 -.->|"False"| stop((end))',
    ]
