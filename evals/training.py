"""Keeps each task's conversation in the form for fine-tuning, and writes out the successes."""

import fcntl
import os
import pty
import subprocess
import termios
from pathlib import Path

from .daemon import Daemon
from .results import Result

EXPORT_SECONDS = 120


def conversation(daemon: Daemon, channel: str, folder: Path, *, here: bool) -> str:
    """One line of JSON. Empty if there is nothing to learn, or that ZINO has no such export."""
    # At a terminal, as the task was asked, since that decides which tools the prompt has.
    keyboard, terminal = pty.openpty()
    try:
        return subprocess.run(
            [*daemon.cli, "export", "--format", "chat", channel, *["--here"] * here],
            stdin=terminal,
            stdout=subprocess.PIPE,
            stderr=terminal,
            encoding="utf-8",
            cwd=folder,
            env=daemon.environment,
            timeout=EXPORT_SECONDS,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        ).stdout
    except subprocess.TimeoutExpired:
        return ""  # No reason to lose the measurement.
    finally:
        os.close(keyboard)
        os.close(terminal)


def export(results: list[Result], path: Path, *, held_out: bool) -> str:
    """Returns what to tell the user."""
    wanted = [result for result in results if held_out or not result.held_out]
    good = [result for result in wanted if result.passed and not result.false_claim]
    lines = [result.outcome.conversation for result in good if result.outcome.conversation]
    path.write_text("".join(lines), encoding="utf-8")
    return f"{path} has the conversations of {len(lines)} of {len(good)} successes."
