"""A program that joins a job's process group, and ends with status 130 if Ctrl-C is pressed.

The key signals that group alone, and bash drops the signal unless its current child dies of it.
Start it with every signal blocked, so that none is missed, and with its parent's id as argument.
"""

import os
import signal
import sys

INTERRUPTED = 128 + signal.SIGINT
END = signal.SIGRTMIN
"""A real-time signal is queued. A SIGTERM would merge with one that the job has just sent."""
_SI_KERNEL = 0x80


def listen(parent: int) -> int:
    """Until the parent ends or sends `END`. Signals from the job, as `timeout` sends, pass."""
    while os.getppid() == parent:
        if got := signal.sigtimedwait((signal.SIGINT, END), 1):
            if got.si_code == _SI_KERNEL:
                return INTERRUPTED
            if got.si_pid == parent:
                break
    return 0


if __name__ == "__main__":
    sys.exit(listen(int(sys.argv[1])))
