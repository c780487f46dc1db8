import random

from zino_common.rejoining import Unseen

ACCEPTED = {"type": "accepted", "turn_id": "t"}
START = {"type": "tool_start", "call_id": "call_1"}
DONE = {"type": "done", "turn_id": "t", "full_text": "Four."}


def seen(*events):
    unseen, text, others = Unseen(), "", []
    for event in events:
        if event is None:
            unseen.joining()
            continue
        for news in unseen.of({"type": "chunk", "delta": event} if type(event) is str else event):
            if news["type"] == "chunk":
                text += news["delta"]
                continue
            others.append(news["type"])
            text = text[: len(text) - news.get("characters", 0)]
    return text, others


def test_text_comes_once_wherever_it_was_cut():
    draw, whole = random.Random(1), "One line.\n\n  And  another,\nwith é.\n"
    for _ in range(300):
        cut, split = draw.randrange(len(whole) + 1), draw.randrange(len(whole))
        events = (ACCEPTED, whole[:cut], ACCEPTED, whole[:split], whole[split:], DONE)
        assert seen(*events) == (whole, ["accepted", "done"])


def test_text_that_differs_is_retracted_from_its_line():
    events = (ACCEPTED, "Same.\nIt is five", ACCEPTED, "Same.\nIt is four.", DONE)
    assert seen(*events) == ("Same.\nIt is four.", ["accepted", "retract", "done"])


def test_text_that_does_not_come_again_is_retracted():
    assert seen(ACCEPTED, "Four.\nOr five", ACCEPTED, "Four.", DONE)[0] == "Four."


def test_tools_are_told_once_and_an_ended_turn_gives_the_rest():
    before = (ACCEPTED, "Look.", START, "Fo")
    expected = ("Look.Four.", ["accepted", "tool_start", "done"])
    assert seen(*before, ACCEPTED, "Look.\n\n", START, "Four.", DONE) == expected
    assert seen(*before, ACCEPTED | {"ended": True}, "Four.", DONE) == expected
    assert seen(*before, None, DONE) == expected
