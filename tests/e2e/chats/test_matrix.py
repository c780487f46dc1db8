import asyncio

import pytest

from support.chats import NO, YES, Driver
from support.synapse import ENCRYPTION, PASSWORD
from zino_bridge.matrix import rooms, sync
from zino_bridge.service import Attachment, Block, Trouble
from zino_bridge.services import matrix as service

pytestmark = pytest.mark.timeout(600)  # The first test installs Synapse.


def texts(events):
    return [event.text for event in events]


def test_a_password_gives_a_token_that_works(synapse):
    bot, settings = synapse.account(), service.Settings(synapse.url)
    with pytest.raises(Trouble, match="Invalid username or password"):
        asyncio.run(service.log_in(settings, bot.id, "wrong"))
    token = asyncio.run(service.log_in(settings, bot.id, PASSWORD))
    with Driver(service, settings, token) as matrix:
        assert matrix.connect() == bot.id and matrix.max_file_bytes == 2**20


def test_a_first_start_replays_nothing(synapse):
    bot = synapse.account()
    room = synapse.account().invite(bot)
    bot.join(room.id)
    room.say("old")
    with Driver(service, service.Settings(synapse.url), bot.token) as matrix:
        assert matrix.step() == []
        room.say("new")
        assert texts(matrix.hear()) == ["new"]


def test_a_new_room_is_read_from_the_invitation_on(matrix):
    room = matrix.person.account.invite()
    room.say("history")
    room.call("POST", "invite", {"user_id": matrix.bot.id})
    room.say("the code")
    assert texts(matrix.hear()) == ["the code"]


def test_all_that_was_said_while_it_was_away_arrives(matrix, monkeypatch):
    monkeypatch.setattr(sync, "_PAGE", 2)
    matrix.tell(matrix.chat, "paired")
    matrix.person.say("before")
    matrix.hear()
    said = [str(number) for number in range(25)]
    for text in said:
        matrix.person.say(text)
    assert texts(matrix.hear("24")) == said


def test_nothing_is_sent_twice_under_a_key(matrix):
    for key in ("a/b?", "a/b?", "other"):
        matrix.send(matrix.chat, [Block("plain", key)], [YES, NO], key)
        matrix.restart()
    assert texts(matrix.person.seen) == [
        f"{k}\n\nReact with:\n✅ Yes\n✖️ No" for k in ("a/b?", "other")
    ]
    assert len(matrix.person.events("m.reaction")) == 4


def test_only_a_reaction_to_the_bots_own_button_is_a_choice(matrix):
    ann = matrix.person
    message = matrix.tell(matrix.chat, "Apply?", YES, NO)
    forged = ann.say("Like this?", {"zino.buttons": {"👍": YES.value}})
    ann.react(forged, "👍")
    ann.react(message, "🎉")
    ann.react(message, NO.symbol.rstrip("\ufe0f"))
    assert texts(matrix.hear(NO.value)) == ["Like this?", NO.value]


def test_edits_notices_and_odd_events_are_passed_over_and_a_reply_loses_its_quote(matrix):
    ann, message = matrix.person, matrix.tell(matrix.chat, "/stop")
    first = ann.say("first")
    ann.say("* edited", {"m.relates_to": {"rel_type": "m.replace", "event_id": first}})
    ann.say("a bot's", {"msgtype": "m.notice"})
    ann.say("odd", {"msgtype": "m.file", "url": 5})
    ann.put("m.reaction", {})
    reply = {"m.relates_to": {"m.in_reply_to": {"event_id": message}}}
    ann.say(f"> <{matrix.bot.id}> /stop\n> more\n\nwhy?", reply)
    events = matrix.hear("why?")
    assert [(e.text, e.about) for e in events] == [("first", None), ("why?", message)]


def test_a_third_member_makes_a_group_where_it_must_be_addressed(matrix, synapse):
    ann, bob, me = matrix.person, synapse.account(), matrix.bot.id
    message = matrix.tell(matrix.chat, "hello")
    ann.call("POST", "invite", {"user_id": bob.id})
    bob.join(ann.id).say("lunch?")
    ann.say("ZINO: hi", {"formatted_body": f'<a href="https://matrix.to/#/{me}">ZINO</a>: hi'})
    ann.say("why?", {"m.relates_to": {"m.in_reply_to": {"event_id": message}}})
    ann.say("!stop")
    events = matrix.hear("/stop")
    addressed = [(event.text, event.is_addressed) for event in events]
    assert addressed == [("lunch?", False), ("hi", True), ("why?", True), ("/stop", True)]
    assert events[0].sender == bob.id and all(event.is_group for event in events)


def test_a_models_text_rings_nobody_and_loads_nothing(matrix):
    matrix.tell(matrix.chat, "@room **a** ![b](https://x.test/c.png) <img src=mxc://d/e>")
    content = matrix.person.wait().content
    assert "@room" not in content["body"] and content["m.mentions"] == {}
    assert "<strong>a" in content["formatted_body"] and "<img" not in content["formatted_body"]


def test_an_encrypted_chat_is_explained_and_replaced_once(matrix):
    ann = matrix.person.account
    locked = ann.invite(matrix.bot, encrypted=True)
    (problem,) = matrix.hear()
    assert (problem.kind, problem.chat, problem.sender) == ("problem", locked.id, ann.id)
    assert "encrypted" in problem.text and "Accept its invitation" in problem.text
    matrix.restart()
    locked.put("m.room.encrypted", {"algorithm": "m.megolm.v1.aes-sha2", "ciphertext": "x"})
    assert texts(matrix.hear()) == [problem.text]
    (offered,) = ann.invitations
    room = ann.join(offered)
    with pytest.raises(AssertionError, match="M_FORBIDDEN"):
        room.call("PUT", "state/m.room.encryption", ENCRYPTION["content"])
    room.say("hello")
    assert [(event.chat, event.is_group) for event in matrix.hear("hello")] == [(offered, False)]


def test_strangers_rooms_make_way_for_newer_ones_and_never_displace_a_used_one(
    matrix, synapse, monkeypatch
):
    monkeypatch.setattr(rooms, "MAX_ON_TRIAL", 1)
    matrix.tell(matrix.chat, "paired")
    stranger = synapse.account()
    for text in ("one", "two"):
        room = stranger.invite(matrix.bot)
        room.say(text)
        matrix.hear(text)
    assert set(matrix.bot.rooms) == {matrix.chat, room.id}
    monkeypatch.setattr(rooms, "MAX_ROOMS", 2)
    stranger.invite(matrix.bot)
    room.say("three")
    matrix.hear("three")
    assert set(matrix.bot.rooms) == {matrix.chat, room.id} and not matrix.bot.invitations


@pytest.mark.parametrize("is_used", [False, True])
def test_a_room_that_cannot_be_read_holds_up_no_other(matrix, synapse, monkeypatch, is_used):
    monkeypatch.setattr(sync, "_TRIES", 4)
    broken, members = synapse.account().invite(matrix.bot), rooms.Rooms.members
    broken.say("first")
    matrix.hear("first")
    if is_used:
        matrix.tell(broken.id, "paired")
        broken.say("second")
        matrix.hear("second")

    async def failing(self, room):
        if room == broken.id:
            raise Trouble("answered 500")
        return await members(self, room)

    monkeypatch.setattr(rooms.Rooms, "members", failing)
    broken.say("poison")
    matrix.person.say("mine")
    for _ in range(2 + is_used):
        with pytest.raises(Trouble):
            matrix.step()
    told = {event.chat: event.text for event in matrix.step()}
    assert told.pop(matrix.chat) == "mine"
    assert ["send them again" in text for text in told.values()] == [True] * is_used


def test_a_report_to_a_room_that_its_person_left_fails(matrix):
    matrix.step()
    matrix.person.call("POST", "leave", {})
    matrix.step()
    with pytest.raises(Trouble) as caught:
        matrix.tell(matrix.chat, "anyone?")
    assert caught.value.lasting


def test_what_is_too_large_or_elsewhere_is_refused_for_good(matrix, tmp_path):
    path = str(tmp_path / "file")
    (tmp_path / "file").write_bytes(bytes(2**20 + 1))
    matrix.connect()
    for attempt in (
        lambda: matrix.tell(matrix.chat, "a" * 40_000),
        lambda: matrix.upload(matrix.chat, path, "a", "text/plain", "key"),
        lambda: matrix.download(Attachment("mxc://../config", "a", "a/b", 1), path),
        lambda: matrix.download(Attachment("mxc://zino.test/gone", "a", "a/b", 1), path),
    ):
        with pytest.raises(Trouble) as caught:
            attempt()
        assert caught.value.lasting


def test_a_brief_rate_limit_is_waited_out(matrix, synapse):
    synapse.limit(matrix.bot, per_second=1, burst=1)
    for text in ("one", "two"):
        matrix.tell(matrix.chat, text)
    assert texts(matrix.person.seen) == ["one", "two"]
