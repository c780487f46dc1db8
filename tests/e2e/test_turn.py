"""The main job, through real processes and a real sandbox."""

from support.model import bash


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
