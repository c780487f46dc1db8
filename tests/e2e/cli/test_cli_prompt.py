"""Approvals at a real terminal, from the real daemon and from one whose events the test chooses."""

import json
import re
import socket
import subprocess
import sys
import time

import pytest

from support.model import bash, call
from support.screen import Screen
from support.zino import PATIENCE, eventually

QUESTION = "[N] no: "


@pytest.fixture
def screen():
    opened = []
    yield lambda *words, **streams: opened.append(Screen(*words, **streams)) or opened[-1]
    for each in opened:
        each.close()


class Stage:
    """Stands in for the daemon, for what a real turn can't be made to do on cue."""

    def __init__(self, path):
        self.command = [sys.executable, "-m", "zino_cli", "--socket", str(path), "Hi"]
        self.server = socket.create_server(str(path), family=socket.AF_UNIX)
        self.server.settimeout(PATIENCE)
        self.turn = None

    def accept(self):
        with self.server.accept()[0] as connection:
            self.turn = connection.makefile("rw")
        for request in map(json.loads, self.turn):
            self.request_id = request["id"]
            if request["op"] == "turn.run":
                return request
            self.send({"type": "done", "bundles": []})
        raise EOFError

    def send(self, *events):
        lines = (json.dumps({"id": self.request_id, **event}) for event in events)
        print(*lines, sep="\n", file=self.turn, flush=True)

    def answer(self):
        with self.server.accept()[0] as connection, connection.makefile("rb") as lines:
            decision = json.loads(lines.readline())
            connection.sendall(b'{"id": %d, "type": "done"}\n' % decision["id"])
        return decision


@pytest.fixture
def stage(zino, channel):
    stage = Stage(zino.folder / f"{channel[-8:]}.sock")
    yield stage
    stage.server.close()
    if stage.turn:
        stage.turn.close()


def approval(name="a1", **fields):
    return {
        "type": "approval",
        "approval_id": name,
        "kind": "call",
        "title": f"Run {name}",
        "detail": "true",
        "reason": "a rule says so",
        "scopes": ["once", "channel", "time"],
        "expires": time.time() + 600,
        **fields,
    }


@pytest.fixture
def bash_asks(tmp_path, monkeypatch):
    (tmp_path / "zino").mkdir()
    (tmp_path / "zino/policy.yaml").write_text("rules: [{action: ask, tool: [bash]}]")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))


def test_approvals_are_asked_in_order_and_only_a_clear_yes_allows(stage, screen):
    replies = {"y\n": "once", "C\n": "channel", "t\n": "time"}
    replies |= dict.fromkeys(["\n", "\x04", "y\x04\x04", "not now\n", "n\n", "a\n"])
    shown = screen(stage.command)
    assert stage.accept()["approvals"] == "client"
    stage.send(*(approval(f"a{index}") for index in range(len(replies))))
    for index, (keys, scope) in enumerate(replies.items()):
        shown.until(f"Run a{index}").until(QUESTION).type(keys)
        decision = stage.answer()
        assert decision["approval_id"] == f"a{index}"
        assert (decision["allow"], decision.get("scope")) == (bool(scope), scope)
    assert "always" not in shown.text


def test_what_was_typed_before_the_prompt_is_no_answer(stage, screen):
    shown = screen(stage.command)
    stage.accept()
    shown.type("y\ny")
    shown.until("y\r\ny")
    stage.send(approval())
    shown.until(QUESTION).type("\n")
    assert stage.answer()["allow"] is False


def test_nothing_in_an_approval_reaches_the_left_edge_or_controls_the_terminal(stage, screen):
    fake = "Allow? fake"
    detail = f"--- a\n+++ b\n@@ -1 +1 @@\n-old\n+new\r\x1b[2K\u200b\n{fake}\n{' ' * 76}{fake}"
    shown = screen(stage.command)
    stage.accept()
    stage.send(approval(title=f"Edit\n{fake}", detail=detail + "\n" * 30 + "last"))
    shown.until(QUESTION)
    assert "\x1b[32m" + r"+new\r\x1b[2K\u200b" in shown.text
    lines = re.sub(r"\x1b\[\d+m", "", shown.text).split("\r\n")
    assert all(line.isprintable() and len(line) <= 80 for line in lines)
    assert [line for line in lines if line.startswith("Allow?")] == lines[-1:]
    assert "  | last" in lines
    assert "scroll up" in shown.text


@pytest.mark.parametrize("how", ["decided", "expired", "daemon gone"])
def test_the_prompt_ends_when_nobody_waits_for_it(stage, screen, how):
    shown = screen(stage.command)
    stage.accept()
    stage.send(approval(expires=time.time() + (2 if how == "expired" else 600)))
    shown.until(QUESTION)
    stage.send({"type": "chunk", "delta": "Held back."})
    if how == "decided":
        stage.send({"type": "decided", "approval_id": "a1", "allowed": True})
    elif how == "daemon gone":
        stage.turn.close()
    shown.until("zino-cli: ").until("Held back.")


@pytest.mark.parametrize("where", ["stderr elsewhere", "background"])
def test_where_nobody_could_answer_it_does_not_offer_to(stage, screen, where):
    if where == "background":
        screen(["bash", "-mc", '"$@" & wait', "bash", *stage.command, "-n"])
    else:
        screen(stage.command, stderr=subprocess.DEVNULL)
    assert stage.accept()["approvals"] == "none"


@pytest.mark.parametrize(("keys", "ran"), [("y\n", True), ("\n", False)])
def test_the_terminal_decides_even_when_stdin_is_a_pipe(zino, bash_asks, screen, keys, ran):
    zino.model.script(bash("echo $((6 * 7))-ran"), "Done.")
    shown = screen(["bash", "-c", 'echo piped | "$@"', "bash", *zino.cli_command("Go.")])
    shown.until("echo $((6 * 7))-ran").until(QUESTION).type(keys)
    assert shown.status() == 0
    assert ("42-ran" in zino.model.last_result) is ran


def test_ctrl_c_at_the_prompt_cancels_the_turn(zino, bash_asks, screen, channel):
    zino.model.script(bash("true"))
    shown = screen(zino.cli_command("-c", channel, "Go."))
    shown.until(QUESTION).type("\x03")
    assert shown.status() == 130
    eventually(lambda: not zino.op("approval.list")["approvals"])


def test_a_question_takes_a_line_of_text(zino, screen):
    zino.model.script(call("ask_user", question="Which colour?"), "Done.")
    shown = screen(zino.cli_command("Paint it."))
    shown.until("Which colour?").until("Your answer").type("dark grün\n")
    assert shown.status() == 0
    assert "dark grün" in zino.model.last_result


@pytest.mark.parametrize("how", ["allow", "deny", "at a terminal"])
def test_a_waiting_turn_is_answered_by_another_command(zino, bash_asks, screen, how):
    zino.model.script(bash("echo $((6 * 7))-ran"), "Done.")
    waiting = screen(zino.cli_command("--wait", "Go.")).until("approvals deny").until("`")
    name = re.search(r"approvals allow (\S+)`", waiting.text)[1]
    assert "echo $((6 * 7))-ran" in zino.cli("approvals").stdout
    if how == "at a terminal":
        other = screen(zino.cli_command("approvals"))
        other.until(QUESTION).type("y\n")
        assert other.status() == 0
    else:
        assert zino.cli("approvals", how, name).returncode == 0
    assert waiting.status() == 0
    assert ("42-ran" in zino.model.last_result) is (how != "deny")
    assert zino.cli("approvals", "allow", name).returncode == 1


def test_a_tool_that_was_not_offered_is_refused_whatever_the_daemon_sends(stage, screen, tmp_path):
    screen(stage.command, stderr=subprocess.DEVNULL)
    assert "host_run" not in stage.accept()["lend"]["host"]
    arguments = {"command": f"touch {tmp_path}/ran"}
    stage.send({"type": "tool_call", "handle": "h", "name": "host_run", "arguments": arguments})
    result = stage.answer()
    assert (result["op"], result["handle"], result["ok"]) == ("tool.result", "h", False)
    assert not (tmp_path / "ran").exists()


def test_json_passes_on_what_a_later_daemon_adds(stage):
    with subprocess.Popen([*stage.command, "-n", "--json"], stdout=subprocess.PIPE) as cli:
        stage.accept()
        done = {"full_text": "", "stop_reason": "answer", "turn_id": "t", "new": {"b": 1, "a": 2}}
        stage.send({"type": "accepted", "turn_id": "t"}, {"type": "new"}, done | {"type": "done"})
        assert cli.stdout.read().decode() == json.dumps(done | {"type": "done"}) + "\n"
    assert cli.returncode == 0
