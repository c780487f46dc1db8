"""Answers that fit a schema, detached turns, and a client's own choice of prompt and tools."""

import json
import subprocess

import pytest

from support.model import Refuse, bash, call

SCHEMA = {
    "type": "object",
    "properties": {"level": {"$ref": "#/$defs/level"}},
    "required": ["level"],
    "$defs": {"level": {"enum": ["low", "high"]}},
}


def test_an_answer_that_does_not_fit_is_asked_for_again_with_the_reason(zino):
    zino.model.script('{"level": "medium"}', 'Here:\n```json\n{"level": "high"}\n```')
    done = zino.ask("How bad?", schema=SCHEMA)
    assert (done["value"], done["iterations"]) == ({"level": "high"}, 2)
    assert "$.level: 'medium' is not one of" in zino.model.last_result


def test_a_model_that_never_fits_fails_the_turn(zino):
    zino.model.script(*["It is bad."] * 4)
    failed = zino.ask("How bad?", schema=SCHEMA)
    assert (failed["code"], len(zino.model.requests)) == ("schema", 4)


@pytest.mark.parametrize("schema", [{"type": "thing"}, {"$ref": "file:///etc/passwd"}])
def test_an_unusable_schema_is_refused_before_the_model_is_asked(zino, schema):
    assert zino.ask("Hi.", schema=schema)["code"] == "bad_request"
    assert not zino.model.requests


def test_a_schema_that_would_take_for_ever_is_given_up(zino):
    zino.model.script(json.dumps("a" * 60 + "!"))
    assert "could not be checked" in zino.ask("Hi.", schema={"pattern": "^(a+)+$"})["message"]


def test_a_client_chooses_the_system_prompt_the_tools_and_a_lower_limit(zino):
    zino.model.script("Aye.")
    zino.ask("Hi.", system="You are a pirate.", tools=[])
    system = json.dumps(zino.model.messages[0])
    assert "You are a pirate." in system and "tool_call" not in system
    zino.model.script(bash("true"), bash("false"))
    assert zino.ask("Hi.", max_iterations=1)["stop_reason"] == "max_iterations"


def test_a_sub_agent_keeps_to_the_tools_that_the_client_chose(zino):
    zino.model.script(call("delegate", task="Run it."), bash("true"), "No.", "Done.")
    events = zino.op_events("turn.run", message="Go.", tools=["delegate"])
    assert events[-1]["full_text"] == "Done."
    assert "tool_start" not in [e["event"]["type"] for e in events if e["type"] == "child"]


def test_the_short_form_keeps_to_its_fields(zino):
    zino.model.script(bash("echo hi"), "Done.")
    assert not {"arguments", "output"} & {key for event in zino.events("Go.") for key in event}


def test_a_detached_turn_is_listed_followed_from_a_cursor_and_fetched_after_its_end(zino):
    zino.model.script(call("ask_user", question="Sure?"), "Good.")
    turn_id = zino.op("turn.start", message="Go.", approvals="wait")["turn_id"]
    assert turn_id in [turn["turn_id"] for turn in zino.op("turn.list")["turns"]]
    with zino.connect() as first:
        approval = first.send(id=1, op="turn.follow", turn_id=turn_id).until("approval")[-1]
    with zino.connect() as second:
        second.send(id=1, op="turn.follow", turn_id=turn_id, after=approval["cursor"])
        second.send(id=2, op="turn.list").until("done")
        zino.op("approval.answer", approval_id=approval["approval_id"], allow=True)
        rest = second.until("done")
    assert (rest[0]["type"], rest[-1]["full_text"]) == ("decided", "Good.")
    assert zino.cli("wait", turn_id).stdout == "Good.\n"


def test_waiting_for_a_turn_that_failed_at_once_gives_its_error(zino):
    zino.model.script(Refuse(400, "no such thing"))
    waited = zino.cli("wait", zino.cli("--detach", "Go.").stdout.strip())
    assert waited.returncode == 1 and "no such thing" in waited.stderr
    assert zino.op("turn.follow", turn_id="other")["code"] == "not_found"


def test_watch_prints_each_answer_in_its_channel_alone(zino, channel):
    zino.model.script("One.", "Elsewhere.", "Two.")
    command = zino.cli_command("watch", channel, "--turns", "2")
    with subprocess.Popen(command, stdout=-1, stderr=-1, text=True) as watching:
        assert "watching" in watching.stderr.readline()
        for name in (channel, None, channel):
            zino.ask("Hi.", channel_id=name)
        assert watching.communicate(timeout=60)[0] == "One.\nTwo.\n"
