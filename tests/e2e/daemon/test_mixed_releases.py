"""The first release and this one refuse each other, and say why."""

import contextlib
import os
import signal
import subprocess
import sys

import pytest

from support import CHECKOUT, FIRST_RELEASE
from support.hosts import install, make_certificates
from support.model import Model
from support.zino import Zino, alive, eventually

OLD, NEW = FIRST_RELEASE / "bin/python", sys.executable


@contextlib.contextmanager
def daemon(python, **settings):
    zino = Zino(Model(), services=["rtr"], **settings)
    zino.command = [python, "-m", "zino_daemon"]
    try:
        yield zino
    finally:
        zino.model.close()
        zino.remove()


@contextlib.contextmanager
def remote_rtr(python, folder):
    """Its address and its log."""
    log = folder / "log"
    command = [python, "-m", "zino_rtr", "--listen=127.0.0.1:0"]
    command += ["--config-dir", folder, "--state-dir", folder / "state"]
    with log.open("w") as file, subprocess.Popen(command, stderr=file) as process:
        try:
            yield f"127.0.0.1:{int(eventually(log.read_text).split()[-1])}", log
        finally:
            process.terminate()


@pytest.mark.parametrize(("here", "there"), [(NEW, OLD), (OLD, NEW)], ids=["newer", "older"])
def test_a_daemon_and_a_remote_service_of_different_releases(here, there, tmp_path):
    issued = make_certificates(tmp_path / "issued", "issue rtr")
    install(issued / "rtr", tmp_path, "rtr")
    with (
        remote_rtr(there, tmp_path) as (address, log),
        daemon(here, remote={"rtr": address}) as zino,
    ):
        install(issued / "daemon", zino.folder, "daemon")
        error = zino.start().ask("Hello.")
        assert error["code"] == "config" and not zino.model.requests
        for words in ("zino-rtr", address, "another release", "install the same release"):
            assert words in error["message"]
        if there == NEW:
            eventually(lambda: "the daemon is of another release" in log.read_text())


def test_a_service_that_is_upgraded_under_a_running_daemon_says_so(tmp_path):
    with daemon(OLD, env={"PYTHONPATH": str(tmp_path)}) as zino:
        assert zino.start().ask("Hello.")["full_text"] == "OK."
        for package in ("common/zino_common", "zino-rtr/zino_rtr"):
            (tmp_path / package.partition("/")[2]).symlink_to(CHECKOUT / package)
        [pid] = [each["pid"] for each in zino.op("status")["services"] if each["name"] == "rtr"]
        os.kill(pid, signal.SIGKILL)
        eventually(lambda: not alive(pid))
        error = zino.ask("Hello again.")
        assert "another release" in error["message"] and "restart the daemon" in error["message"]
        assert len(zino.model.requests) == 1
