"""Schemas from hints, arguments from a model, and what the model is told."""

import asyncio
import datetime
import functools
import pickle
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import Annotated, Literal, NotRequired, Optional, TypedDict

import jsonschema
import pytest

import zino_sdk
from zino_common.typed import Invalid
from zino_sdk import Agent, hints, tool, tools


class Size(Enum):
    SMALL = "s"
    LARGE = 2


@dataclass
class Box:
    size: Size
    tags: list[str] = field(default_factory=list)
    weight: float = 1.5

    def __post_init__(self):
        if self.weight < 0:
            raise ValueError("a weight can't be negative")


class Address(TypedDict):
    city: str
    floor: "NotRequired[int]"


@dataclass
class Tree:
    children: list["Tree"]


def told(function, **arguments):
    return asyncio.run(tools.run(tool(function), arguments))


EXACT = [
    (float, 2, 2.0),
    (Optional[int], None, None),  # noqa: UP045
    (int | str, "1", "1"),
    (str | float, 1.5, 1.5),
    (Literal[1, True], True, True),
    (Size, 2, Size.LARGE),
    (list, [1, "a"], [1, "a"]),
    (Sequence[Size], ["s"], [Size.SMALL]),
    (set[int], [1, 1], {1}),
    (tuple[int, str], [1, "a"], (1, "a")),
    (tuple[int, ...], [1, 2], (1, 2)),
    (dict[int, Box], {"1": {"size": "s"}}, {1: Box(Size.SMALL)}),
    (Box | Address, {"city": "Oslo"}, {"city": "Oslo"}),
    (Path, "a/b", Path("a/b")),
    (datetime.date, "2030-01-02", datetime.date(2030, 1, 2)),
]
FORGIVEN = [
    (int, "3", 3),
    (int, 3.0, 3),
    (float | None, "2.5", 2.5),
    (bool, "False", False),
    (int | None, "null", None),
    (str, 12, "12"),
    (Size, "2", Size.LARGE),
    (list[int], '["1"]', [1]),
    (Box, {"size": "s", "weight": None}, Box(Size.SMALL)),
]


@pytest.mark.parametrize(("hint", "given", "wanted"), EXACT + FORGIVEN)
def test_a_value_arrives_as_its_type(hint, given, wanted):
    value = hints.form(hint).read(given)
    assert (value, type(value)) == (wanted, type(wanted))


@pytest.mark.parametrize(("hint", "given", "_"), EXACT)
def test_the_schema_admits_the_exact_form(hint, given, _):
    jsonschema.validate(given, hints.form(hint).schema)


@pytest.mark.parametrize(
    ("hint", "given", "problem"),
    [
        (int, 3.5, "must be a whole number"),
        (int, True, "must be a whole number"),
        (float, "nan", "out of range"),
        (bool, "maybe", "must be true or false"),
        (str, None, "must be a string"),
        (int | list[int], "x", "whole number.*, or must be a list"),
        (Literal["red", "green"], "gren", "did you mean 'green'"),
        (tuple[int, int], [1], "must have 2 items"),
        (set, [[]], "no lists or maps"),
        (list[Box], [{"size": "s", "tags": [[]]}], r"\[0\].tags\[0\]: must be a string"),
        (Box, {"size": "s", "weight": -1}, "can't be negative"),
        (Box, {"size": "s", "wieght": 1}, "did you mean 'weight'"),
        (Address, {"floor": 1}, "city: is required"),
        (datetime.date, 5, "must be a date"),
    ],
)
def test_a_misfit_is_explained(hint, given, problem):
    with pytest.raises(Invalid, match=problem):
        hints.form(hint).read(given)


def test_the_schema_comes_from_the_signature_and_the_function_stays_callable():
    @tool
    def pack(count: Annotated[int, "how many"], size: "Size" = Size.SMALL, *_, note=None):
        """Pack boxes."""
        return count * 2

    assert (pack.name, pack.description, pack(2)) == ("pack", "Pack boxes.", 4)
    assert pack.parameters == {
        "type": "object",
        "properties": {
            "count": {"type": "integer", "description": "how many"},
            "size": {"enum": ["s", 2], "default": "s"},
            "note": {},
        },
        "required": ["count"],
        "additionalProperties": False,
    }


def test_methods_are_bound_and_what_a_partial_fixed_stays_fixed():
    class Shop:
        price = 3

        @tool(description="The cost.")
        def cost(self, count: int):
            return self.price * count

    assert asyncio.run(tools.run(Shop().cost, {"count": "2"})) == (True, "6")

    def read(name: str, user: str):
        return user

    assert told(functools.partial(read, user="ann"), name="x") == (True, "ann")
    assert "user: unknown key" in told(functools.partial(read, user="ann"), name="x", user="b")[1]


def test_what_cannot_be_a_tool_is_refused_at_once():
    def callback(then: Callable): ...
    def tree(root: Tree): ...
    def positional(a, /): ...
    def lazy():
        yield

    for function, problem in [
        (callback, "callback: then: JSON can't"),
        (tree, "Tree holds itself"),
        (positional, "drop the /"),
        (lazy, "not yield"),
        ("A description.", "description="),
    ]:
        with pytest.raises(TypeError, match=problem):
            tool(function)
    with pytest.raises(ValueError, match="name="):
        tool(lambda: 1)
    with pytest.raises(ValueError, match="two tools"):
        Agent(tools=[tool(name="a")(lambda: 1), tool(name="a")(lambda: 2)])


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (None, "Done."),
        (0, "0"),
        ("é", "é"),
        (b"\xff", "\ufffd"),
        (1j, "1j"),
        (Box(Size.SMALL), '{"size": "s", "tags": [], "weight": 1.5}'),
    ],
)
def test_a_result_becomes_text(value, text):
    def give():
        return value

    assert told(give) == (True, text)


@pytest.mark.parametrize("kind", [ValueError, SystemExit, StopIteration, asyncio.CancelledError])
def test_any_failure_of_a_tool_is_a_result(kind):
    def fail():
        raise kind("no")

    ok, text = told(fail)
    assert not ok and kind.__name__ in text


def test_an_error_can_cross_to_another_process():
    error = pickle.loads(pickle.dumps(zino_sdk.Busy("busy", "later")))
    assert (type(error), error.code, str(error)) == (zino_sdk.Busy, "busy", "later")


def test_importing_loads_nothing_until_a_name_is_used():
    code = (
        "import sys, zino_sdk; assert not {'asyncio', 'zino_common'} & set(sys.modules);"
        "zino_sdk.Agent; assert not {'yaml', 'httpx', 'jsonschema'} & set(sys.modules);"
        "from zino_sdk import *"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
