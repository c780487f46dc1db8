"""Who is calling."""

import asyncio
import os
import pwd
import time
from dataclasses import dataclass

_CACHE_SECONDS = 30


@dataclass(frozen=True)
class Caller:
    uid: int
    user: str

    @property
    def administers(self) -> bool:
        """Root, or the account that the daemon itself runs as."""
        return self.uid in (0, os.geteuid())


_known: dict[int, tuple[float, Caller]] = {}


async def identify(uid: int) -> Caller:
    expires, caller = _known.get(uid, (0, None))
    if caller is None or expires < time.monotonic():
        # In a thread, since NSS may ask a directory server.
        caller = await asyncio.to_thread(_look_up, uid)
        _known[uid] = (time.monotonic() + _CACHE_SECONDS, caller)
    return caller


def _look_up(uid: int) -> Caller:
    try:
        return Caller(uid, pwd.getpwuid(uid).pw_name)
    except KeyError:
        return Caller(uid, f"#{uid}")
