"""Forgetting takes every copy of a text and nothing else, and says what it could not reach."""

import base64
import grp
import json
import os
import re
import threading

import pytest

from support.conversation import is_utility
from support.model import Model, Say, bash, call
from support.screen import Screen
from support.state import holders
from support.zino import Zino, eventually


@pytest.fixture(scope="module")
def _own():
    with Zino(Model(), memory={"consolidate": False}).running() as zino:
        yield zino


@pytest.fixture
def zino(_own):
    """With little in it, since each forgetting rewrites its databases."""
    _own.model.reset()
    return _own


@pytest.fixture
def pin(channel):
    return f"z{channel[-9:]}"


def forget(zino, project, text, **fields):
    done = zino.op("memory.forget", project=project, text=text, **fields)
    assert done["type"] == "done", done
    return done


def said(zino, channel):
    return [turn["message"] for turn in zino.op_events("channel.history", channel_id=channel)[:-1]]


def names(zino, project):
    return {c["channel_id"] for c in zino.op("channel.list")["channels"] if c["project"] == project}


def memories(zino, project, *kinds):
    return zino.op("memory.list", project=project, kinds=kinds)["results"]


def add_document(zino, project, name, text):
    with zino.connect() as client:
        client.send(id=1, op="knowledge.add", project=project, name=name)
        client.send(id=1, signal="data", data=base64.b64encode(text.encode()).decode())
        assert client.send(id=1, signal="end").until("done", "error")[-1]["type"] == "done"


def test_only_whole_words_go_and_a_preview_changes_nothing(zino, channel):
    notes = ["The annual meeting is in March.", "Ann likes tea. Bob likes rum.", "Call Ann."]
    for note in notes:
        zino.op("note.add", project=channel, text=note)
    zino.ask("Ann is planning.", channel_id=channel, project=channel)
    preview = zino.op("memory.preview_forget", project=channel, text="ann")
    shown = [(each["kind"], each["excerpt"], each["whole"]) for each in preview["copies"]]
    assert shown == [
        ("turn", "Ann is planning.", False),
        ("note", notes[1], False),
        ("note", notes[2], True),
    ]
    assert preview["copies"][1]["becomes"] == "Bob likes rum."
    assert preview["left"] == ["longer words, such as 'annual', as only whole words match"]
    assert zino.op("note.list", project=channel)["notes"] == notes
    assert forget(zino, channel, "ann") == preview
    assert zino.op("note.list", project=channel)["notes"] == [notes[0], "Bob likes rum."]
    assert said(zino, channel) == ["[forgotten] is planning."]
    forget(zino, channel, "plan", partial=True)
    assert said(zino, channel) == ["[forgotten] is [forgotten]ning."]


def test_a_terminal_is_shown_what_would_go_and_asked(zino, channel, pin, tmp_path):
    zino.op("note.add", project=channel, text=f"The PIN is {pin}\x1b[2J.")
    typed = tmp_path / "zino/chat-history.jsonl"
    typed.parent.mkdir()
    typed.write_text("".join(json.dumps({"format": 1, "text": t}) + "\n" for t in ("Hi", pin)))
    command = zino.cli_command("memory", "forget", pin, "--project", channel)
    for answer, status, notes in (("", 130, 1), ("y", 0, 0)):
        screen = Screen(command, env={"XDG_STATE_HOME": str(tmp_path)})
        screen.until(f"The PIN is {pin}").until("typed line").until("[N] no: ").type(f"{answer}\n")
        assert screen.status() == status
        screen.close()
        assert "\x1b[2J" not in screen.text
        assert len(zino.op("note.list", project=channel)["notes"]) == notes
    assert "removed from notes: 1" in screen.text and "Not searched: backups" in screen.text
    assert typed.read_text() == '{"format": 1, "text": "Hi"}\n'
    assert zino.cli("memory", "delete", "x", "--dry-run").returncode == 2


def test_names_lose_it_and_their_channels_stay_whole(zino, channel, pin):
    name = f"my-pin-is-{pin}"
    zino.model.script(call("teammate", name=f"{pin}-b", task="Help."))
    zino.ask("The boiler is loud.", channel_id=name, project=channel, request_id=channel)
    zino.run_tool(bash("touch kept"), channel_id=name)
    zino.op("memory.add", project=channel, items=[{"id": f"about {pin}", "user": "A boiler."}])
    done = forget(zino, channel, pin)
    new, child = sorted(done["renamed"].values())
    assert names(zino, channel) == {new, child}
    assert re.fullmatch(r"my-pin-is-(forgotten\w{4})/@\1-b", child)
    assert "kept" in str(zino.op("file.list", channel_id=new)["files"])
    assert zino.op("team.show", channel_id=new)["members"][0]["name"] == child.partition("@")[2]
    assert {each.partition("-")[0] for each in holders(zino, pin)} <= {"audit.db"}
    assert "records in the audit trail" in done["left"][-1]
    assert zino.op("audit.verify")["type"] == "done"
    zino.ask("Is the boiler loud?", channel_id=channel, project=channel)
    assert f"channel {new}" in str(zino.model.messages) and pin not in str(zino.model.messages)
    zino.op("channel.delete", channel_id=new)
    assert names(zino, channel) == {channel}


def test_a_running_turn_goes_on_without_it_and_makes_no_call_with_it(zino, channel, pin):
    release, name = threading.Event(), f"pin-{pin}"
    zino.op("note.add", project=channel, text=f"The PIN is {pin}.")
    zino.model.script(Say([release, f"So {pin}.", call("memory_save", text=pin)]), f"Bye, {pin}.")
    first, queued = (
        zino.op("turn.start", message=f"{word} {pin}.", channel_id=name, project=channel)["turn_id"]
        for word in ("Mind", "Again,")
    )
    eventually(lambda: zino.model.requests)
    done = forget(zino, channel, pin)
    assert (done["turns"], "once it is free" in done["left"][0]) == (2, True)
    release.set()
    assert zino.op("turn.follow", turn_id=first)["full_text"] == "Bye, [forgotten]."
    zino.op("turn.follow", turn_id=queued)
    assert "Not run: it holds a text that the user has erased" in str(zino.model.requests[1])
    assert pin not in str(zino.model.requests[1:])
    eventually(lambda: not holders(zino, pin))
    assert said(zino, done["renamed"][name]) == ["Mind [forgotten].", "Again, [forgotten]."]


def test_a_rename_that_had_to_wait_outlasts_a_restart(zino, channel, pin):
    zino.model.script(Say([release := threading.Event(), "OK."]))
    zino.op("turn.start", message=f"Mind {pin}.", channel_id=pin, project=channel)
    eventually(lambda: zino.model.requests)
    new = forget(zino, channel, pin)["renamed"][pin]
    zino.process.kill()
    zino.process.wait()
    release.set()
    zino.start()
    eventually(lambda: names(zino, channel) == {new})
    eventually(lambda: not holders(zino, pin))
    assert said(zino, new) == ["Mind [forgotten]."]


def test_the_model_shows_the_user_what_would_go_and_leaves_no_trace(zino, channel, pin):
    place = {"channel_id": channel, "project": channel}
    zino.run_tool(call("memory_save", text=f"The PIN is {pin}."), **place)
    for allow in (False, True):
        zino.model.script(call("memory_forget", text=pin), "Done.")
        with zino.connect() as client:
            client.send(id=1, op="turn.run", message=f"Forget {pin}.", approvals="client", **place)
            asked = client.until("approval")[-1]
            assert f"The PIN is {pin}." in asked["detail"]
            zino.op("approval.answer", approval_id=asked["approval_id"], allow=allow)
            client.until("done")
        assert len(memories(zino, channel, "fact")) == (not allow)
    assert zino.model.last_result.startswith("Erased from 2 earlier turns")
    assert (pin in str(zino.model.messages), holders(zino, pin)) == (False, [])


def test_a_question_that_holds_it_ends_and_a_proposed_plan_goes(zino, channel, pin):
    steps = [{"do": "write", "path": "/etc/pin", "content": pin}]
    zino.run_tool(call("host_plan", goal="Keep it", steps=steps), project=channel)
    assert len(zino.op("plan.list")["plans"]) == 1
    zino.model.script(call("ask_user", question=f"Is it {pin}?"), "Done.")
    started = zino.op("turn.start", message="Go.", project=channel, approvals="wait")
    eventually(lambda: zino.op("approval.list")["approvals"])
    forget(zino, channel, pin)
    assert zino.op("turn.follow", turn_id=started["turn_id"])["full_text"] == "Done."
    assert zino.op("plan.list")["plans"] == []
    assert {each.partition("-")[0] for each in holders(zino, pin)} <= {"audit.db"}


def test_what_it_cannot_change_is_named(zino, channel, pin):
    zino.run_tool(bash(f"echo {pin} > a.txt; yes {pin} | head -c 99999"), channel_id=channel)
    zino.op("note.add", project=channel, text=f"It is {pin}.")
    definition = {"message": f"Check {pin}.", "every": "1d"}
    zino.model.default = f"It is {pin}."
    zino.op("job.add", name=channel, definition=definition)
    zino.op("job.run", name=channel, wait=True)
    zino.op("preference.set", instructions=f"Sign as {pin}.")
    left = "\n".join(forget(zino, "default", pin)["left"])
    assert "Settings" in left
    for each in (f"project {channel},", f"{channel}: a.txt\n", "undo keeps", f"job {channel},"):
        assert each in left
    assert zino.op("job.runs", name=channel)["runs"][0]["text"] == "It is [forgotten]."
    assert zino.op("note.list", project=channel)["notes"] == [f"It is {pin}."]
    (spilled,) = (path for path in zino.state.rglob("*.txt") if ".zino" in path.parts)
    assert spilled.read_text().startswith("[forgotten]\n")
    zino.op("job.remove", name=channel)


def test_a_table_keeps_its_other_rows_and_its_file_can_be_added_again(zino, channel, tmp_path):
    (path := tmp_path / "staff.csv").write_text("name,room\nAnn Lee,1\nBob Ray,2\nCy Fox,3\n")
    assert "1 added" in zino.cli("knowledge", "add", path, "--project", channel).stdout
    assert forget(zino, channel, "Bob Ray")["copies"][0]["kind"] == "passage"
    (passage,) = zino.op("memory.search", project=channel, query="Cy Fox")["results"]
    assert "Ann Lee" in passage["assistant"] and "Bob" not in passage["assistant"]
    (document,) = zino.op("knowledge.list", project=channel)["documents"]
    assert (document["passages"], "a text was erased" in document["note"]) == (1, True)
    zino.cli("knowledge", "add", path, "--project", channel)
    assert "Bob Ray" in memories(zino, channel)[0]["assistant"]


def test_a_deleted_memory_stays_deleted_also_in_a_fork_and_its_turn_is_found(zino, channel, pin):
    turn_id = zino.ask(f"The {pin} gate is green.", channel_id=channel, project=channel)["turn_id"]
    zino.op("channel.fork", channel_id=channel, to=f"{channel}-fork")
    place = {"channel_id": f"{channel}-2", "project": channel}
    asked = zino.ask(f"Is the {pin} gate open?", **place)
    assert "green" in asked["memories"][0]["assistant"] + asked["memories"][0]["user"]
    zino.op("memory.delete", project=channel, ids=[turn_id])
    zino.ask("Hello.", **place)
    assert "green" not in str(zino.model.messages)
    zino.op("channel.delete", channel_id=place["channel_id"])
    assert zino.op("memory.delete", project=channel, ids=[turn_id])["code"] == "not_found"
    forget(zino, channel, "green")
    assert (
        memories(zino, channel) == zino.op("memory.search", project=channel, query=pin)["results"]
    )
    assert memories(zino, channel) == []
    found = zino.op("channel.search", query=pin)["turns"]
    assert [each["user"] for each in found] == [f"The {pin} gate is [forgotten]."] * 2


def test_a_deleted_channel_leaves_no_answer_behind_and_no_request_runs_again(zino, channel, pin):
    zino.model.script(f"It is {pin}.")
    zino.ask("What is it?", channel_id=f"{channel}-old", request_id=channel)
    zino.op("channel.rename", channel_id=f"{channel}-old", to=channel)
    zino.op("channel.delete", channel_id=channel)
    assert holders(zino, pin) == []
    again = zino.ask("What is it?", channel_id=channel, request_id=channel)
    assert (again["full_text"], len(zino.model.requests)) == ("[forgotten]", 1)


def test_an_answer_lists_what_it_was_given_and_removing_a_document_names_it(zino, channel):
    place = {"channel_id": channel, "project": channel}
    add_document(zino, channel, "boiler.md", "The boiler is descaled in April.")
    fact = zino.op("memory.save", project=channel, text="The gate is green.")["memory_id"]
    zino.model.script(call("memory_search", query="gate", own=True), "In April.")
    done = zino.ask("When is the boiler descaled?", request_id=channel, **place)
    given = [(each["kind"], each["source"], each["assistant"]) for each in done["memories"]]
    assert given == [
        ("knowledge", "boiler.md", "The boiler is descaled in April."),
        ("fact", "saved", "The gate is green."),
    ]
    again = zino.ask("When is the boiler descaled?", request_id=channel, **place)["memories"]
    assert [(m["id"], m["assistant"]) for m in again] == [(m["id"], "") for m in done["memories"]]
    assert f"[given {fact}: fact, saved]" in zino.cli("history", channel).stdout
    removed = zino.cli("knowledge", "remove", "boiler.md", "--project", channel).stdout
    assert f"memory delete {done['turn_id']}" in removed
    (turn, _) = zino.op_events("channel.history", channel_id=channel)
    assert [each["id"] for each in turn["memories"]] == [fact]


FACTS = [
    "The user's door code is four digits.",
    "The user has a backup server named Tortoise.",
    "The user's dentist is Weiss, in Leeds.",
]


def test_a_drawn_fact_goes_only_if_it_may_tell_and_can_take_its_source_along(make_zino):
    zino = make_zino(memory={"quiet_seconds": 0.3}).start()
    findings = "\n".join(f"FACT: {each}" for each in FACTS)
    zino.model.default = lambda body: findings if is_utility(body) else "OK."
    zino.ask("My door code is 4711. The backup server is Tortoise.", channel_id="a")
    source = zino.ask("As dentist I see Weiss in Leeds.", channel_id="a")["turn_id"]
    eventually(lambda: len(memories(zino, "default", "fact")) == 3)
    zino.op("channel.fork", channel_id="a", to="b")
    forget(zino, "default", "4711")
    assert {each["assistant"] for each in memories(zino, "default", "fact")} == {*FACTS[1:]}
    dentist = [each for each in memories(zino, "default", "fact") if "Weiss" in each["assistant"]]
    assert {(each["channel_id"], each["turn_id"]) for each in dentist} == {
        ("a", source),
        ("b", source),
    }
    preview = zino.op("memory.preview_forget", text=FACTS[2])
    assert preview["source_turn_ids"] == [source] and "in other words" in preview["left"][0]
    assert forget(zino, "default", FACTS[2], sources=True)["left"] == []
    assert said(zino, "b") == [
        "My door code is [forgotten]. The backup server is Tortoise.",
        "[forgotten]",
    ]
    assert holders(zino, "weiss") == []


def test_a_summary_that_was_being_written_meanwhile_is_not_kept(zino, channel, pin):
    zino.ask(f"Mind {pin}. " + "More words. " * 99, channel_id=channel, project=channel)
    zino.model.script(Say([release := threading.Event(), f"The PIN is {pin}."]))
    with zino.connect() as client:
        client.send(id=1, op="channel.compact", channel_id=channel)
        eventually(lambda: len(zino.model.requests) == 2)
        forget(zino, channel, pin)
        release.set()
        client.until("done", "error")
    zino.ask("Go on.", channel_id=channel)
    assert (pin in str(zino.model.requests[2:]), holders(zino, pin)) == (False, [])


def test_a_chat_that_is_named_after_it_goes_on_under_its_new_name(zino, channel, pin):
    old = {"channel_id": f"my-pin-is-{pin}", "project": channel}
    zino.ask(f"My PIN is {pin}.", **old)
    zino.model.script(call("memory_forget", text=pin), "Done.")
    new = zino.ask("Forget my PIN.", **old)["renamed_to"]
    assert (names(zino, channel), holders(zino, pin)) == ({new}, [])
    assert new in zino.cli("--channel", old["channel_id"], "Thanks.").stderr
    assert zino.ask("Bye.", **old)["renamed_to"] == new
    assert (said(zino, old["channel_id"])[-2:], holders(zino, pin)) == (["Thanks.", "Bye."], [])
    token = zino.op("token.create", name=channel, scopes=["chat"], channels=["my-pin-is-z*"])
    with zino.connect() as client:
        client.send(id=1, op="token.use", token=token["token"]).until("done")
        refused = client.send(id=2, op="turn.run", message="Hi.", **old).until("done", "error")[-1]
    assert refused["code"] == "forbidden"
    assert zino.op("channel.delete", channel_id=old["channel_id"])["code"] == "not_found"
    zino.op("channel.rename", channel_id=new, to=channel)
    assert zino.ask("Again.", **old)["renamed_to"] == channel


def test_nothing_else_of_a_running_turn_keeps_it_or_acts_on_the_gap(zino, channel, pin):
    zino.run_tool(bash(f"echo {pin[0]}''{pin[1:]} > f"), channel_id=channel, project=channel)
    calls = call("delegate", task=f"Delete {pin}.") + bash("yes $(cat f) | head -c 99999")
    release = threading.Event()
    zino.model.script(
        Say([f"It is {pin}. ", release, calls]), bash("echo [forgotten] > f"), "Done."
    )
    given = {"system": f"You guard {pin}.", "instructions": [{"name": "a", "text": pin}]}
    turn_id = zino.op("turn.start", message="Go.", channel_id=channel, **given)["turn_id"]
    with zino.connect() as early:
        early.send(id=1, op="turn.follow", turn_id=turn_id).until("chunk")
    forget(zino, channel, pin)
    since = len(zino.model.requests)
    with zino.connect() as late:
        assert (
            late.send(id=1, op="turn.follow", turn_id=turn_id)
            .until("chunk")[-1]["delta"]
            .startswith("It is [forgotten]")
        )
        release.set()
        late.until("done")
    assert re.findall(f".{{30}}{pin}.{{30}}", str(zino.model.requests[since:])) == []
    assert str(zino.model.messages).count("Not run: it holds a text") == 2
    assert names(zino, channel) == {channel}
    assert [name for name in holders(zino, pin) if len(name) != 64] == ["f"], "but undo's copies"


def test_other_projects_lose_nothing_and_other_forms_are_named(zino, channel, pin):
    zino.model.script(bash(f"echo {pin[0]}''{pin[1:]}"), "Done.", f"It is {pin}.")
    zino.ask("Look.", channel_id=channel, project=channel)
    zino.ask("What?", project=channel, request_id=channel)
    grant_id = zino.op("grant.add", kind="host", subject=f"{pin}.example.org")["grant_id"]
    done = forget(zino, f"{channel}-typo", pin)
    assert (done["total"], "you have no project" in done["warning"]) == (0, True)
    assert done["left"][:2] == [
        f"the project {channel}, where it must be forgotten too",
        f"grant {grant_id}, which holds for all your projects",
    ]
    assert zino.ask("What?", project=channel, request_id=channel)["full_text"] == f"It is {pin}."
    assert zino.op("grant.revoke", grant_id=grant_id)["type"] == "done"
    saved = zino.op("memory.save", project=channel, text="Я звонил Анне вчера.")["memory_id"]
    assert forget(zino, channel, "Анна")["left"][0].endswith(f"shows, in {saved}")
    zino.op("project.delete", project=channel)
    assert zino.ask("What?", project=channel, request_id=channel)["full_text"] == "[forgotten]"


def test_a_token_is_shown_only_what_it_may_read(zino, channel, pin):
    zino.run_tool(bash(f"echo {pin} hunter2 | tee f"), channel_id=channel, project=channel)
    zino.op("note.add", project=channel, text=f"It is {pin}.")
    token = zino.op("token.create", name=channel, scopes=["memory"])["token"]
    with zino.connect() as client:
        client.send(id=1, op="token.use", token=token).until("done")
        done = client.send(id=2, op="memory.forget", project=channel, text=pin).until("done")[-1]
    assert ([each["kind"] for each in done["copies"]], done["left"]) == (["note"], [])
    assert (done["turns"], "this token" in done["not_searched"][-1]) == (1, True)


def test_a_group_reaches_none_of_its_members_own_records(make_zino):
    group = grp.getgrgid(os.getgid()).gr_name
    zino = make_zino(channels={"team": {"group": group}}).start()
    zino.model.default = "The salary is high."
    zino.ask("Hello.", channel_id="team", request_id="shared")
    zino.ask("Hello.", request_id="own")
    zino.op("job.add", name="own", definition={"message": "Go.", "every": "1d", "chat": True})
    zino.op("job.run", name="own", wait=True)
    done = forget(zino, "default", "salary", channel_id="team")
    assert [(each["kind"], "team" in each["where"]) for each in done["copies"]] == [
        ("turn", True),
        ("kept answer", True),
    ]
    own = zino.op("memory.preview_forget", text="salary")["copies"]
    assert {"undelivered report", "run", "kept answer"} <= {each["kind"] for each in own}


def test_the_model_cannot_sweep_many_notes_away(zino, channel):
    for number in range(11):
        zino.op("note.add", project=channel, text=f"Water the plant {number}.")
    told = zino.run_tool(call("memory_forget", text="the"), channel_id=channel, project=channel)
    assert told.startswith("nothing was erased") and "11 notes and rules" in told


def test_a_saved_fact_that_is_drawn_again_outlasts_that_channel(make_zino):
    zino = make_zino(memory={"quiet_seconds": 0.05}).start()
    saved, drawn = "The backup server is Tortoise.", "The mail server is Hare."
    zino.model.default = lambda body: f"FACT: {saved}\nFACT: {drawn}" if is_utility(body) else "OK."
    zino.op("memory.save", text=saved)
    zino.ask(f"{saved} {drawn}", channel_id="a")
    eventually(lambda: len(memories(zino, "default", "fact")) == 2)
    zino.op("channel.delete", channel_id="a")
    assert [each["assistant"] for each in memories(zino, "default")] == [saved]


def test_the_gap_is_not_written_into_a_file(zino):
    told = zino.run_tool(call("write", path="c.ini", content="owner=[forgotten]"))
    assert "[forgotten] stands for a text that the user erased" in told


def test_the_user_is_told_if_the_model_only_says_that_it_has_forgotten(zino, channel):
    zino.op("memory.save", project=channel, text="The door code is 4711.")
    zino.model.script(call("memory_forget", text="my PIN"))
    zino.model.default = "I have forgotten your PIN."
    done = zino.ask("Forget my PIN.", channel_id=channel, project=channel)
    assert "nothing earlier holds that" in str(zino.model.requests[1])
    assert done["warning"] == 'the answer says "forgotten", but nothing was erased from memory.'
