import pytest

from zino_agr.replies.call_checker import CallChecker
from zino_agr.replies.reply import Reply
from zino_common.api import Chunk
from zino_common.prompt.parts import Tool


def test_xml_values_take_the_types_that_the_schema_gives():
    properties = {"n": {"type": "integer"}, "s": {"type": "string"}, "any": True}
    reply = Reply(CallChecker([Tool("t", "", {"type": "object", "properties": properties})], []), 2)
    values = "".join(f"<parameter={name}>7</parameter>" for name in properties)
    list(reply.feed(Chunk(f"<tool_call><function=t>{values}</function></tool_call>")))
    list(reply.finish("stop"))
    (call,) = reply.steps()
    assert (call.call_id, call.problem) == ("call_3", None)
    assert call.arguments == {"n": 7, "s": "7", "any": "7"}


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"anyOf": [{"type": "integer"}, {"type": "null"}]}, 7),
        ({"oneOf": [{"type": "integer"}, {"type": "string"}]}, "7"),
        ({"type": ["integer", "null"]}, 7),
        ({"enum": [7, 8]}, 7),
        ({"enum": ["7", "8"]}, "7"),
        ({"type": None}, "7"),
    ],
)
def test_an_xml_value_is_text_only_if_its_schema_allows_text(schema, value):
    tool = Tool("t", "", {"type": "object", "properties": {"n": schema}}, service="lender")
    reply = Reply(CallChecker([tool], []), earlier_calls=0)
    list(reply.feed(Chunk("<tool_call><function=t><parameter=n>7</parameter></function>")))
    list(reply.finish("stop"))
    assert [call.arguments for call in reply.steps()] == [{"n": value}]
