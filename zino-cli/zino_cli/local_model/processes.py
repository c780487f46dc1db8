"""Child processes that never outlive their parent."""

import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from .report import LocalModelError

STOP_SECONDS = 10


def ending_with_parent(argv: Sequence[str | Path]) -> list[str]:
    """The same command, but sent SIGTERM when the thread that starts it ends, even by SIGKILL."""
    return ["setpriv", "--pdeathsig", "TERM", "--", *map(str, argv)]


@contextmanager
def in_background(
    argv: Sequence[str | Path], log: Path, environment: Mapping[str, str] | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    """Run a command in the background for the length of the block, with its output in `log`."""
    with log.open("wb") as output:
        # In its own session it misses the terminal's Ctrl-C, so the parent picks the order of exit.
        child = subprocess.Popen(
            ending_with_parent(argv),
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        yield child
    finally:
        child.terminate()
        with suppress(subprocess.TimeoutExpired):
            child.wait(STOP_SECONDS)
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)  # Also ends what a crashed child left behind.
        child.wait()


def run_step(step: str, argv: Sequence[str | Path], log: Path, seconds: float) -> None:
    """Run a command to its end. If it fails, the error names the step and quotes the log."""
    with in_background(argv, log) as child:
        try:
            status = child.wait(seconds)
        except subprocess.TimeoutExpired:
            raise LocalModelError(f"{step} took too long. Run this again to resume.") from None
    if status == -signal.SIGKILL:
        raise LocalModelError(f"{step} was killed; is memory short?")
    if status != 0:
        raise LocalModelError(f"{step} failed:\n{last_lines(log)}")


def last_lines(log: Path) -> str:
    """The end of a child's log, indented to go under an error message."""
    lines = log.read_text(errors="replace").splitlines()[-10:]
    return "\n".join(f"  {line}" for line in lines)
