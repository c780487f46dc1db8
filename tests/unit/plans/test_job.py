"""A command's prompts and the keyboard, at a real pseudo-terminal."""

import os
import sys

import pytest

from support.screen import Screen

RUN = """
import os, sys
from dataclasses import asdict
from zino_cli.plans import runner
from zino_plans.plan import Step
from zino_plans.record import Entry, Record
record = Record("1", "Run.", [Entry(Step("run", command=sys.argv[1]))], uid=os.geteuid())
order = {"do": "apply", "folder": os.path.abspath("plans/1"), "plan": asdict(record)}
report = runner.run(order, sudo=False, headings=False).require()
open("output", "w").write("".join(report.output))
"""
# As ssh does, it gives a new terminal the modes of its input, and then only carries bytes.
SSH = f"""#!{sys.executable}
import os, pty, sys, termios
modes = termios.tcgetattr(0) if os.isatty(0) else None
def remote(*words):
    if modes:
        termios.tcsetattr(0, termios.TCSANOW, modes)
    run(*words)
run, os.execlp = os.execlp, remote
pty.spawn(["bash", "-c", sys.argv[-1]])
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ssh").write_text(SSH)
    (tmp_path / "ssh").chmod(0o755)
    path, screens = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}, []

    def run(*words):
        # What follows it shows whether the terminal echoes again.
        script = ["bash", "-c", '"$@"; stty -a', "-", sys.executable, "-c", RUN, *words]
        screens.append(Screen(script, env=path))
        return screens[-1]

    yield run
    for screen in screens:
        screen.close()


def output(screen):
    assert screen.status() == 0 and " echo " in screen.text
    with open("output") as file:
        return file.read()


@pytest.mark.parametrize("ssh", ["ssh -tt nas", "true && ssh -p 22 nas -qt"])
@pytest.mark.parametrize("read", ["read -s", "read"])
def test_a_remote_prompt_is_seen_and_its_answer_is_not(run, ssh, read):
    remote = f'for n in 1 2; do {read} -p "password $n: " a; echo "got ${{#a}}"; done'
    screen = run(f"{ssh} '{remote}'")
    screen.until("password 1: ").type("plum\r")
    screen.until("password 2: ").type("plumtree\r")
    said = output(screen)
    assert "got 4" in said and "got 8" in said
    assert "plum" not in said + screen.text


def test_any_commands_prompt_is_shown_harmlessly_and_not_echoed(run):
    screen = run(r"printf 'Why\n\e[2KPassword: '; read a </dev/tty; echo ${#a}")
    screen.until("Why").until("Password: ").type("plum\n")
    assert output(screen).endswith("4\n")
    assert "plum" not in screen.text and "\x1b[2K" not in screen.text


@pytest.mark.parametrize("command", ["cat; echo ssh", "ssh() { cat; }; ssh nas ls -lt; echo ssh"])
def test_other_commands_have_no_input(run, command):
    assert output(run(command)) == "ssh\n"


@pytest.mark.parametrize("read", ["read -s -p 'Password: ' a", "read -rp 'Password: ' a"])
def test_a_password_that_is_read_from_the_input_is_not_seen(run, read):
    screen = run(f"{read}; echo ${{#a}}")
    screen.until("Password: ").type("plum\n")
    assert output(screen).endswith("4\n") and "plum" not in screen.text


def test_output_is_shown_as_it_comes(run):
    screen = run("echo first; read </dev/tty; echo second")
    screen.until("first").type("\n")
    assert output(screen) == "first\nsecond\n"
