import random
from concurrent.futures import Future

from zino_sdk.client.turn import Turn, Watch

ACCEPTED = {"type": "accepted", "turn_id": "t"}
START = {"type": "tool_start", "call_id": "call_1"}
DONE = {"turn_id": "t", "full_text": "Four."}


def seen(*events):
    """None stands for a new request, and the last event is the result."""
    turn, text, others, news = Turn.follow("t"), "", [], []
    for event in events[:-1]:
        if event is None:
            turn.request()
        else:
            news += turn.receive({"type": "chunk", "delta": event} if type(event) is str else event)
    for event in [*news, *turn.finish(events[-1]), turn.answer]:
        if event.type == "chunk":
            text += event.delta
            continue
        others.append(event.type)
        text = text[: len(text) - event.get("characters", 0)]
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


def test_what_a_later_daemon_adds_is_passed_on_in_its_order():
    turn, news = Turn.follow("t"), {"z": 1, "type": "weather", "sky": {"blue": True}}
    (event,) = turn.receive(news)
    assert list(event.items()) == list(news.items())
    assert (event.sky.blue, event.absent) == (True, None)
    turn.finish({"turn_id": "t", "mood": "good"})
    assert list(turn.answer.items()) == [("turn_id", "t"), ("mood", "good"), ("type", "done")]


def test_a_turn_is_asked_for_again_under_its_request_id_and_never_begun_twice():
    turn = Turn.run({"message": "Hi"})
    first = turn.request()
    assert first["transient"] and turn.request() == first
    turn.receive(ACCEPTED)
    assert turn.request() == first | {"rejoin": "t"}


def test_a_turn_whose_files_were_sent_can_only_be_rejoined():
    turn = Turn.start({"message": "Hi", "attachments": ["log"]})
    assert "rejoin" not in turn.request()
    assert turn.request()["rejoin"]


def test_a_client_tool_is_run_once_unseen_and_stopped_when_nobody_waits():
    turn, calls = Turn.run({"message": "Hi"}), []
    turn.on_call = lambda _: calls.append(Future()) or calls[-1]
    call = {"type": "tool_call", "handle": "h"}
    assert turn.receive(call) == turn.receive(call) == []
    assert [each.cancelled() for each in calls] == [False]
    turn.receive({"type": "tool_cancel", "handle": "h"})
    assert calls[0].cancelled()


def test_a_watch_tells_the_turn_in_hand_once_across_a_restart():
    watch, opening = Watch("work", None), [{"type": "watching"}, {"type": "began", "turn_id": "t"}]
    before = [*opening, ACCEPTED, {"type": "chunk", "delta": "Fo"}]
    before.append({"type": "ended", "error": {"code": "stopping"}})
    after = [*opening, ACCEPTED, {"type": "chunk", "delta": "Four."}, {"type": "ended"}]
    told = [news.delta or news.type for each in before + after for news in watch.receive(each)]
    assert told == ["watching", "began", "accepted", "Fo", "ur.", "ended"]
