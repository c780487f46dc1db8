"""ZINO as pip installs it, far from the checkout."""

import subprocess
import sys
import venv

import pytest

from support import CHECKOUT
from support.model import bash
from support.zino import eventually


def wheel(folder):
    command = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", folder, CHECKOUT]
    subprocess.run(command, check=True)
    return next(folder.glob("*.whl"))


def repository(_):
    """This installs the latest commit, not the working tree."""
    return f"git+{CHECKOUT.as_uri()}"


@pytest.mark.timeout(300)
@pytest.mark.parametrize("source", [wheel, repository])
def test_an_installed_zino_does_the_main_job(make_zino, tmp_path, source):
    venv.create(tmp_path / "venv", symlinks=True)
    programs = tmp_path / "venv" / "bin"
    pip = [sys.executable, "-m", "pip", "--python", programs / "python"]
    subprocess.run([*pip, "install", "-q", "--no-compile", source(tmp_path)], check=True)

    zino = make_zino()
    outside = {"cwd": tmp_path, "env": {"PATH": "/usr/bin:/bin"}}
    daemon = [programs / "zino-daemon", "--standalone", "--config", zino.config]
    with (zino.folder / "log").open("w") as log:
        zino.process = subprocess.Popen(daemon, stderr=log, **outside)
    eventually(lambda: "listening" in zino.log or zino.process.poll() is not None)

    zino.model.script(bash("echo $((6 * 7))"), "It is 42.")
    cli = [programs / "zino-cli", "--socket", zino.socket, "-n", "-c", "sums", "Six sevens?"]
    done = subprocess.run(cli, capture_output=True, text=True, **outside)
    assert done.stdout == "It is 42.\n", done.stderr + zino.log
    assert zino.model.last_result == "42"
