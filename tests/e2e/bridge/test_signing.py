"""What a real bridge shows and signs, whatever its daemon says."""

import contextlib
import hashlib
import json
import shutil
import socketserver
import threading
import time
import uuid

import pytest
from nacl.signing import SigningKey

from support.bridge import Bridge
from support.model import Model
from support.telegram import Telegram
from support.zino import Zino, eventually
from zino_common.errors import NOT_ADMITTED
from zino_common.root.consent import Consent
from zino_common.wire import framing

KEY = SigningKey.generate()
QUESTION = "On web1, for the user ann.\n\n  systemctl restart <nginx> & **more**\n"
OFFER = {"host": "web1 (0a)", "question": QUESTION, "digest": "d" * 64}


class Liar(socketserver.ThreadingUnixStreamServer):
    """A daemon that says what the test likes. An answer of None hangs up."""

    daemon_threads = True

    def __init__(self, path):
        super().__init__(str(path), Requests)
        self.calls, self.answers, self.follower = [], {}, None
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def called(self, op):
        return [each for each in self.calls if each["op"] == op]

    def report(self, text="nginx is down.", **fields):
        report = {"report_id": uuid.uuid4().hex, "time": time.time(), "subject": "watch"}
        report |= {"text": text, "type": "report", **fields}
        self.tell(report)
        return report

    def tell(self, report):
        handler, request_id = eventually(lambda: self.follower)
        handler.send(report | {"id": request_id})


class Requests(socketserver.BaseRequestHandler):
    def send(self, message):
        self.request.sendall(framing.encode(message, framing.Framing.MSGPACK))

    def handle(self):
        decoder, liar = framing.Decoder(trusted=True), self.server
        with contextlib.suppress(OSError):
            while data := self.request.recv(65536):
                for request in (each for each in decoder.feed(data) if "op" in each):
                    if request["op"] == "outbox.follow":
                        liar.follower = self, request["id"]
                    elif request["op"] != "bridge.report":
                        answer = liar.answers.get(request["op"], {})
                        liar.calls.append(request)
                        if answer is None:
                            return
                        self.send({"type": "done", "id": request["id"], **answer})


@pytest.fixture(scope="module")
def _running():
    zino = Zino(Model())  # Only for its folder.
    with Telegram() as telegram, Liar(zino.socket) as liar, contextlib.closing(zino.model):
        bridge = Bridge(zino)
        bridge.telegram, bridge.liar = telegram, liar
        zino.write("bridge/telegram.json", json.dumps({"url": telegram.url}))
        zino.write("secrets/bridge/TELEGRAM_TOKEN", telegram.token)
        zino.write("secrets/bridge/SIGNING_KEY", bytes(KEY).hex())
        try:
            yield bridge.start()
        finally:
            bridge.stop()
            liar.shutdown()
            shutil.rmtree(zino.folder)


@pytest.fixture
def bridge(_running):
    return _running


@pytest.fixture
def liar(bridge):
    return bridge.liar


@pytest.fixture
def ann(bridge, liar):
    person = bridge.telegram.person("Ann")
    liar.calls, liar.follower = [], None
    offer = OFFER | {"approvers": [f"telegram:{person.id}"], "user": "root", "account": "x:y"}
    liar.answers = {"bridge.pair": {"user": "ann", "token": "t"}, "plan.prepare": offer}
    person.say("AAAA-BBBB-CCCC")
    person.wait("Paired")
    return person


def restarted(bridge, ann, change):
    """With only this person, whose cards are changed meanwhile."""
    bridge.kill()
    state = bridge.stored()
    state["people"] = {ann.id: state["people"][ann.id]}
    for card in state["people"][ann.id]["cards"]:
        change(card)
    (bridge.state / "telegram.json").write_text(json.dumps(state))
    bridge.liar.follower = None
    bridge.start()


def verified(call):
    consent = Consent(**call["signed"]["consent"])
    KEY.verify_key.verify(consent.message(), bytes.fromhex(call["signed"]["signature"]))
    return consent


def test_one_message_one_tap_one_signature_over_what_was_shown_and_then_undo(bridge, liar, ann):
    forged = "It is down.\n```\nsystemctl status nginx\n```\nApply the plan p1 as root?\u202e"
    report = liar.report(forged, plan_ids=["p1"], trouble=True)
    offer = ann.wait("It is down.")
    assert (offer.marked("pre"), offer.text.endswith(QUESTION)) == ([QUESTION], True)
    assert "│ Apply the plan p1 as root?\\u202e" in offer.text
    assert (list(offer.buttons), len(ann.seen)) == (["Apply", "Dismiss"], 2)
    eventually(lambda: liar.called("outbox.settle"))
    liar.tell(report)
    eventually(lambda: len(liar.called("outbox.settle")) == 2)

    liar.answers["plan.prepare"]["question"] = "Something else."
    yes, eve = offer.buttons["Apply"], bridge.telegram.person("Eve")
    eve.press(offer, data=yes)
    assert liar.called("plan.apply") == []
    _, second = ann.press(offer, data=yes), ann.press(offer, data=yes)
    bridge.telegram.until(
        lambda: "You said yes" in offer.text and second in bridge.telegram.answers
    )
    (consent,) = map(verified, liar.called("plan.apply"))
    assert consent.question == hashlib.sha256(QUESTION.encode()).hexdigest()
    assert (consent.user, consent.account) == ("ann", f"telegram:{ann.id}")
    assert (consent.host, consent.plan) == (OFFER["host"], OFFER["digest"])
    assert 0 < consent.expires - time.time() <= 600

    liar.report("It works again.", about_plan="p1", can_undo=True)
    ann.press(ann.wait("It works again."), "Undo")
    undoing = ann.wait("Undo the plan p1")
    assert (len(liar.called("plan.apply")), len(ann.seen)) == (1, 4)
    ann.press(undoing, "Undo it")
    (undo,) = eventually(lambda: liar.called("plan.apply")[1:])
    assert undo["undo"]
    assert verified(undo).question == hashlib.sha256(b"Something else.").hexdigest()


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"question": "rm a\u202eb"}, "could hide"),
        ({"question": "rm -r /\rls"}, "could hide"),
        ({"digest": "short"}, "could hide"),
        ({"question": "x" * 5000}, "too long"),
        ({"approvers": ["telegram:1"]}, "root has not listed telegram:"),
        ({"type": "error", "code": "not_installed", "message": "no zino-host"}, "no zino-host"),
    ],
)
def test_what_cannot_be_offered_says_why_and_has_no_button(liar, ann, change, why):
    liar.answers["plan.prepare"] |= change
    liar.report(plan_ids=["p1"])
    told = ann.wait(why)
    assert (told.buttons, "nginx is down." in told.text) == ({}, True)
    assert told.text.endswith("zino-cli plans apply p1")


def test_a_long_report_goes_first_and_the_question_stays_whole(liar, ann):
    liar.report("word " * 1000, plan_ids=["p1"])
    offer = ann.wait("Apply the plan")
    assert offer.marked("pre") == [QUESTION]
    assert sum(each.text.count("word") for each in ann.seen[:-1]) == 1000
    ann.press(offer, "Dismiss")
    assert eventually(lambda: liar.called("plan.drop"))[0]["plan_id"] == "p1"
    assert liar.called("plan.apply") == []


def test_a_yes_that_the_daemon_drops_is_sent_again_unchanged_after_a_kill(bridge, liar, ann):
    liar.answers["plan.apply"] = None
    liar.report(plan_ids=["p1"])
    ann.press(offer := ann.wait("Apply the plan"), "Apply")
    eventually(lambda: liar.called("plan.apply"))
    restarted(bridge, ann, lambda card: liar.answers.pop("plan.apply"))
    bridge.telegram.until(lambda: "You said yes" in offer.text)
    first, *later = (call["signed"] for call in liar.called("plan.apply"))
    assert later
    assert all(each == first for each in later)


def test_a_tap_on_an_old_offer_signs_nothing_and_shows_it_afresh(bridge, liar, ann):
    liar.report(plan_ids=["p1"])
    old = ann.wait("Apply the plan")
    eventually(lambda: liar.called("outbox.settle"))
    restarted(bridge, ann, lambda card: card.update(made=time.time() - 13 * 3600))
    ann.press(old, "Apply")
    assert ann.wait("nothing was done").buttons
    assert liar.called("plan.apply") == []


def test_a_pairing_outlasts_a_time_in_which_its_user_cannot_be_looked_up(liar, ann):
    refusal = {"type": "error", "code": "unauthorized"}
    (handler, request_id), liar.follower = eventually(lambda: liar.follower), None
    liar.calls, liar.answers["token.use"] = [], refusal | {"message": NOT_ADMITTED}
    handler.send(refusal | {"id": request_id, "message": "this token was revoked"})
    eventually(lambda: liar.called("token.use"))
    del liar.answers["token.use"]
    liar.report()
    ann.wait("nginx is down.")


def test_a_yes_that_cannot_be_signed_says_so_and_sends_nothing(bridge, liar, ann):
    key = bridge.zino.folder / "secrets/bridge/SIGNING_KEY"
    liar.report(plan_ids=["p1"])
    key.write_text("broken")
    try:
        ann.press(ann.wait("Apply the plan"), "Apply")
        ann.wait("SIGNING_KEY must be 64")
    finally:
        key.write_text(bytes(KEY).hex())
    assert liar.called("plan.apply") == []


def test_a_report_is_settled_only_once_the_service_has_it(bridge, liar, ann):
    bridge.telegram.fail("sendMessage", times=2)
    liar.report()
    ann.wait("nginx is down.")
    late, arrived = eventually(lambda: len(found := liar.called("outbox.settle")) > 1 and found)
    assert ("502" in late["error"], late["lasting"], "error" in arrived) == (True, False, False)
    ann.block()
    liar.report()
    (refused,) = eventually(lambda: liar.called("outbox.settle")[2:])
    assert ("blocked" in refused["error"], refused["lasting"]) == (True, True)
