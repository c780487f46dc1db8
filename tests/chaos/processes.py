"""The processes below this one, which are the only ones that are ever killed."""

import contextlib
import ctypes
import os
from pathlib import Path

from support.zino import alive

_SET_CHILD_SUBREAPER = 36


def adopt_orphans():
    """So that what outlives its parent stays below this process, where it can be found."""
    assert ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0


def below(pid):
    """The living ones, each with its command line."""
    found = {}
    with contextlib.suppress(OSError):
        for task in os.listdir(f"/proc/{pid}/task"):
            with contextlib.suppress(OSError):
                for child in map(
                    int, Path(f"/proc/{pid}/task/{task}/children").read_text().split()
                ):
                    with contextlib.suppress(OSError):
                        # The command line can't tell: it is empty during an exec, too.
                        if alive(child):
                            words = Path(f"/proc/{child}/cmdline").read_bytes()
                            found[child] = words.replace(b"\0", b" ").decode(errors="replace")
                    found |= below(child)
    return found
