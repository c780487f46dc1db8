"""A real daemon and a real bridge, with people on the Telegram stand-in."""

import threading
import time

from support.model import Say, Think, bash, call, text_of
from support.network import dead_url
from support.sample_files import png
from support.zino import eventually

PNG = png()


def last_message(model):
    return text_of(model.messages[-1])


def held(model, *pieces):
    """Script a reply that waits for the event that is returned."""
    release = threading.Event()
    model.script(Say([release, *pieces]))
    return release


def test_a_chat_is_a_conversation_until_new_and_shows_only_answers(bridge, ann, model):
    model.script(Say([Think("Secret musing."), "Let me see.", bash("echo $((6*7))00")]), "**42**")
    ann.say("My word is walrus.")
    assert ann.wait("42").marked("bold") == ["42"]
    model.script("Second.", "Third.")
    ann.say("And now?")
    ann.wait("Second.")
    assert "walrus" in str(model.messages)
    ann.say("/new")
    ann.say("Anew.")
    ann.wait("Third.")
    assert "And now?" not in [text_of(each)[-8:] for each in model.messages]
    said = [each.text for each in ann.seen[1:]]
    assert said == ["42", "Second.", "This is a new conversation.", "Third."]
    assert ann.chat["id"] in bridge.telegram.typing


def test_strangers_and_idle_talk_in_a_group_get_nothing_and_leave_nothing(bridge, ann, model):
    group, eve = bridge.telegram.group(), bridge.telegram.person("Eve")
    for text in ("/start", "/help", "Eve's words", "0000-0000-0000"):
        eve.say(text)
    eve.within(group).say("@zino_bot Eve's words")
    ann.within(group).say("Lunch?")
    ann.within(group).say("@zino_bot Are you there?")
    ann.within(group).wait("OK.")
    assert (eve.seen, len(ann.within(group).seen), len(model.requests)) == ([], 1, 1)
    assert "Eve" not in str(bridge.stored()) + bridge.log + str(model.requests)


def test_files_and_pictures_go_both_ways(bridge, ann, model):
    script = "cp attachments/photo.jpg copy.png; echo 1,2 >sums.csv; echo x >scratch.txt"
    model.script(bash(script), "![it](copy.png), `sums.csv` and [this](sandbox:/workspace/no.txt)")
    ann.send_photo(PNG, caption="Copy it.")
    ann.wait("no.txt was not sent")
    bridge.rest()
    assert "data:image/png;base64," in str(model.requests[0])
    files = [(each.file, each.is_photo) for each in ann.seen if each.file]
    assert files == [(("copy.png", PNG), True), (("sums.csv", b"1,2\n"), False)]
    ann.send_file("../notes\n.txt", b"The code is 7.")
    ann.wait("OK.")
    assert "The code is 7." in last_message(model)
    eventually(lambda: not list(bridge.state.glob(".*")))


def test_a_message_during_a_turn_steers_it_and_stop_ends_one(bridge, ann, model):
    release = held(model, bash("true"))
    model.script("Steered.")
    ann.say("Begin.")
    eventually(lambda: model.requests)
    ann.say("Use apt.")
    ann.say("/status")
    assert f"as telegram:{ann.id}" in ann.wait("I am working").text
    eventually(lambda: not bridge.stored()["people"][ann.id]["inbox"])
    release.set()
    ann.wait("Steered.")
    assert ("Use apt." in last_message(model), len(model.requests)) == (True, 2)

    release = held(model, "Too late.")
    ann.say("Again.")
    ann.say("/stop")
    ann.wait("Stopped.")
    release.set()


def test_the_model_is_told_when_an_old_message_was_sent(ann, model):
    ann.say("Remind me in an hour.", date=int(time.time()) - 86_000)
    ann.wait("OK.")
    assert time.strftime("sent at %Y-%m-%d", time.localtime(time.time() - 86_000)) in (
        last_message(model)
    )


def test_why_after_an_alert_lets_the_model_know_it_once_as_outside_content(bridge, ann, model):
    zino = bridge.zino
    model.script("nginx is down.", "Because.", "Fine.")
    zino.op("job.add", name="why", definition={"message": "Look.", "chat": True})
    assert zino.op("job.run", name="why")["undelivered"] is None
    zino.op("job.remove", name="why")
    ann.wait("nginx is down.")
    ann.say("why?")
    ann.wait("Because.")
    assert "> nginx is down." in last_message(model)
    channel = bridge.stored()["people"][ann.id]["chats"][ann.id]["channel"]
    assert next(c for c in zino.op("channel.list")["channels"] if c["channel_id"] == channel)[
        "marked"
    ]
    ann.say("Thanks.")
    ann.wait("Fine.")
    assert "> nginx" not in last_message(model)


def test_in_a_group_only_the_one_who_was_asked_can_allow_and_only_once(bridge, ann, model):
    telegram, group = bridge.telegram, bridge.telegram.group()
    bob, eve = bridge.pair(telegram.person("Bob")).within(group), telegram.person("Eve")
    bridge.zino.op("preference.set", rules=[{"action": "ask", "tool": ["bash"]}])
    try:
        model.script(bash("echo '<b>' $((6*7))"), "Ran.", bash("echo " + "x" * 5000), "Not run.")
        ann.within(group).say("@zino_bot Run it.")
        asked = ann.within(group).wait("Approval needed")
        assert "echo '<b>' $((6*7))" in asked.marked("pre")[0]
        yes = asked.buttons["Allow once"]
        eve.within(group).press(asked, "Allow once")
        elsewhere = ann.press(ann.seen[0], data=yes)
        bobs = bob.press(asked, "Allow once")
        telegram.until(lambda: {elsewhere, bobs} <= telegram.answers.keys())
        assert len(bridge.zino.op("approval.list")["approvals"]) == 1
        ann.within(group).press(asked, "Allow once")
        ann.within(group).wait("Ran.")
        assert "42" in model.last_result
        telegram.until(lambda: not asked.buttons and "You chose: Allow once" in asked.text)
        again = ann.within(group).press(asked, data=yes)
        assert "is over" in telegram.until(lambda: telegram.answers.get(again))

        ann.say("A long one.")
        long = ann.wait("too long to show")
        assert (list(long.buttons), "zino-cli approvals" in long.text) == (["Deny"], True)
        (waiting,) = bridge.zino.op("approval.list")["approvals"]
        bridge.zino.op("approval.answer", approval_id=waiting["approval_id"], allow=False)
        telegram.until(lambda: not long.buttons)
        ann.wait("Not run.")
    finally:
        bridge.zino.op("preference.set")


def test_free_text_answers_a_question_even_after_both_were_killed(bridge, ann, model):
    model.script(call("ask_user", question="Which port?"), "Noted.")
    ann.say("Set it up.")
    ann.wait("Which port?")
    eventually(lambda: not bridge.stored()["people"][ann.id]["outgoing"])
    bridge.kill()
    bridge.zino.process.kill()
    bridge.zino.process.wait()
    ann.say("8080")
    bridge.start()
    eventually(lambda: bridge.stored()["people"][ann.id]["inbox"])
    bridge.zino.start()
    ann.wait("Noted.")
    assert (model.last_result, len(model.requests)) == ("8080", 2)
    assert sum("Which port?" in each.text for each in ann.seen) == 1


def test_a_long_answer_goes_on_after_a_kill_and_its_message_runs_once(bridge, ann, model):
    telegram, lines = bridge.telegram, [f"line {number} " + "x" * 90 for number in range(100)]
    release = threading.Event()
    model.script(Say([release, "\n".join(lines)]))
    message = ann.say("Go on at length.")
    eventually(lambda: model.requests)
    telegram.lose_answer("sendMessage")
    release.set()
    ann.wait("line 0 ")
    bridge.kill()
    telegram.push("message", message)
    telegram.fail("sendMessage", 429, retry_after=1)
    bridge.start()
    ann.wait("line 99 ")
    bridge.rest()
    first, again, *rest = (each.text for each in ann.seen[1:])
    assert again == f"(Sent again, as it may not have arrived.)\n\n{first}"
    assert "\n".join([first, *rest]).split("\n") == lines
    assert len(model.requests) == 1


def test_a_steer_that_is_sent_again_adds_nothing_even_after_its_turn(bridge, model, channel):
    zino, release = bridge.zino, held(model, "First.")
    turn = zino.op("turn.start", message="Go.", channel_id=channel)["turn_id"]
    eventually(lambda: model.requests)
    steer = {"turn_id": turn, "text": "Use apt.", "request_id": channel}
    assert [zino.op("turn.steer", **steer)["turn_id"] for _ in "12"] == [turn, turn]
    release.set()
    zino.op("turn.follow", turn_id=turn)
    assert zino.op("turn.steer", **steer)["turn_id"] == turn
    assert str(model.messages).count("Use apt.") == 1


def test_a_second_poller_shows_in_status_and_doctor_until_it_is_gone(bridge, ann):
    zino, telegram = bridge.zino, bridge.telegram
    assert "telegram: listening" in zino.cli("status").stdout
    telegram.webhook = True
    telegram.fail("getUpdates", 409)
    try:
        eventually(lambda: zino.op("status")["chats"][0]["state"] == "deaf")
        done = zino.cli("status")
        assert (done.returncode, "409" in done.stdout) == (1, True)
        assert "chat telegram" in [c["name"] for c in zino.op("check")["checks"] if not c["ok"]]
        ann.say("/help")
    finally:
        telegram.webhook = False
    ann.wait("/stop")
    eventually(lambda: zino.op("status")["chats"][0]["state"] == "listening")


def test_pairing_listing_and_unpairing_at_the_terminal(bridge, model):
    cat = bridge.telegram.person("Cat")
    cat.say("/start " + bridge.cli("pair").stdout.split()[-1])
    cat.wait("Paired")
    assert f"telegram:{cat.id}" in bridge.cli("list").stdout
    assert bridge.cli("unpair", f"telegram:{cat.id}").returncode == 0
    cat.wait("no longer paired")
    assert cat.id not in bridge.stored()["people"]


def test_a_new_token_is_tried_at_the_address_that_was_set(bridge, monkeypatch):
    with dead_url() as proxy:  # So that a fault can't lead to the public service.
        monkeypatch.setitem(bridge.zino.env, "https_proxy", proxy)
        assert bridge.add("telegram", bridge.telegram.token)["address"] == "https://t.me/zino_bot"
    assert bridge.telegram.url in (bridge.zino.folder / "bridge/telegram.json").read_text()


def test_a_token_that_the_service_refuses_changes_nothing_and_is_not_shown(bridge):
    secrets = bridge.zino.folder / "secrets/bridge"
    before = {path.name: (path.read_text(), path.stat().st_mode) for path in secrets.iterdir()}
    done = bridge.cli("add", "telegram", "--url", bridge.telegram.url, stdin="1:wrongwrong")
    assert (done.returncode > 0, "401" in done.stderr, "wrongwrong" in done.stderr) == (1, 1, 0)
    assert before["TELEGRAM_TOKEN"] == (bridge.telegram.token, 0o100600)
    assert before == {p.name: (p.read_text(), p.stat().st_mode) for p in secrets.iterdir()}
