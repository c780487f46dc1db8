from evals.repair.scripted.administrator import Administrator

CALL = {"id": "1", "function": {"name": "unit_status", "arguments": "{}"}}
MESSAGES = [
    {"role": "user", "content": "It is down."},
    {"role": "assistant", "content": "", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "1", "content": "No unit has failed."},
]


def test_a_rule_that_fails_says_so_in_its_answer():
    administrator = Administrator([], [lambda machine: int(machine.request)])
    assert "ValueError" in administrator.reply({"messages": MESSAGES})["content"]


def test_a_tool_that_is_not_offered_is_not_called():
    reply = Administrator([], []).reply({"messages": MESSAGES[:1], "tools": []})
    assert reply == {"content": "I would need the tool unit_status, which isn't offered."}
