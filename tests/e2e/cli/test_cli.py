"""zino-cli, as a person and as a script use it."""

import json
import os
import pty
import signal
import socket
import subprocess
import sys
import threading
from subprocess import DEVNULL, PIPE

import pytest

from support.model import Refuse, Say, bash, call


def test_off_a_terminal_stdout_holds_the_answer_alone(zino):
    zino.model.script("Wait.\n" + bash("echo hi"), "It said hi.")
    done = zino.cli("Say", "hi")
    assert (done.returncode, done.stdout, done.stderr) == (0, "It said hi.\n", "[bash] echo hi\n")


def test_on_a_terminal_text_streams_and_cannot_control_it(zino):
    seen = threading.Event()
    zino.model.script(Say(["First. ", seen, "\x1b]0;title\x07\x9b2J Last."]))
    ours, theirs = pty.openpty()
    with subprocess.Popen(zino.cli_command("Hi"), stdin=theirs, stdout=theirs) as process:
        os.close(theirs)
        screen = b""
        while b"First." not in screen:
            screen += os.read(ours, 1000)
        assert b"Last" not in screen
        seen.set()
        while not screen.endswith(b"\n"):
            screen += os.read(ours, 1000)
    os.close(ours)
    assert (process.returncode, screen) == (0, rb"First. \x1b]0;title\x07\x9b2J Last." + b"\r\n")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_piped_input_is_added_to_the_message(zino, encoding):
    assert zino.cli("Read:", stdin="café\r\nau lait\r\n".encode(encoding)).returncode == 0
    assert "Read:\n\ncafé\nau lait" in zino.model.messages[-1]["content"]


def test_a_pipe_that_stays_silent_is_named_and_so_is_a_guessed_encoding(zino):
    with subprocess.Popen(zino.cli_command("Hi"), stdin=PIPE, stdout=PIPE, stderr=PIPE) as process:
        assert b"waiting for piped input to end; with -n" in process.stderr.readline()
        answer, said = process.communicate("Температура в серверной выше нормы".encode("cp1251"))
    assert answer == b"OK.\n" and b"read as windows-1251, which is a guess" in said
    assert "Температура в серверной" in zino.model.messages[-1]["content"]


def test_a_quoted_message_may_begin_with_a_commands_name(zino):
    assert zino.cli("undo the damage").stdout == "OK.\n"
    assert "undo the damage" in zino.model.messages[-1]["content"]


def test_a_plain_message_loads_nothing_heavy(zino):
    python, *words = zino.cli_command("Hi")
    done = subprocess.run([python, "-X", "importtime", *words], stdin=DEVNULL, capture_output=True)
    loaded = {line.rpartition("| ")[2].strip() for line in done.stderr.decode().splitlines()}
    assert "zino_sdk.client.blocking" in loaded
    assert not loaded & {"asyncio", "dataclasses", "yaml", "tempfile", "shutil"}


def test_a_stopped_turn_says_how_to_continue_and_can_be_continued(zino, channel):
    zino.model.script(Say(["Half"], "length"), "The rest.")
    assert f"zino-cli continue {channel}\n" in zino.cli("-c", channel, "Write.").stderr
    assert zino.cli("continue", channel).stdout == "The rest.\n"
    assert "Continue where you stopped." in zino.model.messages[-1]["content"]
    assert "Half" in str(zino.model.messages)


def test_n_leaves_the_pipe_unread(zino):
    zino.cli("-n", "Hi", stdin=b"unread")
    assert "unread" not in zino.model.messages[-1]["content"]


def test_json_prints_one_object(zino):
    assert json.loads(zino.cli("--json", "ask", "status").stdout)["full_text"] == "OK."


@pytest.mark.parametrize(
    ("words", "reply", "status", "said"),
    [
        (["Hi"], Refuse(400, "no good"), 1, "no good"),
        (["history", "never-used"], None, 1, "never-used"),
        (["continue", "never-used"], None, 1, "never-used"),
        (["-c", "work", "undo", "that"], None, 2, "put it in quotes"),
        (["grants", "ad"], None, 2, "did you mean 'add'"),
        (["grants", "add", "host"], None, 2, "add KIND SUBJECT"),
        (["grants", "add", "hots", "a"], None, 2, "did you mean 'host'"),
        (["grants", "revoke", "x"], None, 2, "no grant's ID"),
        (["approvals", "allow", "1", "--for", "5"], None, 2, "such as 30m"),
        (["--attach", "/nonexistent", "Hi"], None, 2, "cannot read /nonexistent"),
        ([], None, 2, "give a message"),
        (["--nonsense"], None, 2, "--nonsense"),
        (["Hi"], Say(["Cut"], "length"), 3, "limit"),
        (["--socket", "/nonexistent/zino.sock", "Hi"], None, 69, "/nonexistent/zino.sock"),
    ],
)
def test_the_exit_status_says_what_went_wrong(zino, words, reply, status, said):
    zino.model.default = reply
    done = zino.cli(*words)
    assert done.returncode == status
    assert said in done.stderr
    assert "Traceback" not in done.stderr


def test_a_refusal_exits_with_4(zino):
    path = str(zino.folder / "refusing.sock")
    command = [sys.executable, "-m", "zino_cli", "--json", "channels"]
    error = {"type": "error", "code": "forbidden", "message": "no"}
    with socket.create_server(path, family=socket.AF_UNIX) as server:
        process = subprocess.Popen(command, env=os.environ | {"ZINO_SOCKET": path}, stdout=PIPE)
        with server.accept()[0] as connection:
            connection.sendall(json.dumps(error).encode() + b"\n")
            assert json.loads(process.communicate()[0]) == error
    assert process.returncode == 4


def test_a_full_disk_is_reported_in_one_line(zino):
    with open("/dev/full", "w") as full:
        done = subprocess.run(zino.cli_command("status"), stdout=full, stderr=PIPE)
    assert (done.returncode, done.stderr.count(b"\n")) == (1, 1)


@pytest.mark.parametrize("how", ["Ctrl-C", "cancel"])
def test_a_running_turn_can_be_stopped(zino, channel, how):
    zino.model.script(bash("sleep 300"))
    command = zino.cli_command("-c", channel, "Wait.")
    with subprocess.Popen(command, stdin=DEVNULL, stderr=PIPE) as process:
        assert process.stderr.readline() == b"[bash] sleep 300\n"
        if how == "cancel":
            assert zino.cli("cancel", channel).stdout.startswith("cancelled ")
        else:
            process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == 130
    zino.ask("This waits for the turn before it.", channel_id=channel)
    assert zino.op_events("channel.history", channel_id=channel)[0]["stop_reason"] == "cancelled"


def test_status_lists_every_service(zino):
    done = zino.cli("status")
    assert done.returncode == 0
    assert [line.split()[1] for line in done.stdout.splitlines()[-6:]] == ["running"] * 6


def test_history_and_channels_show_what_was_said(zino, channel):
    reading = call("read", path="f")  # A program's own output loses such codes.
    zino.run_tool(bash(r"printf 'a\033[2Jb' >f") + reading, channel_id=channel)
    shown = zino.cli("history", channel).stdout
    assert "> Do it.\n  [bash] " in shown
    assert shown.endswith("  a\\x1b[2Jb\nDone.\n")
    (turn,) = json.loads(zino.cli("--json", "-c", channel, "history").stdout)["turns"]
    assert turn["full_text"] == "Done."
    assert zino.cli("channels").stdout.splitlines()[1].split()[:3] == [channel, "default", "1"]


def test_two_dashes_end_the_options_wherever_they_stand(zino, channel):
    assert zino.cli("notes", "add", "--project", channel, "--", "--json").returncode == 0
    assert zino.op("note.list", project=channel)["notes"] == ["--json"]
    zino.cli("Explain", "-n", "--", "-rf", "--", "ask")
    assert "Explain -rf -- ask" in str(zino.model.messages[-1])


def test_a_wrong_option_is_a_json_error_too(zino):
    done = zino.cli("status", "--json", "--nonsense")
    assert (done.returncode, json.loads(done.stdout)["code"]) == (2, "usage")
