"""A tool's schema as providers get it, and its arguments on the way there and back."""

import json
import random

import jsonschema
import pytest

from zino_common.prompt.parts import Tool
from zino_common.prompt.record import Call
from zino_rtr.declarations import declare
from zino_rtr.schemas import ProviderSchema

TEXT = {"type": "string"}


def of(**properties):
    return {"type": "object", "properties": properties}


def test_names_that_providers_refuse_get_aliases_that_no_other_has():
    schema = of(**{"$filter": TEXT, "_filter": TEXT, "größe": TEXT, "1st": TEXT})
    fitted = ProviderSchema(schema | {"required": ["$filter", "missing"]}, openapi=False)
    assert list(fitted.schema["properties"]) == ["_filter_2", "_filter", "gr_e", "_1st"]
    assert fitted.schema["required"] == ["_filter_2"]
    assert fitted.inward({"_filter_2": "a", "_filter": "b"}) == {"$filter": "a", "_filter": "b"}


def test_the_keys_of_a_free_form_value_are_left_alone():
    fitted = ProviderSchema(of(**{"$top": TEXT, "body": {"type": "object"}}), openapi=False)
    assert fitted.inward({"_top": "1", "body": {"_top": 2}}) == {"$top": "1", "body": {"_top": 2}}


def test_alternatives_at_the_top_stand_side_by_side():
    by_id = of(id={"type": "integer"}, by={"const": "id"}) | {"required": ["id"]}
    by_name = of(name=TEXT, by={"const": "name"}) | {"required": ["name"]}
    schema = ProviderSchema({"oneOf": [by_id, by_name]}, openapi=False).schema
    assert schema.keys() == {"type", "properties", "description"}
    assert schema["properties"].keys() == {"id", "name", "by"}
    assert [each["enum"] for each in schema["properties"]["by"]["anyOf"]] == [["id"], ["name"]]
    assert schema["description"] == "Give (id) or (name)."


def test_references_are_followed_and_limits_are_told_in_words():
    day = {"allOf": [{"$ref": "#/$defs/day"}], "description": "When."}
    schema = of(day=day, days={"type": "array"}) | {"$defs": {"day": TEXT}, "$schema": "x"}
    schema["properties"]["at"] = TEXT | {"format": "time"}
    assert ProviderSchema(schema, openapi=False).schema == of(
        day=TEXT | {"description": "When."},
        days={"type": "array", "items": {}},
        at=TEXT | {"description": "(format: time)"},
    )


def test_gemini_gets_one_type_and_a_free_form_value_as_text():
    maybe = {"anyOf": [TEXT, {"type": "null"}], "default": None}
    fitted = ProviderSchema(
        of(a=maybe, b={"type": ["integer", "null"]}, c={"enum": [1, 2]}, d={}), openapi=True
    )
    assert fitted.schema == of(
        a=TEXT,
        b={"type": "integer"},
        c={"type": "integer", "description": "One of [1, 2]"},
        d=TEXT | {"description": "(as JSON text)"},
    )
    assert fitted.inward({"a": "[1]", "d": '{"x": [1]}'}) == {"a": "[1]", "d": {"x": [1]}}


def test_gemini_gets_alternatives_as_text_if_one_of_them_is_free_form():
    either = {"anyOf": [{"type": "boolean"}, {"type": "object"}], "description": "It."}
    fitted = ProviderSchema(
        of(a=either, b=either | {"anyOf": [{"type": "boolean"}, TEXT]}), openapi=True
    )
    assert fitted.inward({"a": '{"x": 1}', "b": "true"}) == {"a": {"x": 1}, "b": "true"}
    assert fitted.schema["properties"]["b"]["anyOf"][1] == TEXT | {"description": "It."}


def test_a_recursive_schema_leaves_room_for_the_arguments_after_it():
    node = of(**{name: {"$ref": "#/$defs/node"} for name in "abcde"})
    schema = of(tree={"$ref": "#/$defs/node"}, limit={"type": "integer"}) | {
        "$defs": {"node": node}
    }
    assert ProviderSchema(schema, openapi=True).schema["properties"]["limit"] == {"type": "integer"}


def some_schema_and_value(rng, depth):
    kind = rng.choice(["object", "array", "maybe", "free", "text", "number"][4 * (depth > 3) :])
    if kind == "object" or not depth:
        names = rng.sample(["a", "$a", "_a", "a.b", "a-b", "a b", "日本", "9", "x" * 90], 3)
        pairs = {name: some_schema_and_value(rng, depth + 1) for name in names}
        return of(**{n: p[0] for n, p in pairs.items()}), {n: p[1] for n, p in pairs.items()}
    if kind in ("array", "maybe"):
        inner, value = some_schema_and_value(rng, depth + 1)
        maybe = {"anyOf": [inner, {"type": "null"}]}, value
        return maybe if kind == "maybe" else ({"type": "array", "items": inner}, [value])
    free = rng.choice([{}, {"type": "object"}]), {"$a": [1], "_a": "2"}
    return {"free": free, "text": (TEXT, "[1]"), "number": ({"type": "number"}, 1.5)}[kind]


@pytest.mark.parametrize("openapi", [False, True])
def test_arguments_fit_the_declared_schema_and_come_back_as_they_were(openapi):
    rng = random.Random(1)
    for _ in range(200):
        schema, value = some_schema_and_value(rng, 0)
        fitted = ProviderSchema(schema, openapi=openapi)
        jsonschema.Draft202012Validator(fitted.schema).validate(fitted.outward(value))
        assert fitted.inward(fitted.outward(value)) == value, schema


def tools(count, prefix):
    return tuple(Tool(f"{prefix}{number}", "Does it.", of(x=TEXT)) for number in range(count))


CORE = (Tool("bash", "Runs it.", of(command=TEXT), core=True),)


@pytest.mark.parametrize(
    ("offered", "window", "declared"),
    [
        (tools(30, "t") + tools(40, "s__t"), 100_000, 71),
        (tools(30, "t") + tools(41, "s__t"), 100_000, 32),
        (tools(100, "t") + tools(30, "s__t"), 100_000, 102),
        (tools(130, "t"), 100_000, 2),
        (tools(60, "t"), 4096, 2),
    ],
)
def test_each_tool_is_declared_or_else_listed(offered, window, declared):
    made = declare(CORE + offered, window, (), False)
    assert len(made.tools) == declared
    names = {tool.name for tool in made.tools}
    assert all((t.name in names) != (f"- {t.name}(" in made.listing) for t in CORE + offered)


def test_the_order_of_the_offer_changes_nothing():
    offered = CORE + tools(5, "t")
    assert (
        declare(offered, 99_999, (), False).tools == declare(offered[::-1], 99_999, (), False).tools
    )


@pytest.mark.parametrize("openapi", [False, True])
def test_a_listed_tool_is_called_through_call_tool(openapi):
    made = declare(CORE + tools(41, "s__t"), 100_000, (), openapi)
    sent = made.outward(Call("1", "s__t3", {"x": "y"}))
    assert sent.name == "call_tool"
    assert made.inward(sent.name, json.dumps(sent.arguments)) == ("s__t3", '{"x": "y"}')
