"""Who is calling, by the kernel's word and the system's user database."""

import asyncio
import contextlib
import grp
import os
import pwd
import time
from dataclasses import dataclass, replace

from zino_common.api import DEFAULT_PROJECT
from zino_common.config.settings import Settings
from zino_common.errors import ZinoError
from zino_common.wire.operation import Ticket

GROUP = "zino"
"""That of zino-daemon.socket."""

_CACHE_SECONDS = 5


@dataclass(frozen=True)
class Caller:
    uid: int | None
    """None if the account is gone."""
    user: str
    groups: frozenset[str] = frozenset()
    token: str | None = None
    """The name of the one that it came with. No token carries an administrator's rights."""

    @property
    def is_root(self) -> bool:
        return self.uid == 0 and not self.token

    @property
    def administers(self) -> bool:
        """Root, or the account that the daemon itself runs as."""
        return self.uid in (0, os.geteuid()) and not self.token

    def is_among(self, names: list[str]) -> bool:
        """Users by name, and groups as @NAME."""
        return self.user in names or any(f"@{group}" in names for group in self.groups)

    def in_any(self, groups: list[str]) -> bool:
        return self.is_root or not self.groups.isdisjoint(groups)

    def ticket(
        self, settings: Settings, channel: str | None = None, project: str = DEFAULT_PROJECT
    ) -> Ticket:
        """What a ticket for this caller would say. It is void until it is issued."""
        shared = settings.channels.get(channel or "")
        # No user's name holds a colon.
        owner = f"group:{shared.group}" if shared and self.in_any([shared.group]) else self.user
        return Ticket("", self.user, owner, project, channel, token=self.token)

    async def acting_as(self, user: str | None) -> "Caller":
        if user is None or user == self.user:
            return self
        if self.token:
            raise ZinoError("forbidden", "no token reaches another user's things")
        if not self.is_root:
            raise ZinoError("forbidden", "only root may see or change another user's things")
        return await identify(user)


def admitting_group(caller: Caller) -> str | None:
    """None for one who got in another way, such as by a unit's SupplementaryGroups."""
    exempt = replace(caller, token=None).administers
    return GROUP if GROUP in caller.groups and not exempt else None


_known: dict[int | str, tuple[float, Caller]] = {}


async def identify(who: int | str) -> Caller:
    """By uid, or by name."""
    expires, caller = _known.get(who, (0, None))
    if caller is None or expires < time.monotonic():
        # In a thread, since NSS may ask a directory server.
        caller = await asyncio.to_thread(_look_up, who)
        _known[who] = (time.monotonic() + _CACHE_SECONDS, caller)
    return caller


async def caller_for(user: str, token: str | None) -> Caller:
    """For work that goes on after its request, with no more rights than that had."""
    return replace(await identify(user), token=token)


def _look_up(who: int | str) -> Caller:
    try:
        account = pwd.getpwuid(who) if isinstance(who, int) else pwd.getpwnam(who)
    except KeyError:
        return Caller(who, f"#{who}") if isinstance(who, int) else Caller(None, who)
    groups = set()
    for gid in os.getgrouplist(account.pw_name, account.pw_gid):
        with contextlib.suppress(KeyError):
            groups.add(grp.getgrgid(gid).gr_name)
    return Caller(account.pw_uid, account.pw_name, frozenset(groups))
