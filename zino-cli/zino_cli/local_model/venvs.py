"""Private venvs, for the Python libraries that only the setup needs and Debian doesn't carry."""

import sys
from pathlib import Path

from .tether import run_step

STEP_SECONDS = 1800


def make_venv(folder: Path, requirement: str, log: Path) -> Path:
    """Install a library from wheels alone, so that no compiler is needed. Gives the Python."""
    python = folder / "bin/python"
    create = (sys.executable, "-m", "venv", folder)
    run_step("Making a venv (Debian needs python3-venv)", create, log, STEP_SECONDS)
    pip = (python, "-m", "pip", "install", "--only-binary=:all:", "--no-cache-dir", requirement)
    run_step(f"Installing {requirement}", pip, log, STEP_SECONDS)
    return python
