"""Long channels and long turns in a small window."""

import json
import re

import pytest

from support import conversation
from support.conversation import is_utility, tokens_at_most
from support.model import Model, Refuse, bash, text_of
from support.zino import Zino

WINDOW = 3000


@pytest.fixture(scope="module")
def _small():
    zino = Zino(Model(), model_settings={"context_tokens": WINDOW, "retries": 0})
    with zino.running():
        yield zino


@pytest.fixture
def small(_small):
    _small.model.reset()
    return _small


def fill(zino, channel, turns=20, **fields):
    for number in range(turns):
        done = zino.ask(
            f"Message {number}. " + "filler " * 40, channel_id=channel, project=channel, **fields
        )
        assert done["stop_reason"] == "answer", done
    return json.dumps(zino.model.messages)


def test_a_long_channel_fits_and_recalls_its_first_turn(small):
    requests = conversation.hold(small, 60)
    assert max(map(tokens_at_most, small.model.requests)) <= WINDOW
    assert conversation.FIRST in text_of(requests[-1]["messages"][-1])
    summarised = [text_of(body["messages"][1]) for body in small.model.requests if is_utility(body)]
    assert any("Topic:" in text for text in summarised), "summaries are summarised again"
    assert len(small.op_events("channel.history", channel_id="long", limit=100)) == 61


def test_when_summarising_fails_the_turn_goes_on_and_it_is_not_tried_every_turn(small, channel):
    small.model.default = lambda body: Refuse(400, "no") if is_utility(body) else "OK."
    assert "Message 18." in fill(small, channel)
    assert max(map(tokens_at_most, small.model.requests)) <= WINDOW
    assert sum(map(is_utility, small.model.requests)) == 1


@pytest.mark.parametrize("kind", ["window", "buffer"])
def test_a_channel_can_do_without_summaries(small, channel, kind):
    small.ask("Hello.", channel_id=channel, project=channel, history=kind)
    assert ("Hello." in fill(small, channel, 14)) == (kind == "buffer")
    assert not any(map(is_utility, small.model.requests))


def test_old_tool_output_is_shortened_before_anything_is_summarised(small, channel):
    for letter in "xyzw":
        small.run_tool(bash(f"printf '{letter}%.0s' {{1..1500}}"), channel_id=channel)
    small.ask("And?", channel_id=channel)
    prompt = json.dumps(small.model.messages)
    assert ("x" * 200 in prompt, "x" * 600 in prompt) == (True, False)


def test_a_long_turn_keeps_its_task_its_rules_and_whole_rounds(small, channel):
    small.op("rule.add", project=channel, text="Answer in British English.")
    steps = iter([*(bash(f"seq {n}000 {n}200") for n in range(1, 16)), "Done."])
    small.model.default = lambda body: "Counted some." if is_utility(body) else next(steps)
    done = small.ask("Count for me.", channel_id=channel, project=channel)
    assert (done["full_text"], done["tool_calls"]) == ("Done.", 15)
    for body in small.model.requests:
        assert tokens_at_most(body) <= WINDOW
    system, *_, task, work = map(text_of, small.model.messages)
    assert "British English" in system
    assert "Count for me." in task
    assert "Counted some." in task
    assert work.count("<tool_call>") == work.count("<tool_response>") > 0


def test_forgetting_reaches_the_summaries(small, channel):
    def summarise(body):
        return "Has a parrot's name." if "Zanzibar" in str(body) else "Nothing much."

    small.model.default = lambda body: summarise(body) if is_utility(body) else "OK."
    small.ask("My parrot is Zanzibar.", channel_id=channel, project=channel)
    assert "parrot's name" in fill(small, channel)
    assert small.op("memory.forget", project=channel, text="zanzibar")["summaries"] == 1
    prompt = fill(small, channel, 1)
    assert ("parrot's name" in prompt, "Nothing much." in prompt) == (False, True)


def test_context_shows_the_request_that_is_then_sent_and_changes_nothing(small, channel):
    fill(small, channel, 2)
    shown = small.op("context.show", channel_id=channel, message="Next.")
    assert len(small.model.requests) == 2
    small.ask("Next.", channel_id=channel)
    assert shown["request"]["messages"][:-1] == small.model.messages[:-1]
    parts = {part["name"]: part["tokens"] for part in shown["parts"]}
    assert parts["history"] > parts["message"] > 0
    assert parts["personality"] > 0


def test_memories_stay_with_their_message_until_they_are_deleted(small, channel):
    here = {"channel_id": channel, "project": channel}
    ids = [
        small.op("memory.save", project=channel, text=text)["memory_id"]
        for text in ("The boiler code is 4417.", "The boiler stands in the cellar.")
    ]
    small.ask("Tell me of the boiler.", **here)
    first = small.model.messages
    small.ask("Thanks.", **here)
    assert "4417" in text_of(first[-1])
    assert small.model.messages[: len(first)] == first
    small.ask("That boiler again.", **here)
    assert text_of(small.model.messages[-1]).count("(id ") == 1, "only the best is repeated"

    small.op("memory.delete", project=channel, ids=ids[:1])
    small.ask("Good.", **here)
    assert ("4417" in str(small.model.messages), "cellar" in str(small.model.messages)) == (
        False,
        True,
    )
    assert small.op("memory.forget", project=channel, text="cellar")["memories"] == 1
    small.ask("Fine.", **here)
    assert "cellar" not in str(small.model.messages)


def test_turns_that_are_short_once_their_output_is_cut_are_still_summarised(make_zino):
    settings = {"context_tokens": 32768}
    zino = make_zino(
        model_settings=settings, memory={"consolidate": False, "recall": "off"}
    ).start()
    calls = []

    def reply(body):
        if is_utility(body):
            return " ".join(re.findall(r"Look \d+x", str(body)))
        return calls.pop() if calls else "OK."

    zino.model.default = reply
    for number in range(30):
        calls.append(bash(f"seq {number}000 999999 | head -c 16000"))
        zino.ask(f"Look {number}x.", channel_id="c")
    assert [n for n in range(30) if f"Look {n}x" not in str(zino.model.messages)] == []
    calls += [bash(f"seq {number}000 999999 | head -c 16000") for number in range(8)]
    zino.ask("Look closer.", channel_id="c")
    calls += [bash(f"seq {number}500 999999 | head -c 16000") for number in range(8)]
    zino.ask("And again.", channel_id="c")
    zino.ask("So?", channel_id="c")
    assert "And again." in str(zino.model.messages), "the last turn stays, however much it has read"
