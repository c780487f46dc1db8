import asyncio
import time

import pytest

from support.chats import YES
from support.telegram import Refusal, parse_html
from zino_bridge.service import Block, Trouble


def test_ids_that_start_anew_after_a_quiet_week_are_not_dropped(telegram, bot_api, monkeypatch):
    telegram.person.say("before")
    telegram.hear()
    telegram.step()
    bot_api.next_update = 7
    telegram.person.say("after")
    later = time.time() + 7 * 24 * 3600
    monkeypatch.setattr(time, "time", lambda: later)
    assert [event.text for event in telegram.step()] == ["after"]


def test_another_bots_cursor_drops_nothing(telegram):
    telegram.person.say("hello")
    assert len(telegram.receive(f"99 999999999 {int(time.time())}").events) == 1


def test_both_conflicts_pass_and_say_what_to_do(telegram, bot_api):
    async def two_pollers():
        bot_api.longest_poll = 50
        polls = [asyncio.create_task(telegram.service.receive(None)) for _ in range(2)]
        (ousted,), (other,) = await asyncio.wait(polls, return_when=asyncio.FIRST_COMPLETED)
        telegram.person.say("hello")
        await other
        return ousted.exception()

    trouble = asyncio.run(two_pollers())
    assert "another program uses this bot's token" in str(trouble) and not trouble.lasting
    bot_api.webhook = True
    with pytest.raises(Trouble, match="this bot has a webhook") as caught:
        telegram.step()
    assert not caught.value.lasting


def test_a_flood_wait_is_passed_on_and_a_block_lasts(telegram, bot_api):
    bot_api.fail("sendMessage", 429, retry_after=238)
    with pytest.raises(Trouble) as caught:
        telegram.tell(telegram.chat, "hello")
    assert (caught.value.wait, caught.value.lasting) == (238, False)
    telegram.person.block()
    with pytest.raises(Trouble, match="unblock") as caught:
        telegram.tell(telegram.chat, "hello")
    assert caught.value.lasting


def test_markdown_is_formatted_and_nothing_is_fetched(telegram):
    telegram.tell(telegram.chat, "**a** <i>b</i> [c](https://x.test/?a&b) [d](tg://user?id=1)")
    sent = telegram.person.wait()
    assert sent.text == "a <i>b</i> c [d](tg://user?id=1)" and not sent.has_preview
    assert [entity.get("url") for entity in sent.entities] == [None, "https://x.test/?a&b"]


def test_refused_html_is_sent_as_text_with_the_same_verbatim_block(telegram, bot_api):
    bot_api.fail("sendMessage", 400, "can't parse entities: Unexpected end tag")
    blocks = [Block("markdown", "😀 **a**"), Block("verbatim", "<b> &lt; 😀")]
    telegram.send(telegram.chat, blocks, [YES], "key")
    (sent,) = telegram.person.seen
    assert sent.marked("pre") == ["<b> &lt; 😀"] and sent.buttons and not sent.has_preview


def test_formatting_cannot_crowd_out_that_of_a_verbatim_block(telegram):
    telegram.send(telegram.chat, [Block("markdown", "*a* " * 100), Block("verbatim", "b")], [], "k")
    assert telegram.person.wait("*a*").marked("pre") == ["b"]


def test_only_a_persons_own_new_words_count(telegram, bot_api):
    telegram.step()
    ann, group = telegram.person, bot_api.group("supergroup")
    ann.say("edited", update="edited_message")
    ann.say("a post", update="channel_post")
    ann.say("a bot's", **{"from": {"id": 5, "is_bot": True, "first_name": "Other"}})
    ann.within(group).say("an anonymous admin's", sender_chat=group)
    ann.say(new_chat_title="Ours")
    bot_api.push("message", {"message_id": 1})
    ann.forward("/stop")
    ann.say("yes", via_bot={"id": 5, "is_bot": True, "first_name": "Other"})
    assert [(e.text, e.forwarded) for e in telegram.step()] == [("", "/stop"), ("", "yes")]
    assert telegram.step() == []


def test_in_a_group_it_is_addressed_by_mention_command_or_reply(telegram, bot_api):
    ann = telegram.person.within(bot_api.group())
    telegram.tell(str(ann.chat["id"]), "hello")
    cases = {
        "@Zino_Bot, how are you?": (True, "how are you?"),
        "ask @zino_bot": (True, "ask @zino_bot"),
        "/stop@zino_bot now": (True, "/stop now"),
        "/stop": (True, "/stop"),
        "/stop@other_bot": (False, "/stop@other_bot"),
        "@zino_bot2 or me@zino_bot": (False, "@zino_bot2 or me@zino_bot"),
    }
    for text in cases:
        ann.say(text)
    ann.say("thanks", reply_to=ann.wait())
    events = telegram.step()
    assert [(e.is_addressed, e.text) for e in events] == [*cases.values(), (True, "thanks")]
    assert events[-1].about == str(ann.wait().id) and events[-1].is_group


def test_a_forums_topic_is_a_chat_of_its_own(telegram, bot_api):
    ann = telegram.person.within(bot_api.group("supergroup", is_forum=True))
    ann.say("/new", topic=7)
    (event,) = telegram.step()
    telegram.tell(event.chat, "Apply?", YES)
    ann.press(ann.wait(), "Yes")
    assert ann.wait().topic == 7 and telegram.step()[0].chat == event.chat != str(ann.chat["id"])


@pytest.mark.parametrize("is_told", [True, False])
def test_a_group_is_followed_to_its_new_id(telegram, bot_api, is_told):
    old = bot_api.group()
    new = bot_api.migrate(old, telegram.person if is_told else None)
    if not is_told:
        telegram.tell(str(old["id"]), "hello")
        assert telegram.person.within(new).wait("hello")
    (event,) = telegram.step()
    assert (event.kind, event.chat, event.text) == ("moved", str(old["id"]), str(new["id"]))


def test_photos_voice_and_stickers_arrive(telegram, bot_api, tmp_path):
    telegram.person.send_photo(b"large")
    telegram.person.say(voice=bot_api.store(b"ogg") | {"duration": 1})
    telegram.person.say(sticker={"emoji": "👍"})
    photo, voice, sticker = telegram.step()
    telegram.download(photo.attachments[0], str(tmp_path / "photo"))
    assert (tmp_path / "photo").read_bytes() == b"large"
    assert (voice.attachments[0].media_type, sticker.text) == ("audio/ogg", "[a sticker: 👍]")


def test_a_picture_that_is_refused_as_a_photo_goes_as_a_document(telegram, tmp_path):
    for content in (b"\x89PNG", b"odd"):
        (tmp_path / "picture").write_bytes(content)
        telegram.upload(telegram.chat, str(tmp_path / "picture"), "a.png", "image/png", "key")
    seen = [(sent.is_photo, sent.file[1]) for sent in telegram.person.seen]
    assert seen == [(True, b"\x89PNG"), (False, b"odd")]


@pytest.mark.parametrize("html", ["a < b", "<b>a", "<b><i>a</b></i>", "<p>a</p>", "a</b>"])
def test_the_stand_in_refuses_bad_html(html):
    with pytest.raises(Refusal):
        parse_html(html)
