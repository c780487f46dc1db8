"""Installs and runs what Debian doesn't carry: Ollama from conda-forge, and a weight converter."""

import shutil
import sys
from pathlib import Path

from .ollama import Layout
from .processes import run_step
from .report import Report

# Held to one release, because the import relies on its converter and on the layout of its store.
OLLAMA = "ollama 0.24.* cpu*"
RATTLER = "py-rattler>=0.30,<0.31"
# llama.cpp's own library, which brings numpy. py-rattler can't install conda-forge's build of it,
# whose entry points are malformed.
GGUF = "gguf>=0.17,<0.20"
# Roughly, to download and on disk. Ollama's include the installer and the channel's index.
OLLAMA_BYTES = 100_000_000, 800_000_000
CONVERTER_BYTES = 30_000_000, 200_000_000
STEP_SECONDS = 1800
CONVERT_SECONDS = 3 * 3600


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


def install_converter(layout: Layout, report: Report) -> None:
    report.say("Installing the gguf library, for the conversion only.")
    layout.conversion.mkdir()
    make_venv(layout.converter, GGUF, layout.conversion / "log")


def convert(layout: Layout, script: str, weights: Path, report: Report) -> Path:
    """Run one of this package's scripts on a folder of weights. Gives the file that it made."""
    report.say("Converting the weights to 4 bits, which takes a few minutes.")
    output = layout.conversion / "model.gguf"
    python = layout.converter / "bin/python"
    argv = (python, "-I", Path(__file__).with_name(script), weights, output)
    run_step("Converting the weights", argv, layout.conversion / "log", CONVERT_SECONDS)
    return output


def make_venv(folder: Path, requirement: str, log: Path) -> Path:
    """Install a library from wheels alone, so that no compiler is needed. Gives the Python."""
    python = folder / "bin/python"
    create = (sys.executable, "-m", "venv", folder)
    run_step("Making a venv (Debian needs python3-venv)", create, log, STEP_SECONDS)
    pip = (python, "-m", "pip", "install", "--only-binary=:all:", "--no-cache-dir", requirement)
    run_step(f"Installing {requirement}", pip, log, STEP_SECONDS)
    return python
