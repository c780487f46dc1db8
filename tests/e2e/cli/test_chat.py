"""The chat in a real pseudo-terminal, and the options that it shares with `ask`."""

import re
import subprocess
import sys
import threading

import pytest

from support.model import Refuse, Say, Think, bash, call, text_of
from support.screen import Emulator
from support.zino import eventually

MARK = "❯"  # noqa: RUF001


class Chat(Emulator):
    def ready(self):
        """At an empty prompt."""
        return self.waits_for(lambda: self.terminal.display[self.terminal.cursor.y].strip() == MARK)

    def say(self, keys, until=" out · "):
        """What was added to the screen by the time that the next prompt is there."""
        start = self.ready().shown.rindex(MARK)
        self.type(keys + "\r")
        self.waits_for(lambda: until in self.shown[start:])
        return self.ready().shown[start:]

    def leave(self):
        self.ready().type("\x04")
        return self.status()


@pytest.fixture(autouse=True)
def _home(tmp_path, monkeypatch):
    for name in ("XDG_STATE_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name))
    (tmp_path / "XDG_CONFIG_HOME/zino").mkdir(parents=True)
    (tmp_path / "folder").mkdir()
    monkeypatch.chdir(tmp_path / "folder")


@pytest.fixture
def chat(zino):
    opened = []
    yield lambda *words, **more: opened.append(Chat(zino.cli_command(*words), **more)) or opened[-1]
    for each in opened:
        each.close()
    for turn in zino.op("turn.list")["turns"]:
        zino.op("turn.cancel", turn_id=turn["turn_id"])


def last_message(zino):
    return text_of(zino.model.messages[-1])


def test_a_turn_shows_markdown_calls_and_sub_agents(zino, chat):
    zino.model.script(
        bash("seq 50"),
        call("delegate", task="Count."),
        bash("echo inner"),
        "Counted.",
        "# Title\n\n**Fifty** lines\n\n```python\nimport os\n```\n\n| a | b |\n|--|--|\n| 1 | 2 |",
    )
    screen = chat()
    shown = screen.say("Count.")
    assert re.search(r"✓ bash .*seq 50 · [\d.]+ m?s\n  │ 1\n.*\n.*\n  │ … 46 more lines", shown)
    assert re.search(r"\n◆ .*\n  ✓ bash .*\n    │ inner\n✓ ", shown)
    assert re.search(r"\nTitle\n\nFifty lines\n\n  import os\n\na +b\n─+\n1 +2\n\n\d+ in", shown)
    assert re.search(r"\x1b\[[\d;]+mimport\x1b\[0m", screen.text)
    assert "Ctrl-C stops" not in shown
    assert screen.leave() == 0


def test_approvals_and_host_commands_take_the_terminal(zino, chat, tmp_path):
    policy = "rules: [{action: ask, tool: [write]}]"
    (tmp_path / "XDG_CONFIG_HOME/zino/policy.yaml").write_text(policy)
    zino.model.script(
        call("write", path="a.txt", content="hello\n"),
        call("host_run", command='echo $((6 * 7))? >/dev/tty; sed "s/^/got-/;q" /dev/tty'),
        "Both done.",
    )
    screen = chat("chat", "Go.", rows=50)
    screen.sees("| +hello").sees("Allow?").type("y\n")
    screen.sees("s/^/got-/").sees("[y] once, [N] no:").type("y\n")
    screen.sees("42?").type("tea\n")
    shown = screen.sees(" out · ").ready().shown
    assert re.search(r"no: y\n(.*\n)*✓ write(.*\n)*tea\n +got-tea\n(.*\n)*✓ host_run", shown), shown
    assert "Ctrl-C stops" not in shown
    assert "+hello" in screen.say("/diff", "added a.txt")


def test_ctrl_c_stops_the_turn_and_not_the_chat(zino, chat):
    gate = threading.Event()
    zino.model.script(Say(["Half a thou", gate, "ght."]), bash("sleep 600"), Refuse(400, {}))
    screen = chat()
    try:
        screen.ready().type("One.\r")
        screen.sees("Half a thou").type("\x03")
        screen.sees("Stopped.").ready().type("Two.\r")
        screen.sees("sleep 600").type("\x03")
        assert re.search(r"■ bash .* · stopped", screen.sees("· stopped").ready().shown)
    finally:
        gate.set()
    eventually(lambda: not zino.op("turn.list")["turns"])
    assert "400" in screen.say("Three.", "400")
    screen.type("never sent")
    screen.sees("never sent").type("\x03")
    assert "OK." in screen.say("Four.")
    assert "never sent" not in last_message(zino)
    assert screen.leave() == 0


def test_ctrl_c_at_a_question_or_in_a_host_command_leaves_the_chat_usable(zino, chat):
    command = call("host_run", command="echo $((6 * 7))? >/dev/tty; sleep 600")
    zino.model.script(command)
    screen = chat("chat", "Go.", rows=50)
    screen.sees("[N] no:").type("\x03")
    screen.sees("Stopped.").ready()
    zino.model.script(command)
    screen.type("Again.\r")
    screen.waits_for(lambda: screen.shown.count("[N] no:") == 2).type("y\n")
    screen.sees("42?").type("\x03")
    screen.waits_for(lambda: screen.shown.count("Stopped.") == 2)
    assert "OK." in screen.say("Still there?")


def test_a_terminated_chat_gives_the_cursor_back(zino, chat):
    zino.model.script(bash("sleep 600"))
    screen = chat("chat", "Go.").sees("sleep 600")
    assert screen.terminal.cursor.hidden
    screen.process.terminate()
    assert (screen.status(), screen.terminal.cursor.hidden) == (143, False)


def test_slash_commands_and_their_completion(zino, chat, tmp_path, channel):
    skill = tmp_path / "XDG_CONFIG_HOME/zino/skills/brew-tea/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("---\nname: brew-tea\ndescription: Makes a pot.\n---\nWarm the pot first.")
    screen = chat("-c", channel, rows=40)
    assert "/brew-tea" in screen.say("/help", "Skills:")
    assert "did you mean '/model'?" in screen.say("/modle", "space first")
    assert "scripted (in use)" in screen.say("/model", "in use")
    screen.say("/model nope", "there is no model")
    screen.say("/agent nope", "there is no agent")
    screen.say("/compact", "too little")
    assert not zino.model.requests
    zino.model.script("A long tale. " * 40, "The gist.")
    screen.say("Tell a tale.")
    screen.say("/compact", "Summarised 1 turn")
    assert "summaries" in screen.say("/context", " tokens")
    screen.say("And then?")
    past = str(zino.model.messages)
    assert "The gist." in past
    assert "A long tale. " * 40 not in past
    usage = screen.say("/usage", "30 days")
    assert re.search(r"this chat +22 in · 14 out · cost unknown", usage)
    assert "Calls to scripted had no known price" in usage
    screen.say("/new", "New channel chat-")
    screen.say("/etc/hosts is what?")
    assert "The gist." not in str(zino.model.messages)
    screen.type("/bre")
    screen.sees("Makes a pot.").type("\t")
    screen.sees(f"{MARK} /brew-tea").type(" now\r")
    screen.waits_for(lambda: "Warm the pot first." in str(zino.model.requests[-1]))
    screen.ready().type("/quit\r")
    assert screen.status() == 0


def test_many_lines_are_one_message_and_history_is_private(zino, chat, tmp_path):
    screen = chat()
    for keys in ("\x1b[200~one\r\ntwo\x1b[201~", "one\x1b\rtwo", "one\rtwo", " secret\rone\rtwo"):
        screen.say(keys)
        assert last_message(zino).endswith("\none\ntwo")
    assert len(zino.model.requests) == 4
    assert screen.leave() == 0
    file = tmp_path / "XDG_STATE_HOME/zino/chat-history.jsonl"
    assert (file.stat().st_mode & 0o777, "secret" in file.read_text()) == (0o600, False)
    again = chat("--continue").sees("secret one two").ready()
    again.type("\x1b[A")
    again.sees(f"{MARK} one ").type("\r")
    again.sees(" out · ")
    assert "secret" in str(zino.model.messages)


def test_a_channel_is_taken_up_with_the_error_of_its_last_message(zino, chat, channel):
    zino.ask("Water the ferns.", channel_id=channel, agent="nobody")
    chat("-c", channel).sees("Water the ferns.").sees("'nobody'")


def test_hostile_text_stays_text_in_a_narrow_terminal_without_colour(zino, chat):
    escapes = "\x1b]0;title\x07\x1b[31m\x9b2J"
    zino.model.script(
        Say([Think(f"Hmm {escapes}"), bash(r"printf '\033]52;c;eA==\007[bold]x[/]' >f")]),
        call("read", path="f"),  # A program's own output loses such codes.
        f"{escapes} [red]r[/red] <b>t</b> &#x202e; [bank](http://a.example) <http://b/%1B[5m>\n\n"
        f"```{escapes}\n{escapes}\n```\n\n| one | two | three |\n|-|-|-|\n| 1 | 2 | 3 |",
    )
    screen = chat("--verbose", columns=30, NO_COLOR="1")
    shown = re.sub(r"[\s│┆]", "", screen.say("Go."))
    assert r"│\x1b]52" in screen.shown.replace(" ", "")
    for text in (r"Hmm\x1b]0;title\x07", r"\x1b]52;c;eA==\x07[bold]x[/]", "[red]r[/red]<b>t</b>"):
        assert text in shown
    assert "bank(http://a.example)" in shown
    assert "one:1two:2three:3" in shown
    assert not re.search("\x1b]|[\x07\x9b\u202e]|\x1b\\[(?!0m)[\\d;]+m", screen.text)


def test_a_long_answer_stays_in_the_scrollback_once(zino, chat):
    lines = [f"line {number}" for number in range(300)]
    text = "\n".join([*lines[:150], "```", *lines[150:], "```"])
    zino.model.script(text)
    screen = chat(rows=10)
    screen.ready().type("Go.\r")
    screen.sees(" out · ").ready()
    assert [line.strip() for line in screen.lines if "line " in line] == lines


def test_here_keeps_one_executor_and_can_undo(zino, chat, tmp_path):
    def children():
        command = ["ps", "-o", "pid=", "--ppid", str(screen.process.pid)]
        return subprocess.check_output(command).split()

    zino.model.script(bash("echo 1 >a"), "Made.", bash("echo 2 >>a"), "Added.")
    screen = chat("--here")
    screen.say("Make it.")
    before = children()
    screen.say("Add to it.")
    assert (len(before), children()) == (1, before)
    assert (tmp_path / "folder/a").read_text() == "1\n2\n"
    screen.say("/undo", "reverted a")
    assert (tmp_path / "folder/a").read_text() == "1\n"
    assert screen.leave() == 0


def test_what_undo_cannot_restore_is_told_once_before_the_call(zino, chat, channel):
    zino.run_tool(bash("truncate -s 300M huge"), channel_id=channel)
    zino.model.script(bash("true"), bash("true"), "Done.")
    shown = chat("-c", channel).say("Go.")
    assert shown.count("without undo for huge") == 2  # The model's copy is in the first output.
    assert shown.index("without undo") < shown.index("✓ bash")


def test_ask_takes_the_chats_options(zino):
    assert zino.cli("--system", "Be a pirate.", "--no-tools", "Hi").stdout == "OK.\n"
    assert "Be a pirate." in text_of(zino.model.messages[0])
    assert not re.search("bash|host_", str(zino.model.requests[-1]))
    zino.model.script(Say([Think("Let me see."), bash("echo $((6 * 7))")]), "Done.")
    done = zino.cli("--verbose", "ask", "Hi")
    assert done.stdout == "Done.\n"
    assert re.search(r'Let me see.\n.*\n  {"command".*\n\[bash\] done in .*\n  42', done.stderr)
    zino.model.script(bash("true"), "Done.")
    done = zino.cli("-q", "Hi")
    assert (done.stdout, done.stderr) == ("Done.\n", "")
    zino.model.script(bash("true"))
    assert zino.cli("--max-iterations", "1", "Hi").returncode == 3
    assert "needs a terminal" in zino.cli("chat").stderr


def test_a_single_message_loads_nothing_of_the_chat(zino):
    command = [sys.executable, "-X", "importtime", *zino.cli_command("-n", "Hi")[1:]]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "zino_cli.turn" in loaded
    assert not re.search(r"\b(rich|prompt_toolkit|markdown_it|zino_cli\.chat)\b", loaded)


def test_compacting_fails_clearly_and_loses_nothing(zino, channel):
    assert zino.op("channel.compact", channel_id=channel)["code"] == "not_found"
    zino.model.script("A long tale. " * 40, Refuse(400, {}))
    zino.ask("Tell a tale.", channel_id=channel)
    assert "nothing was compacted" in zino.op("channel.compact", channel_id=channel)["message"]
    zino.ask("More.", channel_id=channel, history="window")
    assert "A long tale. " * 39 in str(zino.model.messages)
    assert "`window`" in zino.op("channel.compact", channel_id=channel)["message"]
