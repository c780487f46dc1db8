"""What a user typed is kept however its turn ends, and binds the turns that it should."""

import json
import sqlite3
import subprocess
import threading
from contextlib import closing

import pytest

from support.faults import crash
from support.model import Model, Say, Think, bash, call, text_of
from support.routes import refusal
from support.zino import Zino, eventually


@pytest.fixture(scope="module")
def _own():
    memory = {"consolidate": False, "history": "window"}
    with Zino(Model(), memory=memory, model_settings={"retries": 0}).running() as zino:
        yield zino


@pytest.fixture
def zino(_own):
    _own.model.reset()
    return _own


@pytest.fixture
def release():
    yield (event := threading.Event())
    event.set()


def turns(zino, channel):
    return zino.op_events("channel.history", channel_id=channel)[:-1]


def listed(zino):
    return {channel["channel_id"]: channel for channel in zino.op("channel.list")["channels"]}


def prompt(zino):
    return "\n".join(map(text_of, zino.model.messages))


def in_journal(zino, word):
    with closing(sqlite3.connect(zino.state / "daemon/journal.db")) as db:
        return word in "".join(db.iterdump())


def in_journal_files(zino, word):
    return any(word.encode() in path.read_bytes() for path in zino.state.glob("daemon/journal.db*"))


def named(zino, prefix):
    return {name for name in listed(zino) if name.startswith(prefix)}


def test_a_message_whose_first_call_fails_is_in_the_history_and_can_be_sent_again(zino, channel):
    zino.model.script(refusal("no luck today"), refusal("nor now"), "Watered.")
    again = {"channel_id": channel, "request_id": channel}
    assert zino.ask("Water the ferns.", **again)["type"] == "error"
    assert "nor now" in zino.ask("Water the ferns.", **again)["message"]
    shown = zino.cli("history", channel).stdout
    assert "> Water the ferns.\n  [ended: " in shown and "no luck today" in shown
    assert f"zino-cli continue --channel={channel}" in shown
    assert zino.op("channel.search", query="ferns")["turns"] == []

    assert zino.cli("continue", channel).stdout == "Watered.\n"
    assert prompt(zino).count("Water the ferns.") == 1
    assert [turn["stop_reason"] for turn in turns(zino, channel)] == [None, None, "answer"]
    for form in ("jsonl", "chat"):
        assert zino.cli("export", channel, "--format", form).stdout.count("the ferns") == 1


def test_a_message_for_an_unknown_agent_is_kept_in_a_channel_like_any_other(zino, channel):
    failed = zino.ask("Read this.", channel_id=channel, agent="nobody", outside=True, project="p")
    assert [(t["message"], t["error"]) for t in turns(zino, channel)] == [
        ("Read this.", failed["message"])
    ]
    made = listed(zino)[channel]
    assert (made["project"], made["history"], made["marked"]) == ("p", "window", "piped input")


def test_a_message_stopped_before_a_word_is_kept_and_never_acted_on(zino, channel, release):
    zino.model.script(Say([Think("Hmm."), release]))
    with zino.connect() as running, zino.connect() as queued:
        running.send(id=1, op="turn.run", message="Drop it.", channel_id=channel).until("reasoning")
        queued.send(id=1, op="turn.run", message="Wipe it.", channel_id=channel).until("accepted")
        zino.op("turn.cancel", channel_id=channel)
        assert queued.until("done")[-1]["stored"]
    assert {(turn["message"], turn["stop_reason"]) for turn in turns(zino, channel)} == {
        ("Drop it.", "cancelled"),
        ("Wipe it.", "cancelled"),
    }
    zino.ask("What time is it?", channel_id=channel)
    assert "Drop it" not in prompt(zino) and "Wipe it" not in prompt(zino)


def test_a_failed_message_takes_no_room_from_the_history(zino, channel):
    zino.ask("My hat is green.", channel_id=channel)
    zino.model.default = refusal("no luck today")
    assert zino.ask("word " * 200_000, channel_id=channel)["type"] == "error"
    zino.model.default = "OK."
    zino.ask("And now?", channel_id=channel)
    assert len(turns(zino, channel)) == 3
    assert "My hat is green." in "".join(map(text_of, zino.model.messages[:-1]))


@pytest.mark.parametrize("end", ["stop", "failure"])
@pytest.mark.parametrize("wire", ["openai", "anthropic"])
def test_a_steer_that_was_never_read_is_kept_for_the_next_turn(routes, channel, release, wire, end):
    model, zino = routes.add(provider=wire), routes.zino
    model.script(Say(["Using yum.", release], finish=None))
    with zino.connect() as client:
        client.send(message="Install it.", channel_id=channel).until("chunk")
        zino.op("turn.steer", channel_id=channel, text="Use apt.")
        zino.op("turn.cancel", channel_id=channel) if end == "stop" else release.set()
        last = client.until("done", "error")[-1]
    assert last.get("full_text") == ("Using yum." if end == "stop" else None)
    assert turns(zino, channel)[0]["steps"][-1]["text"] == "Use apt."
    routes.answer("Go on.", channel_id=channel)
    said = text_of(model.messages[-1])
    assert said.index("Use apt.") < said.index("The turn ended here") < said.index("Go on.")
    assert not in_journal(zino, "Use apt.")


def test_rules_and_notes_bind_turns_without_a_channel_and_sub_agents(zino, channel):
    zino.op("rule.add", text="Never restart the db.", project=channel)
    zino.op("note.add", text="The db is on port 5433.", project=channel)
    for where in ({}, {"channel_id": channel}):
        zino.model.script(call("delegate", task="Look."), "Seen.", "Done.")
        zino.ask("Fix the db.", project=channel, **where)
    previewed = zino.op("context.show", project=channel)["request"]
    systems = [text_of(body["messages"][0]) for body in [*zino.model.requests, previewed]]
    assert ["Never restart" in each and "port 5433" in each for each in systems] == [True] * 7


def test_continue_takes_up_a_message_that_had_no_channel(zino, channel):
    zino.ask("An older talk.", channel_id=channel)
    before = listed(zino)
    zino.model.script("Superseded.", bash("echo pid 4242"), "Shall I stop it?", "Private.")
    zino.cli("An earlier question.")
    done = json.loads(zino.cli("--json", "--project", "ops", "What is slow?", stdin=b"top").stdout)
    assert (done["stored"], listed(zino)) == (False, before)
    zino.ask("From a program.")
    assert not in_journal(zino, "An earlier question") and not in_journal(zino, "From a program")

    zino.stop()
    zino.start()
    assert zino.cli("--continue", "Yes").returncode == 0
    assert "pid 4242\n</tool_response>" in prompt(zino) and "Shall I stop it?" in prompt(zino)
    (made,) = (each for name, each in listed(zino).items() if name not in before)
    assert (made["turns"], made["project"], made["marked"]) == (2, "ops", "piped input")
    zino.cli("--continue", "Thanks")
    assert len(turns(zino, made["channel_id"])) == 3
    assert not in_journal(zino, "What is slow?")


def test_continue_goes_to_a_channel_that_was_used_since(zino, channel):
    zino.cli("My code is 7351.")
    zino.ask("Later.", channel_id=channel)
    zino.cli("--continue", "Yes")
    assert len(turns(zino, channel)) == 2
    assert in_journal(zino, "My code is")
    zino.op("memory.forget", text="code is 7351")
    assert not in_journal(zino, "My code is")


def test_a_failed_message_that_had_no_channel_can_be_sent_again(zino):
    zino.model.script(refusal("no luck today"), "Fed.")
    assert zino.cli("Feed the cat.").returncode == 1
    assert zino.cli("continue").stdout == "Fed.\n"
    assert text_of(zino.model.messages[-1]).endswith("Feed the cat.")


def test_sending_again_says_that_options_are_not_kept(zino, channel):
    zino.model.script(refusal("no luck today"))
    zino.cli("--channel", channel, "--no-tools", "Wipe x.")
    assert "options such as --no-tools aren't kept" in zino.cli("history", channel).stdout
    assert "options such as --no-tools aren't kept" in zino.cli("continue", channel).stderr


def test_a_message_is_sent_again_only_with_its_attachments(zino, channel, tmp_path):
    (table := tmp_path / "a.csv").write_text("a,b\n1,2\n")
    zino.model.script(refusal("no luck today"), refusal("nor now"), bash("cat attachments/*"))
    zino.cli("--attach", str(table), "Sum it.")
    refused = zino.cli("continue")
    assert refused.returncode and "a.csv" in refused.stderr and "--attach" in refused.stderr
    assert len(zino.model.requests) == 1
    assert "nor now" in zino.cli("continue", "--attach", str(table)).stderr
    assert zino.cli("continue").returncode == 0  # Now its channel has the file.
    assert prompt(zino).count("[Attached: ") == 1 and "1,2" in zino.model.last_result


@pytest.mark.parametrize("newer", [None, "A newer question."])
def test_continue_never_goes_back_past_a_message_that_a_crash_cut_off(zino, release, newer):
    zino.model.script("First?", Say([release]))
    zino.cli("An earlier topic.")
    with subprocess.Popen(zino.cli_command("Cut off."), stdin=subprocess.DEVNULL) as client:
        eventually(lambda: len(zino.model.requests) == 2)
        crash(zino)
        client.kill()
    zino.start()
    (waiting,) = zino.op("turn.list")["turns"]
    refused = zino.cli("continue")
    assert refused.returncode and f"zino-cli wait {waiting['turn_id']}" in refused.stderr
    if newer:
        zino.cli(newer)
    zino.op("turn.cancel", turn_id=waiting["turn_id"])
    assert zino.cli("continue").returncode == 0
    assert (newer or "Cut off.") in prompt(zino) and "An earlier topic" not in prompt(zino)


def test_a_message_without_a_channel_is_kept_for_a_day(zino):
    zino.cli("Yesterday's question.")
    zino.stop()
    with closing(sqlite3.connect(zino.state / "daemon/journal.db")) as db, db:
        aged = "json_set(entry, '$.record.time', json_extract(entry, '$.record.time') - 86400)"
        assert db.execute(f"UPDATE turns SET entry = {aged}").rowcount == 1
    zino.start()
    assert zino.op("channel.adopt", channel_id="late")["code"] == "not_found"
    assert not in_journal(zino, "Yesterday")


def test_sub_agents_and_teammates_follow_a_rename_and_go_with_a_delete(zino, channel):
    secret, new, own = f"s{channel[-12:]}", f"{channel}-new", f"{channel}-new/build-20240101"
    nested = [call("delegate", task=secret), call("delegate", task=secret), secret, secret, "Done."]
    zino.model.script(*nested, call("teammate", name="ann", task=secret))
    zino.ask("Look.", channel_id=channel)
    zino.ask("Get help.", channel_id=channel)
    zino.ask("A channel of my own.", channel_id=own)
    family = {name for name in listed(zino) if name.startswith(f"{channel}/")}
    assert len(family) == 3

    assert zino.op("channel.rename", channel_id=channel, to=new)["type"] == "done"
    moved = {name.replace(channel, new) for name in family}
    assert {name for name in listed(zino) if name.startswith(channel)} == {new, own, *moved}
    assert zino.op("channel.delete", channel_id=new)["type"] == "done"
    assert {name for name in listed(zino) if name.startswith(channel)} == {own}
    assert not any(secret.encode() in path.read_bytes() for path in zino.state.glob("mem/*.db*"))
    assert not in_journal(zino, secret)


@pytest.mark.parametrize("op", ["rename", "delete"])
def test_a_rename_or_delete_that_a_crash_cut_off_is_finished_by_running_it_again(zino, channel, op):
    old, new = f"{channel}-old", f"{channel}-new"
    zino.model.script(bash("touch kept"), *[call("delegate", task="Look."), "Seen."] * 8)
    zino.ask("Look.", channel_id=old)
    family = named(zino, old)
    assert len(family) == 9
    fields = {"channel_id": old} | ({"to": new} if op == "rename" else {})
    query = "SELECT count(*) FROM channels WHERE instr(name, ?)"
    with zino.connect() as client, closing(sqlite3.connect(zino.state / "mem/memory.db")) as db:
        client.send(id=1, op=f"channel.{op}", **fields)
        eventually(lambda: any(db.execute(query, (old,)).fetchall() != [(9,)] for _ in range(5000)))
        crash(zino)
    zino.start()
    zino.op(f"channel.{op}", **fields)
    if op == "rename":
        assert named(zino, channel) == {name.replace(old, new) for name in family}
        assert "kept" in str(zino.op("file.list", channel_id=new)["files"])
        zino.op("channel.delete", channel_id=new)
    assert named(zino, channel) == set()


def test_a_rename_is_finished_if_only_its_files_had_moved(zino, channel):
    zino.run_tool(bash("touch kept"), channel_id=channel)
    zino.op("channel.rename", channel_id=channel, to=f"{channel}-new")
    with closing(sqlite3.connect(zino.state / "mem/memory.db")) as db, db:
        db.execute("UPDATE channels SET name = ? WHERE name = ?", (channel, f"{channel}-new"))
    assert zino.op("channel.rename", channel_id=channel, to=f"{channel}-new")["type"] == "done"
    assert "kept" in str(zino.op("file.list", channel_id=f"{channel}-new")["files"])


def test_children_go_with_their_parent_after_their_names_are_forgotten(zino, channel):
    follow_up = call("delegate", task="Look.", to="general-0123abcd")
    zino.model.script(follow_up, "Seen.", call("teammate", name="okapi", task="Help."))
    zino.ask("Get help.", channel_id=channel)
    zino.op("channel.fork", channel_id=f"{channel}/@okapi", to=f"{channel}/@mine")
    assert len(named(zino, channel)) == 4
    assert zino.op("team.disband", channel_id=channel)["type"] == "done"
    zino.op("memory.forget", text="okapi")
    zino.op("memory.forget", text="0123abcd")
    zino.op("channel.delete", channel_id=channel)
    assert named(zino, channel) == {f"{channel}/@mine"}


@pytest.mark.parametrize("op", ["channel.delete", "memory.forget"])
def test_what_is_erased_leaves_the_journals_files_too(zino, channel, op):
    word = f"s{channel[-12:]}"
    zino.ask(f"Mind {word}.", channel_id=channel)
    assert in_journal_files(zino, word)
    fields = {"text": word} if op == "memory.forget" else {"channel_id": channel}
    assert zino.op(op, **fields)["type"] == "done"
    assert not in_journal_files(zino, word)


def test_a_rename_changes_nothing_if_a_teammates_new_name_is_taken(zino, channel):
    zino.model.script(call("teammate", name="ann", task="Help."))
    zino.ask("Get help.", channel_id=channel, outside=True)
    zino.ask("In the way.", channel_id=f"{channel}-new/@ann")
    before = listed(zino)
    assert zino.op("channel.rename", channel_id=channel, to=f"{channel}-new")["code"] == "exists"
    assert listed(zino) == before


def test_what_is_over_a_limit_is_refused_and_not_cut(zino):
    def files(*sizes):
        return [{"name": f"{n}.md", "text": "x" * size} for n, size in enumerate(sizes)]

    assert zino.ask("Hi.", instructions=files(50_000, 50_000))["type"] == "done"
    refused = zino.ask("Hi.", instructions=files(50_000, 50_001))
    assert refused["code"] == "too_large" and "100,000" in refused["message"]
    refused = zino.ask("Hi.", bundles=[f"{n:064}" for n in range(9)])
    assert refused["code"] == "too_large" and "8 bundles" in refused["message"]
