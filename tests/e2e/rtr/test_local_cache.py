"""A local server has one cached prompt, which side calls must spare."""

import time

from support.conversation import is_utility
from support.model import text_of
from support.zino import eventually

LOCAL = {"provider": "llama.cpp", "context_tokens": 3000}


def test_a_summary_is_asked_for_behind_the_turns_own_front(make_zino):
    zino = make_zino(model_settings=LOCAL).start()
    for number in range(20):
        zino.ask(f"This is message {number}. " + "filler " * 40, channel_id="c")
    requests = [body["messages"] for body in zino.model.requests]
    assert any("Use no tool." in text_of(messages[-1]) for messages in requests)
    assert len({text_of(messages[0]) for messages in requests}) == 1


def test_consolidation_waits_while_another_channel_talks(make_zino):
    zino = make_zino(model_settings=LOCAL, memory={"quiet_seconds": 3}).start()
    zino.ask("My parrot is called Zanzibar.", channel_id="quiet")
    until = time.monotonic() + 5
    while time.monotonic() < until:
        zino.ask("Hello.", channel_id="busy", history="window")
        time.sleep(0.1)
    assert not any(map(is_utility, zino.model.requests))
    eventually(lambda: any(map(is_utility, zino.model.requests)))
