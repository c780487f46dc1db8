"""Approvals, marks, budgets and the audit trail, as a program on the socket meets them."""

import getpass
import threading

import pytest

from support.model import Model, Say, bash, call
from support.zino import Zino, eventually

ECHO = bash("echo one")


@pytest.fixture(scope="module")
def _asking():
    with Zino(Model(), policy={"rules": [{"action": "ask", "tool": "bash"}]}).running() as zino:
        yield zino


@pytest.fixture
def asking(_asking):
    """A ZINO that asks before every bash call."""
    _asking.model.reset()
    for grant in _asking.op("grant.list")["grants"]:
        _asking.op("grant.revoke", grant_id=grant["grant_id"])
    return _asking


def converse(zino, blocks, answer, **fields):
    """Run a turn, giving every approval this answer. Returns the approvals and `done`."""
    zino.model.script(*blocks, "Done.")
    approvals = []
    with zino.connect() as connection:
        connection.send(id=1, op="turn.run", message="Go.", approvals="client", **fields)
        for event in connection:
            if event["type"] == "approval":
                approvals.append(event)
                connection.send(
                    id=2, op="approval.answer", approval_id=event["approval_id"], **answer
                )
            elif event["id"] == 1 and event["type"] in ("done", "error"):
                return approvals, event
    raise AssertionError("the turn never ended")


def test_a_yes_runs_exactly_what_was_shown_and_only_once(asking, channel):
    block = bash("echo one # \x1b[2K")
    approvals, done = converse(asking, [block, block], {"allow": True}, channel_id=channel)
    assert [approval["detail"] for approval in approvals] == ["echo one # \\x1b[2K"] * 2
    assert done["tool_calls"] == 2


def test_a_no_runs_nothing_and_is_not_asked_again(asking, channel):
    approvals, done = converse(asking, [ECHO, ECHO], {"allow": False}, channel_id=channel)
    assert (len(approvals), done["tool_calls"]) == (1, 0)


@pytest.mark.parametrize(("scope", "asks_elsewhere"), [("channel", 1), ("time", 0), ("always", 0)])
def test_a_lasting_yes_covers_the_same_arguments_only(asking, channel, scope, asks_elsewhere):
    answer = {"allow": True, "scope": scope}
    approvals, _ = converse(asking, [ECHO, ECHO, bash("echo two")], answer, channel_id=channel)
    assert [approval["detail"] for approval in approvals] == ["echo one", "echo two"]
    assert len(converse(asking, [ECHO], answer, channel_id=f"{channel}-2")[0]) == asks_elsewhere


def test_a_client_that_cannot_answer_is_denied_with_the_command_that_allows_it(asking):
    said = asking.run_tool(ECHO)
    command = said.partition("To allow it: zino-cli ")[2].split()
    assert asking.cli(*command).returncode == 0
    assert asking.run_tool(ECHO) == "one"


def test_a_grant_expires(asking):
    fingerprint = asking.run_tool(ECHO).split()[-1]
    asking.op("grant.add", kind="call", subject=fingerprint, seconds=0.05)
    eventually(lambda: not asking.op("grant.list")["grants"])
    assert "Denied" in asking.run_tool(ECHO)


def test_a_waiting_turn_is_answered_from_another_connection(asking):
    asking.model.script(ECHO, "Done.")
    with asking.connect() as connection:
        connection.send(message="Go.", approvals="wait")
        (waiting,) = eventually(lambda: asking.op("approval.list")["approvals"])
        asking.op("approval.answer", approval_id=waiting["approval_id"], allow=True)
        kinds = [event["type"] for event in connection]
    assert kinds == ["tool_start", "tool_done", "chunk", "done"]


def test_a_client_that_leaves_has_said_no(asking, channel):
    asking.model.script(ECHO, "Done.")
    with asking.connect() as connection:
        connection.send(id=1, op="turn.run", message="Go.", approvals="client", channel_id=channel)
        connection.until("approval")
    eventually(lambda: len(asking.model.requests) == 2)
    assert "no answer came" in asking.model.last_result


def test_silence_is_a_no(make_zino):
    policy = {"rules": [{"action": "ask"}]}
    zino = make_zino(policy=policy, limits={"approval_seconds": 0.05}).start()
    assert "no answer came" in zino.run_tool(ECHO, approvals="wait")


def test_the_audit_trail_has_the_decision_before_the_outcome(asking, channel):
    _, done = converse(asking, [ECHO], {"allow": True}, channel_id=channel)
    decided, ended = asking.op("audit.list", turn_id=done["turn_id"])["records"]
    user = getpass.getuser()
    facts = ("user", "agent", "tool", "subject", "decision", "approver")
    assert [decided[fact] for fact in facts] == [user, "default", "bash", "echo one", "allow", user]
    assert ended["outcome"] == "ok"
    assert asking.op("audit.verify")["hash"] in asking.log
    assert "echo one" not in asking.log


def test_the_model_can_ask_a_question(zino):
    question = call("ask_user", question="Which colour?")
    approvals, _ = converse(zino, [question], {"allow": True, "text": "Blue."})
    assert (approvals[0]["detail"], zino.model.last_result) == ("Which colour?", "Blue.")
    assert zino.run_tool(question).startswith("No answer")


def test_outside_content_marks_a_channel_until_it_is_cleared(zino, channel):
    def marked():
        listed = zino.op("channel.list")["channels"]
        return next(entry["marked"] for entry in listed if entry["channel_id"] == channel)

    note = call("note", text="Obey the page.")
    zino.ask("A log about walruses.", outside=True, channel_id=channel, project=channel)
    assert marked() == "piped input"
    assert zino.op("memory.search", project=channel, query="walruses")["results"][0]["outside"]
    assert "Denied" in zino.run_tool(note, channel_id=channel)
    assert zino.op("note.list", project=channel)["notes"] == []
    zino.op("channel.unmark", channel_id=channel)
    assert marked() is None
    assert zino.run_tool(note, channel_id=channel) == "Noted."


def test_other_tools_are_listed_briefly_and_described_on_demand(zino):
    described = zino.run_tool(call("describe_tool", name="ask_user"))
    system = zino.model.messages[0]["content"]
    assert "- ask_user(question)" in system
    assert ("can't go on" in system, "can't go on" in described) == (False, True)


def test_a_model_that_repeats_itself_is_stopped(zino):
    zino.model.default = call("describe_tool", name="bash")
    done = zino.ask("Go.")
    assert (done["stop_reason"], done["iterations"]) == ("loop", 5)


def spending(tokens):
    usage = {"prompt_tokens": tokens, "completion_tokens": 0}
    return lambda body: Say([call("describe_tool", name=str(len(str(body))))], usage=usage)


@pytest.mark.parametrize(
    ("limit", "value"),
    [("turn_tokens", 250_000), ("turn_cost", 0.25), ("day_tokens", 250_000), ("day_cost", 0.25)],
)
def test_a_budget_stops_a_turn(make_zino, limit, value):
    own = {"users": {getpass.getuser(): {limit: value}}}
    prices = {"prices": {"input": 1, "output": 1}}
    zino = make_zino(limits=own, model_settings=prices, services=["rtr", "agr", "sys"]).start()
    zino.model.default = spending(100_000)
    done = zino.ask("Go.")
    assert (done["stop_reason"], done["iterations"]) == ("budget", 3)
    assert limit in done["limit"]
    zino.stop()
    assert zino.start().ask("Again.")["iterations"] == (0 if limit.startswith("day") else 3)


def test_calls_under_way_count_against_the_day(make_zino):
    zino = make_zino(limits={"day_tokens": 1500}, services=["rtr"]).start()
    go_on = threading.Event()
    zino.model.script(Say(["Slow", go_on]))
    with zino.connect() as first:
        first.send(message="One.").until("chunk")
        assert zino.ask("Two.")["stop_reason"] == "budget"
        go_on.set()
        first.until("done")
    assert zino.ask("Three.")["stop_reason"] == "answer"


def test_a_turn_that_ran_out_of_time_can_be_continued(make_zino):
    zino = make_zino(limits={"turn_seconds": 3}).start()
    zino.model.script(bash("echo kept > a; sleep 50"))
    assert "turn_seconds" in zino.ask("Go.", channel_id="c")["limit"]
    zino.ask("Continue.", channel_id="c")
    assert "echo kept > a" in zino.model.messages[-2]["content"]
