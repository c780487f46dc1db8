"""The local model as a system service: zino-model.service, under an account of its own."""

import os
import pwd
import socket
import subprocess
import sys
import time
from pathlib import Path

from zino_common.errors import ZinoError

from .. import system
from ..local_model import LocalModel, installed

UNIT = "zino-model.service"
ACCOUNT = "zino-model"
FOLDER = Path("/var/lib/zino-model")
PORT = 11435

_START_SECONDS = 60
_INHERITED = ("HF_", "PIP_", "SSL_CERT_", "LANG", "TERM")


def install() -> LocalModel:
    """Download the model, and start its unit."""
    account = pwd.getpwnam(ACCOUNT)
    environment = {
        name: value
        for name, value in os.environ.items()
        if name.startswith(_INHERITED) or name.lower().endswith("_proxy")
    }
    # Nothing that is downloaded ever runs as root, or gets hold of root's terminal.
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "zino_cli.local_model", "install", FOLDER],
        env=environment | {"PATH": "/usr/bin:/bin", "HOME": str(FOLDER)},
        user=account.pw_uid,
        group=account.pw_gid,
        extra_groups=[],
        cwd="/",
        stdin=subprocess.DEVNULL,
        stdout=sys.stderr,
        start_new_session=True,
    ) as installer:
        try:
            installer.wait()
        finally:
            installer.terminate()
    model = None if installer.returncode else installed(FOLDER)
    if model is None:
        raise ZinoError("system", "the local model was not set up; setup resumes when run again")
    system.run("systemctl", "enable", "--now", UNIT)
    _wait_until_listening()
    return model


def stop() -> None:
    """It holds gigabytes of memory, so it doesn't stay on once another model has its place."""
    system.run("systemctl", "disable", "--now", UNIT)


def _wait_until_listening() -> None:
    deadline = time.monotonic() + _START_SECONDS
    while time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", PORT)) == 0:
                return
        time.sleep(0.2)
    raise ZinoError("system", f"{UNIT} did not start; see journalctl -u {UNIT}")
