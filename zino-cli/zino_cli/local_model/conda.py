"""Installs Ollama from conda-forge, as Debian doesn't carry it."""

import shutil
import subprocess
import sys
from pathlib import Path

from .errors import LocalModelError
from .report import Report
from .tether import last_lines, tethered

# Held to one release, because the import relies on its converter and on the layout of its store.
OLLAMA = "ollama 0.24.* cpu*"
RATTLER = "py-rattler>=0.30,<0.31"
# Roughly, with the installer and the channel's index.
DOWNLOAD_BYTES = 100_000_000
DISK_BYTES = 800_000_000
STEP_SECONDS = 1800


def install_ollama(prefix: Path, report: Report) -> None:
    """Make `prefix/bin/ollama`, unless an earlier run did."""
    stamp = prefix / "installed"
    if stamp.exists() and stamp.read_text() == OLLAMA:
        return
    report.say("Installing Ollama from conda-forge.")
    scratch = prefix.with_name("installer")
    for leftover in (prefix, scratch):
        shutil.rmtree(leftover, ignore_errors=True)
    scratch.mkdir()
    log, python = scratch / "log", scratch / "venv/bin/python"
    script = Path(__file__).with_name("conda_script.py")

    _run(
        "Making a venv (Debian needs python3-venv)",
        log,
        sys.executable,
        "-m",
        "venv",
        scratch / "venv",
    )
    _run(
        "Installing py-rattler",
        log,
        python,
        "-m",
        "pip",
        "install",
        "--only-binary=:all:",
        "--no-cache-dir",
        RATTLER,
    )
    _run("Installing Ollama", log, python, "-I", script, OLLAMA, prefix, scratch / "cache")
    stamp.write_text(OLLAMA)
    shutil.rmtree(scratch)


def _run(step: str, log: Path, *argv: str | Path) -> None:
    with tethered(argv, log) as child:
        try:
            status = child.wait(STEP_SECONDS)
        except subprocess.TimeoutExpired:
            raise LocalModelError(f"{step} took too long. Check the network.") from None
    if status != 0:
        raise LocalModelError(f"{step} failed:\n{last_lines(log)}")
