"""What the grammar and the schema let a small model write."""

import jsonschema
import pytest

from support.gbnf import fits
from support.model import call
from zino_common.ops import RequiredCall
from zino_common.prompt.parts import Tool
from zino_rtr.constraints import BareCall, fields

PROPERTIES = {"path": {"type": "string"}, "limit": {"type": "integer"}, "as": {"enum": ["a", 1]}}
READ = Tool("read", "", {"properties": PROPERTIES, "required": ["path"]}, core=True)
LOOK = Tool("look", "", {"properties": {}}, core=True)
UNDESCRIBED = Tool("mail", "", {"properties": {"to": {"type": "string"}}, "required": ["to"]})
TOOLS = [READ, LOOK, UNDESCRIBED]


def allowed(text, *due):
    return fits(fields("grammar", TOOLS, list(due))["grammar"], text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Plain words.\n\n<b>a < b</b>\n<tool>\nA <tool_call> in mid-line.",
        call("look"),
        "Let me see.\n" + call("read", path='é "x"\n', limit=3),
        call("read", path="x", **{"as": 1}),
        call("mail", anything=[1, None]),
    ],
)
def test_any_text_and_any_sound_call_is_allowed(text):
    assert allowed(text)


@pytest.mark.parametrize(
    "text",
    [
        call("teleport"),
        call("read"),
        call("read", path=3),
        call("read", path="x", save="y"),
        call("read", path="x", **{"as": "b"}),
        call("look").replace("}}", "}"),
        call("look") + "\nIt worked.",
    ],
)
def test_a_call_that_is_unsound_or_goes_on_is_not(text):
    assert not allowed(text)


def test_a_call_that_is_due_is_all_that_can_be_written():
    odd = 'a "b"\\c\n.txt'
    due = RequiredCall("read", {"path": [odd]})
    assert allowed(call("read", path=odd), due)
    assert not any(allowed(t, due) for t in ("No.", call("look"), call("read", path="other")))


def test_a_tool_that_was_described_is_preferred_to_one_that_was_not():
    assert not allowed(call("mail", to="x"), RequiredCall("look"), RequiredCall("mail"))
    assert allowed(call("mail", to="x"), RequiredCall("mail"))
    assert not allowed(call("mail"), RequiredCall("mail"))


def test_a_schema_is_sent_only_when_a_call_is_due():
    assert fields("schema", TOOLS, []) == fields(None, TOOLS, [RequiredCall("look")]) == {}
    schema = fields("schema", TOOLS, [RequiredCall("read")])["response_format"]["json_schema"][
        "schema"
    ]
    valid = jsonschema.Draft202012Validator(schema).is_valid
    assert valid({"name": "read", "arguments": {"path": "x"}})
    assert not valid({"name": "look", "arguments": {}})


@pytest.mark.parametrize(
    ("pieces", "text"),
    [([" ", '{"a"', ": {}}"], ' <tool_call>\n{"a": {}}'), (["No ", "{way}"], "No {way}")],
)
def test_a_forced_call_gets_its_tag_unless_the_server_ignored_the_schema(pieces, text):
    assert "".join(map(BareCall().feed, pieces)) == text
