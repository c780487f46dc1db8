"""The queue against Telegram's stand-in, with no waits between tries."""

import asyncio
import sys

import pytest

from support.telegram import Refusal, Telegram
from zino_bridge import retrying
from zino_bridge.pace import Pace
from zino_bridge.sender import Line, Sender
from zino_bridge.services import telegram as service


@pytest.fixture
def telegram(monkeypatch):
    monkeypatch.setattr(retrying, "_FIRST_SECONDS", 0)
    monkeypatch.setattr(Pace, "delay", lambda *_: 0)
    with Telegram() as server:
        yield server


def refuse(telegram, word, status):
    accept = telegram._sendMessage

    def filtering(**fields):
        if word in fields["text"]:
            raise Refusal("Not this", status)
        return accept(**fields)

    telegram._sendMessage = filtering


def send(telegram, *messages, left=0):
    """Until only so many of them wait."""

    async def run():
        bot = service.open(service.Settings(telegram.url), telegram.token)
        sender = Sender(Line(bot, lambda: None, "", None), [])
        for person, text in messages:
            sender.say(person.id, text, "markdown")
        sending = asyncio.create_task(sender.run())
        while len(sender.queue) > left and not sending.done():
            await asyncio.sleep(0.01)

    asyncio.run(asyncio.wait_for(run(), 30))


def texts(person):
    return [sent.text.partition(":")[0].rpartition("\n")[2] for sent in person.seen]


@pytest.mark.parametrize(
    ("status", "warnings"), [(400, []), (500, ["A message is slow to get through"])]
)
def test_a_message_that_is_always_refused_is_named_and_makes_way(telegram, status, warnings):
    ann = telegram.person()
    refuse(telegram, "/etc/passwd", status)
    send(telegram, (ann, "See /etc/passwd"), (ann, "The disk is full"))
    assert texts(ann) == [*warnings, "A message was not sent", "The disk is full"]


@pytest.mark.parametrize("status", [401, 502])
def test_a_revoked_token_or_a_long_outage_loses_nothing(telegram, status):
    ann = telegram.person()
    telegram.fail("sendMessage", status, "No", times=22)
    send(telegram, (ann, "one"), (ann, "two"))
    assert [text for text in texts(ann) if "slow" not in text] == ["one", "two"]


def test_a_text_goes_unformatted_if_no_process_can_be_started(telegram, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/nonexistent")
    send(telegram, (ann := telegram.person(), "**full**"))
    assert texts(ann) == ["**full**"]


def test_a_chat_that_must_wait_holds_up_no_other(telegram):
    ann, group = telegram.person(), telegram.person("Group")
    telegram.fail("sendMessage", 429, retry_after=3000)
    send(telegram, (group, "one"), (group, "two"), (ann, "alert"), left=2)
    assert (texts(group), texts(ann)) == ([], ["alert"])
