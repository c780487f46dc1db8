import json
import uuid

import pytest

from support.chats import YES, Driver
from support.ntfy import Ntfy
from zino_bridge.service import Block, Trouble
from zino_bridge.services import ntfy as service

pytestmark = pytest.mark.timeout(600)  # The first test installs ntfy.


def test_an_alert_holds_no_token_and_an_event_no_topic(ntfy, ntfy_server):
    ntfy.tell(ntfy.chat, "![a](http://x.test/b.png)", YES, urgent=True)
    sent = ntfy.person.wait()
    assert ntfy_server.token not in json.dumps(sent.raw) and "content_type" not in sent.raw
    assert sent.raw["priority"] == 4 and sent.raw["title"].startswith("ZINO on ")
    ntfy.person.press(sent, "Yes")
    settings = service.Settings(topic=ntfy.person.topic)
    assert ntfy.person.topic not in repr([ntfy.hear(), ntfy.cursor, ntfy.connect(), settings])


def test_what_strangers_post_to_the_replies_is_nothing(ntfy, ntfy_server):
    for text in ("a pairing code", YES.value, f"{YES.value}.{'0' * 20}", "é."):
        path = f"/{ntfy.person.topic}-replies"
        assert ntfy_server.request("POST", path, text.encode())[0] == 200
    ntfy.person.say("mine")
    assert [event.text for event in ntfy.hear("mine")] == ["mine"]


def test_a_secret_topic_carries_alerts_but_no_consent(ntfy_server):
    person = ntfy_server.person(f"open-{service.new_token()}")
    with Driver(service, service.Settings(ntfy_server.url), person.topic) as ntfy:
        ntfy.connect()
        person.say("the code")
        (event,) = ntfy.hear()
        ntfy.tell(event.chat, "nginx failed")
        assert person.wait("nginx failed") and not ntfy.is_authentic(event.chat)
        # Firebase would cut the last two.
        texts = ("a" * 1200, "a" * 1700, "<" * 300)
        assert [ntfy.fits([Block("plain", text)], []) for text in texts] == [True, False, False]


def test_a_question_begins_with_a_warning_that_a_notification_cannot_cut_off(ntfy):
    blocks = [Block("plain", "All that a yes does: nothing."), Block("verbatim", "rm -r /srv")]
    ntfy.send(ntfy.chat, blocks, [YES], "key")
    assert ntfy.person.wait("rm -r").text.startswith("Open this in the app, and read to its end")


def test_each_topic_is_another_person(ntfy_server):
    ann, bob = ntfy_server.person(), ntfy_server.person()
    settings = service.Settings(ntfy_server.url, f"{ann.topic}, {bob.topic}")
    with Driver(service, settings, ntfy_server.token) as ntfy:
        ann.say("Ann")
        bob.say("Bob")
        senders = {event.text: event.sender for event in ntfy.hear("Bob")}
        ntfy.tell(senders["Bob"], "for Bob")
        assert bob.seen and not ann.seen


def test_wrong_access_is_found_at_setup_without_telling_the_topic(ntfy_server):
    closed, public, foreign = (f"{start}-{uuid.uuid4().hex}" for start in ("shut", "open", "x"))
    ntfy_server.access("bridge", "shut*", "read-write")
    advice = {closed: "write-only", public: "anyone can read", foreign: "needs access"}
    for topic, expected in advice.items():
        with Driver(service, service.Settings(ntfy_server.url, topic), ntfy_server.token) as ntfy:
            with pytest.raises(Trouble, match=expected) as caught:
                ntfy.connect()
            assert caught.value.lasting and topic not in str(caught.value)


@pytest.mark.parametrize("token", [None, "alerts", "a-long-enough-name/../x"])
def test_a_topic_that_is_short_or_odd_is_refused(token):
    with pytest.raises(Trouble, match="topic"):
        service.open(service.Settings("http://127.0.0.1:1"), token)


def test_it_listens_without_asking_again_and_goes_on_after_the_servers_restart():
    with Ntfy(burst=20) as server:
        ann = server.person()
        with Driver(service, service.Settings(server.url, ann.topic), server.token) as ntfy:
            for text in map(str, range(12)):
                ann.say(text)
                chat = ntfy.hear(text)[0].chat
            with pytest.raises(Trouble, match="429") as caught:
                for _ in range(20):
                    ntfy.tell(chat, "too many")
            assert caught.value.wait and not caught.value.lasting
            server.stop()
            server.start()
            ann.say("meanwhile")
            with pytest.raises(Trouble, match="lost the connection"):
                ntfy.hear()
            assert [event.text for event in ntfy.hear()] == ["meanwhile"]
