import pytest

from zino_rtr.text_filters import ThinkTagFilter


@pytest.mark.parametrize(
    ("reply", "thought", "text"),
    [
        ("\n<think>a < b</think>Yes.", "a < b", "Yes."),
        ("<think>never closed", "never closed", ""),
        ("Use <think>x</think>.", "", "Use <think>x</think>."),
        ("<thin", "", "<thin"),
    ],
)
def test_only_a_leading_block_is_reasoning_at_every_split(reply, thought, text):
    for cut in range(len(reply)):
        splitter, got = ThinkTagFilter(), {"reasoning": "", "chunk": ""}
        for part in [*splitter.feed(reply[:cut]), *splitter.feed(reply[cut:]), *splitter.finish()]:
            got[part.type] += part.delta
        assert got == {"reasoning": thought, "chunk": text}
