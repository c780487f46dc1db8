"""Tools that a client lends to its turn, at the socket."""

import json

import pytest

from support.model import bash, call

WEATHER = {
    "name": "weather",
    "description": "The weather in a city.",
    "parameters": {"type": "object", "properties": {"city": {"type": "string"}}},
}


def lend(connection, *tools, environment=None, **fields):
    lent = {"tools": list(tools), "environment": environment}
    return connection.send(id=1, op="turn.run", message="Go.", lend=lent, **fields)


def finish(connection):
    return [event for event in connection.until("done", "error") if event["id"] == 1]


def test_a_lent_call_is_announced_run_by_the_client_and_audited(zino):
    zino.model.script(call("weather", city="Oslo"), "Cold.")
    with zino.connect() as client:
        *_, start, wanted = lend(client, WEATHER).until("tool_call")
        assert (start["type"], start["arguments"]) == ("tool_start", {"city": "Oslo"})
        assert zino.op("tool.result", handle=wanted["handle"], ok=True, text="-3")["type"] == "done"
        events = finish(client)
    assert [e["output"] for e in events if e["type"] == "tool_done"] == ["-3"]
    assert (events[-1]["full_text"], events[-1]["tool_calls"]) == ("Cold.", 1)
    assert "-3" in zino.model.last_result
    assert '"weather"' in zino.cli("audit", "--json").stdout
    late = zino.op("tool.result", handle=wanted["handle"], ok=True, text="again")
    assert late["code"] == "not_found"


def test_a_rule_against_a_lent_tool_keeps_the_call_from_the_client(zino):
    zino.model.script(call("weather", city="Oslo"), "Sorry.")
    with zino.connect() as client:
        events = finish(lend(client, WEATHER, rules=[{"action": "deny", "tool": ["weather"]}]))
    assert "tool_call" not in [event["type"] for event in events]
    assert "Denied" in zino.model.last_result


def test_a_lender_that_asks_for_itself_is_told_no_without_anybody_to_confirm(zino):
    zino.model.script(call("weather"), "Sorry.")
    with zino.connect() as client:
        handle = lend(client, WEATHER | {"asks": True}).until("tool_call")[-1]["handle"]
        assert zino.op("tool.permit", handle=handle, kind="call")["type"] == "done"
        refused = zino.op("tool.permit", handle=handle, kind="call", confirm="it is a hook")
        assert refused["code"] == "forbidden"
        zino.op("tool.result", handle=handle, ok=False, text="Not run.")
        assert finish(client)[-1]["tool_calls"] == 0


def test_a_call_whose_lender_left_is_never_sent_again_but_later_ones_are(zino, channel):
    zino.model.script(call("weather", city="Oslo"), call("weather", city="Rome"), "Mixed.")
    with zino.connect() as first:
        lend(first, WEATHER, request_id=channel).until("tool_call")
    with zino.connect() as second:
        *earlier, wanted = lend(second, WEATHER, request_id=channel).until("tool_call")
        assert wanted["arguments"] == {"city": "Rome"}
        assert "Outcome unknown" in next(e["output"] for e in earlier if e["type"] == "tool_done")
        zino.op("tool.result", handle=wanted["handle"], ok=True, text="20")
        assert finish(second)[-1]["full_text"] == "Mixed."


def test_a_cancel_reaches_the_lender(zino, channel):
    zino.model.script(call("weather"))
    with zino.connect() as client:
        handle = lend(client, WEATHER, channel_id=channel).until("tool_call")[-1]["handle"]
        zino.op("turn.cancel", channel_id=channel)
        assert [e["handle"] for e in finish(client) if e["type"] == "tool_cancel"] == [handle]


def test_a_sub_agent_calls_the_same_lender(zino):
    zino.model.script(call("delegate", task="Look."), call("weather"), "Seen.", "Done.")
    with zino.connect() as client:
        accepted, *_, wanted = lend(client, WEATHER).until("tool_call")
        assert wanted["turn_id"] == accepted["turn_id"]
        zino.op("tool.result", handle=wanted["handle"], ok=True, text="rain")
        assert finish(client)[-1]["full_text"] == "Done."


def test_a_lender_with_its_own_workspace_replaces_every_tool_of_the_executor(zino):
    zino.model.script(bash("echo ran"), "Sorry.")
    environment = {"system": "Plan 9", "workspace": "/n/here", "seconds": "5", "name": "x"}
    with zino.connect() as client:
        assert finish(lend(client, WEATHER, environment=environment))[-1]["tool_calls"] == 0
    assert "Plan 9" in json.dumps(zino.model.messages[0])


@pytest.mark.parametrize(
    ("tools", "problem"),
    [
        ([WEATHER, WEATHER], "is taken"),
        ([WEATHER | {"name": "delegate"}], "is taken"),
        ([WEATHER | {"parameters": {"properties": ["city"]}}], "properties"),
        ([WEATHER | {"parameters": {"required": [1]}}], "required"),
        ([WEATHER | {"name": f"t{n}"} for n in range(129)], "at most 128"),
    ],
)
def test_unusable_lent_tools_are_refused(zino, tools, problem):
    assert problem in zino.op("turn.run", message="Go.", lend={"tools": tools})["message"]
