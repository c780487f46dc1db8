"""Gives memory back once things are quiet. A picture would otherwise leave ten megabytes held."""

import asyncio
import ctypes
import gc
import os
import sys

_QUIET_SECONDS = 2

_timer: asyncio.TimerHandle | None = None


def start_over_with_malloc() -> None:
    """Python's own allocator keeps all that one long answer took. It is chosen only at a start."""
    if "PYTHONMALLOC" not in os.environ:
        chosen = {"PYTHONMALLOC": "malloc", "MALLOC_ARENA_MAX": "1"}
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | chosen)


def shrink_soon() -> None:
    global _timer
    if _timer:
        _timer.cancel()
    _timer = asyncio.get_running_loop().call_later(_QUIET_SECONDS, _shrink)


def _shrink() -> None:
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
