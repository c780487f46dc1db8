"""Installs Ollama from conda-forge, as Debian doesn't carry it."""

import shutil
from pathlib import Path

from .report import Report
from .tether import run_step
from .venvs import make_venv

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
    log, script = scratch / "log", Path(__file__).with_name("conda_script.py")
    python = make_venv(scratch / "venv", RATTLER, log)
    argv = (python, "-I", script, OLLAMA, prefix, scratch / "cache")
    run_step("Installing Ollama", argv, log, STEP_SECONDS)
    stamp.write_text(OLLAMA)
    shutil.rmtree(scratch)
