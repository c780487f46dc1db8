"""A user's folder, and turns of `zino-cli --here` in it."""

import json
import subprocess

import pytest

from .model import text_of
from .zino import eventually


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in ("XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    path = tmp_path / "home/project"
    path.mkdir(parents=True)
    monkeypatch.chdir(path)
    return path


def sh(script):
    return subprocess.run(["sh", "-ec", script], check=True, capture_output=True, text=True).stdout


def repository():
    sh("git config --global user.name Ann; git config --global user.email ann@example.org")
    sh("git init -q; echo one >a.txt; git add .; git commit -qm first")


def told(zino):
    return json.dumps(zino.model.messages)


def work(zino, *blocks, flags=()):
    """Have the model make these calls, and return what it is told of each."""
    zino.model.reset()
    zino.model.script(*blocks, "Done.")
    done = zino.cli("--here", *flags, "Go.")
    assert (done.returncode, done.stdout) == (0, "Done.\n"), done.stderr
    assert "Traceback" not in done.stderr
    lasts = (text_of(request["messages"][-1]) for request in zino.model.requests[1:])
    return [text.rpartition("<tool_response>")[2] for text in lasts]


def start(zino, *blocks):
    zino.model.script(*blocks, "Done.")
    command = zino.cli_command("--here", "-n", "--wait", "Go.")
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def answer(zino, allow=True):
    (approval,) = eventually(lambda: zino.op("approval.list")["approvals"])
    zino.op("approval.answer", approval_id=approval["approval_id"], allow=allow)
    return approval
