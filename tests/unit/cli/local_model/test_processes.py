import os
import select
import subprocess
import sys

import pytest

from zino_cli.local_model import LocalModel, LocalModelError, serving
from zino_cli.local_model.processes import in_background

PARENT = """
import pathlib, sys, time
from zino_cli.local_model.processes import in_background
log = pathlib.Path(sys.argv[1])
with in_background(["sh", "-c", "echo up; exec sleep 30"], log) as child:
    while not log.read_text():
        time.sleep(0.01)
    print(child.pid, flush=True)
    time.sleep(30)
"""


def test_the_child_ends_with_the_block(tmp_path):
    with in_background(["sleep", "30"], tmp_path / "log") as child:
        assert child.poll() is None
    assert child.poll() is not None


def test_the_child_ends_when_its_parent_is_killed(tmp_path):
    command = [sys.executable, "-c", PARENT, tmp_path / "log"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as parent:
        child = os.pidfd_open(int(parent.stdout.readline()))
        parent.kill()
    ended, _, _ = select.select([child], [], [], 10)
    os.close(child)
    assert ended


def test_a_server_that_cannot_start_is_reported_with_its_log(tmp_path):
    with (
        pytest.raises(LocalModelError, match=r"didn't start:\n.*bin/ollama"),
        serving(tmp_path, LocalModel("absent", 8192)),
    ):
        pass
