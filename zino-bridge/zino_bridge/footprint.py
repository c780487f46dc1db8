"""Keeps an idle bridge small. One picture would otherwise leave ten megabytes held."""

import asyncio
import gc

_QUIET_SECONDS = 2

_timer: asyncio.TimerHandle | None = None


def shrink_soon() -> None:
    """Once nothing has called this for a moment."""
    global _timer
    if _timer:
        _timer.cancel()
    _timer = asyncio.get_running_loop().call_later(_QUIET_SECONDS, gc.collect)
