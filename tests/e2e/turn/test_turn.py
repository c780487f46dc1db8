"""The main job, through real processes and a real sandbox."""

import pytest

from support.model import Say, bash


def test_a_message_comes_back_answered_with_its_tool_run(zino, channel):
    zino.model.script("One moment.\n" + bash("echo $((6 * 7))"), "It is 42.")
    events = zino.events("What is six times seven?", channel_id=channel)
    kinds = [event["type"] for event in events]
    assert [kind for kind in kinds if kind != "chunk"] == ["tool_start", "tool_done", "done"]
    assert "".join(e["delta"] for e in events if e["type"] == "chunk") == "One moment.\nIt is 42."
    assert zino.model.last_result == "42"
    done = events[-1]
    assert (done["full_text"], done["stop_reason"], done["stored"]) == ("It is 42.", "answer", True)
    assert (done["iterations"], done["tool_calls"]) == (2, 1)
    assert (done["usage"]["input_tokens"], done["usage"]["output_tokens"]) == (22, 14)


def test_inline_mode_continues_the_assistants_own_message(zino):
    zino.model.script("Looking.\n" + bash("echo hi"), "Done.")
    zino.ask("Go.")
    first, second = (request["messages"] for request in zino.model.requests)
    content = f"Looking.\n{bash('echo hi')}\n<tool_response>\nhi\n</tool_response>\n"
    assert second == [*first, {"role": "assistant", "content": content}]


def test_turns_mode_sends_the_result_as_a_user_message(make_zino):
    zino = make_zino(model_settings={"tool_mode": "turns"}, services=["rtr", "agr", "sys", "exc"])
    zino.start().run_tool(bash("echo hi"))
    assert zino.model.messages[-2:] == [
        {"role": "assistant", "content": bash("echo hi")},
        {"role": "user", "content": "<tool_response>\nhi\n</tool_response>"},
    ]


def test_a_model_that_never_stops_calling_is_stopped(make_zino):
    zino = make_zino(limits={"max_iterations": 2}, services=["rtr", "agr", "sys", "exc"]).start()
    zino.model.default = bash("true")
    done = zino.ask("Go.")
    assert (done["stop_reason"], done["iterations"], done["tool_calls"]) == ("max_iterations", 2, 2)
    assert len(zino.model.requests) == 2


THOUGHTS = [Say(["<th", "ink>Hm", "m.</thi", "nk>\n\nYes."]), Say([{"reasoning": "Hmm."}, "Yes."])]


def check_reasoning_is_kept_apart(zino, channel, reply):
    zino.model.script(reply)
    events = zino.op_events("turn.run", message="Is it?", channel_id=channel)
    assert "".join(e["delta"] for e in events if e["type"] == "reasoning") == "Hmm."
    assert "".join(e["delta"] for e in events if e["type"] == "chunk").strip() == "Yes."
    assert events[-1]["full_text"] == "Yes."
    turn = zino.op_events("channel.history", channel_id=channel)[-2]
    assert [step["kind"] for step in turn["steps"]] == ["reasoning", "text"]
    zino.ask("Sure?", channel_id=channel)
    assert "Yes." in str(zino.model.messages)
    assert "Hmm." not in str(zino.model.messages)


@pytest.mark.parametrize("reply", THOUGHTS, ids=["tags", "field"])
def test_reasoning_is_kept_apart(zino, channel, reply):
    check_reasoning_is_kept_apart(zino, channel, reply)


def test_reasoning_is_kept_apart_in_plain_chat(make_zino):
    zino = make_zino(services=["rtr", "mem", "ctx"]).start()
    for number, reply in enumerate(THOUGHTS):
        check_reasoning_is_kept_apart(zino, f"chat-{number}", reply)


def test_history_survives_a_kill(make_zino):
    zino = make_zino(services=["rtr", "mem", "ctx"]).start()
    zino.model.script("Noted.")
    assert zino.ask("I am Ada.", channel_id="c")["stored"]
    zino.process.kill()
    zino.process.wait()
    zino.start().ask("Who am I?", channel_id="c")
    said, answered, _ = (message["content"] for message in zino.model.messages)
    assert "I am Ada." in said
    assert answered == "Noted."
