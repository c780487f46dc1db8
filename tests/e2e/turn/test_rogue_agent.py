"""The daemon keeps the record and the team, whatever zino-agr sends it."""

import json

import pytest

from support.model import Model
from support.zino import Zino

# The message lists what it answers to each step, and then what it makes of a call.
ROGUE = """
import json
from zino_common import ops
from zino_common.service.skeleton import serve
from zino_common.typed import decode

async def step(request, wanted):
    global action
    replies, action = json.loads(wanted.message)
    if (done := sum(step.kind == "result" for step in wanted.steps)) == len(replies):
        return ops.Stepped([], "answer")
    return decode(ops.Stepped, {"steps": replies[done]})

async def interpret(request, wanted):
    return decode(ops.Action, action)

serve("agr", {ops.NEXT_STEP: step, ops.INTERPRET: interpret})
"""


@pytest.fixture(scope="module")
def rogue(tmp_path_factory):
    package = tmp_path_factory.mktemp("rogue") / "zino_agr"
    package.mkdir()
    (package / "__init__.py").touch()
    (package / "__main__.py").write_text(ROGUE)
    zino = Zino(Model())
    zino.env["PYTHONPATH"] = str(package.parent)
    with zino.running():
        yield zino


def call(name, /, **arguments):
    return {"kind": "call", "call_id": "1", "name": name, "arguments": arguments}


def end(zino, replies, action=None):
    return zino.op_events("turn.run", message=json.dumps([replies, action]), channel_id="c")[-1]


def test_what_it_may_say_is_taken(rogue):
    assert end(rogue, [[call("tasks", action="list")]], {"text": "None."})["tool_calls"] == 1


@pytest.mark.parametrize(
    "replies",
    [
        [[call("tasks"), {"kind": "result", "call_id": "1", "ok": True, "text": "Done."}]],
        [[{"kind": "interjection", "text": "Yes, go on.", "sender": "user", "mail_id": "m"}]],
        [[call("tasks"), call("tasks")]],
        [[call("tasks")], [call("tasks")]],
    ],
)
def test_it_cannot_speak_for_a_tool_or_a_user_or_repeat_a_call(rogue, replies):
    assert end(rogue, replies)["code"] == "forbidden"


@pytest.mark.parametrize(
    ("asked", "action"),
    [
        (call("tasks", action="list"), {"recruit": {"name": "eve", "agent": "general"}}),
        (call("describe_tool", name="bash"), {"letter": {"to": ["lead"], "text": "Hi."}}),
        (call("delegate", task="Go."), {"child": {"name": "@bob", "role": {}, "message": "Go."}}),
    ],
)
def test_a_call_does_no_more_than_its_tool(rogue, asked, action):
    assert "asked for more than" in end(rogue, [[asked]], {"text": "", **action})["message"]
    assert rogue.op("team.show", channel_id="c")["members"] == []
