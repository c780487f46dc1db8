from zino_common.prompt import tokens
from zino_ctx import details

SAID = [
    "User: The router is at 10.0.0.1.",
    "User: What a dull day.",
    "User: My dentist is Dr Amadi.",
    "User: No, the router is at 10.0.0.9.",
    "Found: The key lies in /etc/vpn/key.",
]


def completed(summary, room=100):
    return details.completed(summary, "\n".join(SAID), SAID, room).splitlines()


def test_what_a_summary_misses_is_quoted_unless_it_was_corrected():
    assert completed("- The dentist is Amadi.") == [*SAID[3:], "- The dentist is Amadi."]


def test_inventions_and_tool_calls_are_dropped():
    summary = '1. The router is at 10.0.0.9.\n2. It has 4 ports.\n{"name": "bash"}'
    summary += "\n- A router forwards packets between separate networks."
    assert completed(summary) == [SAID[2], SAID[4], "1. The router is at 10.0.0.9."]


def test_quotations_keep_to_the_room():
    assert "Dull" not in str(completed("- Dull day, really.", 26)), "details go first"
    assert 0 < tokens.estimate("\n".join(completed("", 20))) <= 20


def test_a_sentence_about_another_thing_corrects_nothing():
    said = ["User: Server alpha uses port 8080.", "User: Server beta uses port 9090."]
    assert details.completed("", "\n".join(said), said, 100).splitlines() == said
