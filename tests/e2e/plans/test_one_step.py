"""host_run, host_edit and their undo, at a real terminal, on the tests' own files."""

import json
import os
import signal
from pathlib import Path

import pytest

from support.model import call
from support.screen import Screen
from support.zino import alive, eventually

QUESTION = "[y] once, [N] no: "
WORK = "echo $$ >new; mv new pid; exec sleep 600"


@pytest.fixture
def conf(tmp_path):
    (tmp_path / "conf").write_bytes(b"caf\xe9\r\nport 1\r\n")
    return tmp_path / "conf"


def answered(screen, keys="y\n"):
    screen.until(QUESTION).type(keys)
    return screen.status()


def edit(conf, **more):
    return {"path": str(conf), "old": "port 1\n", "new": "port 2\n", **more}


@pytest.mark.parametrize(("keys", "decision"), [("y\n", "allow"), ("a\n", "deny"), ("\n", "deny")])
def test_only_a_yes_runs_it_and_the_answer_is_audited(zino, turn, keys, decision):
    screen = turn("host_run", command="touch ran; cat; echo 'out\x1b[2K'")
    assert answered(screen, keys) == 0
    assert screen.text.count(QUESTION) == 1 and "\x1b[2K" not in screen.text
    assert os.path.exists("ran") == (decision == "allow")
    assert ("out" if decision == "allow" else "said no") in zino.model.last_result
    (records,) = (v for v in json.loads(zino.cli("--json", "audit").stdout).values() if v)
    last = [r for r in records if r.get("tool") == "host_run" and r["action"] == "call"][-1]
    assert last["decision"] == decision and "at the terminal" in last["reason"]


@pytest.mark.parametrize(
    "change", [{"old": "port 1", "new": "pört 2"}, {"content": "café\npört 2\n"}]
)
def test_a_change_is_shown_and_made_in_the_encoding_of_the_file(turn, conf, change):
    screen = turn("host_edit", path=str(conf), **change)
    assert answered(screen) == 0 and conf.read_bytes() == b"caf\xe9\r\np\xf6rt 2\r\n"
    assert "It keeps the encoding windows-1252 and CRLF line ends." in screen.text
    assert "+pört 2" in screen.text and "-café" not in screen.text


def test_what_was_typed_ahead_is_no_answer(turn):
    screen = turn("host_run", command="touch ran")
    screen.type("y\ny\n")
    assert answered(screen, "n\n") == 0 and not os.path.exists("ran")


def test_a_long_command_is_shown_page_by_page(turn):
    screen = turn("host_run", command="touch ran" + "\n" * 30 + "true")
    screen.until("[N] refuse: ").type("y\n")
    assert screen.status() == 0 and "touch ran" in screen.text and not os.path.exists("ran")


@pytest.mark.parametrize(("words", "command"), [((), "if then"), (("--mode", "never"), "true")])
def test_nobody_is_asked_about_what_cannot_run(zino, turn, words, command):
    screen = turn("host_run", *words, command=command)
    assert screen.status() == 0 and QUESTION not in screen.text
    assert "Not run" in zino.model.last_result


def test_it_is_not_offered_without_a_terminal(zino):
    zino.model.script(call("host_run", command="touch ran"), "Done.")
    zino.cli("Do it.")
    assert "host_run" not in str(zino.model.messages[0]) and not os.path.exists("ran")


@pytest.mark.parametrize("interrupt", [True, False])
def test_ctrl_c_or_the_time_limit_ends_all_of_a_command(zino, turn, tmp_path, interrupt):
    command = "sleep 600 & echo $! >pid; echo begun >/dev/tty; wait"
    screen = turn("host_run", command=command, seconds=600 if interrupt else 1)
    screen.until(QUESTION).type("y\n")
    if interrupt:
        screen.until("begun").type("\x03")
    assert (screen.status() != 0) == interrupt
    eventually(lambda: not alive(int((tmp_path / "pid").read_text())))


def test_an_edit_through_a_link_keeps_the_rest_and_is_undone(turn, cli, conf, tmp_path):
    conf.chmod(0o640)
    os.setxattr(conf, "user.kept", b"yes")
    (tmp_path / "link").symlink_to(conf)
    screen = turn("host_edit", **edit(tmp_path / "link", check="true", reload="echo >>reloads"))
    assert answered(screen) == 0 and "where this leads" in screen.text
    assert conf.read_bytes() == b"caf\xe9\r\nport 2\r\n" and (tmp_path / "link").is_symlink()
    assert (conf.stat().st_mode & 0o777, os.getxattr(conf, "user.kept")) == (0o640, b"yes")
    assert (tmp_path / "XDG_STATE_HOME/zino/plans").stat().st_mode & 0o077 == 0
    assert cli("diff").until("+port 2").status() == 0
    conf.write_text("later")
    assert cli("undo").until("--force").status() != 0
    assert answered(cli("undo", "--force")) == 0
    assert conf.read_bytes() == b"caf\xe9\r\nport 1\r\n"
    assert (tmp_path / "reloads").read_text() == "\n\n"


def test_undo_removes_a_new_file(turn, cli, tmp_path, channel):
    new = tmp_path / "new"
    assert answered(turn("host_edit", "-c", channel, path=str(new), content="a\n")) == 0
    assert new.read_text() == "a\n"
    screen = cli("undo", channel)
    assert answered(screen) == 0 and not new.exists() and "left out" not in screen.text


def test_a_failed_reload_is_rolled_back_and_repeated(zino, turn, conf, tmp_path):
    reload = "tail -1 conf >>loaded; grep -q 'port 1' conf"
    assert answered(turn("host_edit", **edit(conf, reload=reload))) == 0
    assert (tmp_path / "loaded").read_text().split("\n") == ["port 2", "port 1", ""]
    assert "the reload failed" in zino.model.last_result


def test_a_private_file_never_reaches_the_model(zino, turn, conf):
    conf.write_text("hunter2\nport 1\n")
    conf.chmod(0o600)
    assert answered(turn("host_edit", **edit(conf, check="cat conf; false"))) == 0
    assert "the check failed" in zino.model.last_result
    assert "hunter2" not in str(zino.model.messages) + str(zino.cli("--json", "audit").stdout)


def test_an_edit_tells_nothing_of_a_secret_file_before_the_user_agrees(zino, turn, tmp_path):
    (key := tmp_path / "site.key").write_text("hunter2")
    told = []
    for guess in ("hunter", "other"):
        assert answered(turn("host_edit", path=str(key), old=guess, new="x"), "n\n") == 0
        told.append(zino.model.last_result)
    assert told[0] == told[1] and key.read_text() == "hunter2"


def test_a_file_that_changed_since_the_diff_is_left(zino, turn, conf):
    screen = turn("host_edit", **edit(conf)).until(QUESTION)
    conf.write_text("theirs")
    screen.type("y\n")
    assert screen.status() == 0 and conf.read_text() == "theirs"


@pytest.mark.parametrize("how", ["Ctrl-C", "hang-up"])
def test_an_interrupted_change_is_rolled_back(zino, conf, how):
    before = conf.read_bytes()
    check = "touch begun; exec sleep 600"
    zino.model.script(call("host_edit", **edit(conf, check=check)), "Done.")
    screen = Screen(zino.cli_command("Do it."))
    screen.until(QUESTION).type("y\n")
    eventually(lambda: os.path.exists("begun"))
    assert conf.read_bytes() != before
    if how == "Ctrl-C":
        screen.type("\x03")
        assert screen.status() != 0
    screen.close()
    eventually(lambda: conf.read_bytes() == before)


@pytest.mark.parametrize("then", ["exit 0", ":"], ids=["and ends well", "and runs on"])
def test_ctrl_c_counts_though_a_program_catches_it(turn, conf, tmp_path, then):
    """Its status then tells nothing of the key, which no other process is sent."""
    before = conf.read_bytes()
    (tmp_path / "catch").write_text('trap "$1" INT; : >begun; while :; do sleep 0.05; done')
    screen = turn("host_edit", **edit(conf, check=f"exec sh catch 'sleep 0.2; : >tidied; {then}'"))
    screen.until(QUESTION).type("y\n")
    eventually(lambda: os.path.exists("begun"))
    screen.type("\x03")
    assert screen.status() == 130 and conf.read_bytes() == before and os.path.exists("tidied")


def test_a_signal_that_a_command_sends_itself_is_no_ctrl_c(zino, turn):
    assert answered(turn("host_run", command="timeout -s INT 0.2 sleep 600")) == 0
    assert zino.model.last_result == "[exit status 124]"


def test_a_last_program_that_makes_its_own_group_keeps_the_terminal(zino, turn):
    command = "cd . && timeout 600 sh -c ': >begun; read word </dev/tty; echo got $word'"
    screen = turn("host_run", command=command)
    screen.until(QUESTION).type("y\n")
    eventually(lambda: os.path.exists("begun"))
    screen.type("it\n")
    assert screen.status() == 0 and zino.model.last_result == "got it"


def test_a_command_may_signal_its_own_group_at_once(zino, turn):
    """Its SIGTERM reaches the listener before that has started, and so hides any other."""
    steps = [{"do": "run", "command": "trap '' TERM; kill 0; echo >>ran"}] * 5
    assert answered(turn("host_plan", goal="Tidy up", steps=steps)) == 0
    assert Path("ran").read_text() == "\n" * 5


@pytest.mark.parametrize(
    ("command", "how"),
    [
        ("timeout 600 sh work && true", "hang-up"),
        ("timeout 600 sh work & wait", "Ctrl-C"),
        ("trap 'exit 0' INT; sh work & wait", "Ctrl-C"),
    ],
)
def test_nothing_of_an_interrupted_command_works_on(zino, command, how):
    """`timeout` makes a process group of its own, and `&` makes a program ignore Ctrl-C."""
    Path("work").write_text(WORK)
    zino.model.script(call("host_run", command=command), "Done.")
    screen = Screen(zino.cli_command("Do it."))
    screen.until(QUESTION).type("y\n")
    eventually(lambda: os.path.exists("pid"))
    if how == "Ctrl-C":
        screen.type("\x03")
        assert screen.status() == 130
    screen.close()
    eventually(lambda: not alive(int(Path("pid").read_text())))


def test_ctrl_c_spares_what_an_undo_that_ends_well_has_started(turn):
    Path("work").write_text(WORK)
    undo = "trap 'exit 0' INT; sh work >/dev/null 2>&1 & while :; do sleep 0.05; done"
    steps = [{"do": "run", "command": "true", "undo": undo}, {"do": "run", "command": "false"}]
    screen = turn("host_plan", goal="Fail", steps=steps)
    screen.until(QUESTION).type("y\n")
    eventually(lambda: os.path.exists("pid"))
    screen.type("\x03")
    assert screen.status() == 130
    server = int(Path("pid").read_text())
    assert alive(server)
    os.kill(server, signal.SIGKILL)
