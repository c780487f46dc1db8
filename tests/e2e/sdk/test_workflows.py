"""Workflows against a real ZINO: from zino-cli, from Python, and the examples in the manual."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from support import CHECKOUT
from support.model import Model, Refuse, Say, bash, text_of
from support.zino import PATIENCE, Zino, eventually

PAGE = (CHECKOUT / "docs/workflows.md").read_text()
CHAIN = """description: Three in a row.
steps:
  one: {message: "first {{input}}", next: two}
  two: {message: "second {{one}}", next: three}
  three: {message: "third {{two}}"}
"""


def examples(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def _installed():
    files = {"workflows/chain.yaml": CHAIN, "workflows/broken.yaml": "steps: {a: {}}"}
    policy = {"rules": [{"action": "ask", "tool": ["bash"]}]}
    zino = Zino(Model(), files=files, services=["rtr", "agr", "sys", "exc"], policy=policy)
    with zino.running():
        yield zino


@pytest.fixture
def zino(_installed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("ZINO_SOCKET", str(_installed.socket))
    _installed.model.reset()
    return _installed


def asked(zino):
    return [text_of(request["messages"][-1]) for request in zino.model.requests]


def unfinished(zino):
    return [
        run["run_id"] for run in json.loads(zino.cli("workflow", "runs", "--json").stdout)["runs"]
    ]


def held_at_the_second_step(zino, command):
    release = threading.Event()
    zino.model.script("1", Say([release, "2"]))
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    eventually(lambda: len(zino.model.requests) == 2)
    return process, release


def test_the_manuals_workflow_branches_joins_and_fills_its_output(zino):
    (text,), (commands,) = examples("yaml"), examples("sh")
    Path("triage.yaml").write_text(text)
    both = threading.Barrier(2, timeout=PATIENCE)

    def beside_the_other(body):
        both.wait()
        return "Disk full." if "cause" in text_of(body["messages"][-1]) else "Free space."

    sorted_as = '{"kind": "bug", "title": "Backup"}'
    zino.model.script(sorted_as, beside_the_other, beside_the_other, "Sorry.")
    shown, ran = (zino.cli(*shlex.split(line)[1:]) for line in commands.splitlines())
    assert "-> workaround if bug" in shown.stdout
    assert (ran.returncode, ran.stdout) == (0, "Backup: Sorry.\n"), ran.stderr
    assert asked(zino)[3].endswith("notes.\nDisk full.\nFree space.")
    assert len(asked(zino)) == 4
    assert unfinished(zino) == []


@pytest.mark.parametrize("code", examples("python"), ids=lambda code: code.split('name="')[1][:6])
def test_the_manuals_programs_print_what_their_comments_say(zino, code):
    zino.model.default = "We are on it."
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    promised = re.findall(r"print\(.*\)  # (.*)", code) + ["We are on it."] * ("Agent()" in code)
    assert promised
    assert done.stdout.splitlines()[: len(promised)] == promised


def test_installed_workflows_are_listed_and_a_broken_one_spoils_no_other(zino):
    listing = zino.cli("workflow", "list").stdout
    assert re.search(r"broken .*broken.yaml:1: steps.a.message: is required", listing)
    assert re.search(r"chain +Three in a row.\nhealth +Checks", listing)
    assert "did you mean 'chain'" in zino.cli("workflow", "run", "chian").stderr
    assert zino.op("workflow.show", name="../zino")["code"] == "not_found"
    assert "no unfinished run" in zino.cli("workflow", "forget", "..").stderr


def test_a_killed_run_resumes_and_repeats_not_even_the_turn_that_was_running(zino):
    process, release = held_at_the_second_step(
        zino, zino.cli_command("workflow", "run", "chain", "0")
    )
    process.kill()
    process.communicate()
    release.set()
    (run,) = unfinished(zino)
    done = json.loads(zino.cli("workflow", "resume", run, "--json").stdout)
    assert done["answers"] == {"one": "1", "two": "2", "three": "OK."}
    assert asked(zino) == ["first 0", "second 1", "third 2"]


def test_ctrl_c_cancels_the_running_turn_and_a_resumed_run_tries_it_anew(zino):
    process, release = held_at_the_second_step(
        zino, zino.cli_command("workflow", "run", "chain", "0")
    )
    process.send_signal(signal.SIGINT)
    advice = process.communicate()[1].rpartition("to go on: zino-cli ")[2]
    assert process.returncode == 130
    eventually(lambda: zino.op("turn.list")["turns"] == [])  # It is cleared up after the cancel.
    release.set()
    assert zino.cli(*advice.split()).stdout == "OK.\n"
    assert asked(zino) == ["first 0", "second 1", "second 1", "third OK."]


def test_a_failed_run_resumes_as_its_file_was(zino):
    Path("mine.yaml").write_text(CHAIN)
    zino.model.script("1", Refuse(400, {"error": {"message": "not today"}}))
    failed = zino.cli("workflow", "run", "mine.yaml", stdin=b"piped")
    assert failed.returncode == 1
    assert re.search("'two' failed: .*not today", failed.stderr)
    Path("mine.yaml").unlink()
    assert zino.cli("workflow", "resume", *unfinished(zino)).returncode == 0
    assert asked(zino) == ["first piped", "second 1", "second 1", "third OK."]


def test_a_step_that_times_out_has_its_turn_cancelled(zino):
    Path("slow.yaml").write_text("steps: {slow: {message: Hi., timeout: 0.2, retries: 1}}")
    zino.model.default = Say([release := threading.Event()])
    failed = zino.cli("workflow", "run", "slow.yaml")
    assert "'slow' failed 2 times: timed out after 0.2 s" in failed.stderr
    eventually(lambda: zino.op("turn.list")["turns"] == [])
    release.set()
    assert zino.cli("workflow", "forget", *unfinished(zino)).returncode == 0
    assert unfinished(zino) == []


def test_an_account_without_a_home_can_still_run_one(zino, monkeypatch):
    Path("file").touch()
    monkeypatch.setenv("XDG_STATE_HOME", os.path.abspath("file"))
    done = zino.cli("workflow", "run", "chain")
    assert (done.returncode, done.stdout) == (0, "OK.\n")
    assert "can't be resumed" in done.stderr


def test_a_killed_python_graph_resumes_from_its_checkpoint(zino):
    program = """
from zino_sdk import Agent, Graph, Node
graph = Graph().add_node("note", lambda state: print("ran", file=open("notes", "a"), flush=True))
graph.add_node("one", Agent()).add_node(Node("two", Agent(), reads="output"))
graph.add_edge("note", "one").add_edge("one", "two").set_entry("note")
print(graph.run({"input": "0"}, checkpoint="checkpoint").state["output"])
"""
    process, release = held_at_the_second_step(zino, command := [sys.executable, "-c", program])
    process.kill()
    process.communicate()
    release.set()
    assert subprocess.check_output(command) == b"2\n"
    assert (asked(zino), Path("notes").read_text()) == (["0", "1"], "ran\n")


def test_a_step_waits_for_an_approval(zino):
    zino.model.script(bash("echo $((6 * 7))"))
    command = zino.cli_command("workflow", "run", "chain", "-n", "--wait")
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        (approval,) = eventually(lambda: zino.op("approval.list")["approvals"])
        next(line for line in process.stderr if approval["approval_id"] in line)
        zino.op("approval.answer", approval_id=approval["approval_id"], allow=True)
        assert "one: [bash]" in process.stderr.read()
    assert process.returncode == 0
    assert "42" in asked(zino)[1].rpartition("<tool_response>")[2]


@pytest.mark.parametrize("victim", ["agr", "daemon"])
def test_a_jobs_workflow_outlives_a_killed_service(zino, victim):
    def runs():
        return zino.op("job.runs", name=victim)["runs"]

    zino.model.script("1", Say([release := threading.Event()]), "2", "3")
    # A turn dies with zino-agr, and takes a retry. The daemon takes its own turns up again.
    retries = f"retries: {int(victim == 'agr')}, next: three"
    zino.write("workflows/patient.yaml", CHAIN.replace("next: three", retries))
    zino.op("job.add", name=victim, definition={"message": "0", "workflow": "patient"})
    zino.op("job.run", name=victim, wait=False)
    eventually(lambda: len(zino.model.requests) == 2)
    if victim == "agr":
        os.kill(zino.pid("agr"), signal.SIGKILL)
    else:
        zino.process.kill()
        zino.process.wait()
        zino.start()
    (run,) = eventually(lambda: [run for run in runs() if run["outcome"] != "running"])
    release.set()
    assert (run["outcome"], run["text"]) == ("ok", "3")
    assert asked(zino) == ["first 0", "second 1", "second 1", "third 2"]


def test_a_late_steps_broken_schema_is_found_before_any_step_runs(zino):
    text = "steps:\n  one: {message: a, next: two}\n  two: {message: b, schema: {type: objekt}}\n"
    Path("late.yaml").write_text(text)
    zino.write("workflows/late.yaml", text)
    for action, named in (("run", "late.yaml"), ("run", "late"), ("show", "late.yaml")):
        done = zino.cli("workflow", action, named)
        assert done.returncode == 2
        assert "late.yaml: steps.two: schema: $.type" in done.stderr
    (zino.folder / "workflows/late.yaml").unlink()
    assert (asked(zino), unfinished(zino)) == ([], [])
