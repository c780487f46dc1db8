"""What stays in the journal between turns and between daemons."""

import asyncio
from contextvars import Context

from zino_common import clock

from ..authority.approvals import Approvals
from ..entry import Entry
from ..history.backlog import Backlog
from ..journal import Journal
from ..services.crash_loop import count_death

KEPT_SECONDS = 24 * 3600


class LastTurns:
    """Each user's last turn without a channel, held so that it can begin one."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._kept: dict[str, tuple[Entry, asyncio.TimerHandle]] = {}

    def of(self, user: str) -> Entry | None:
        return self._kept[user][0] if user in self._kept else None

    def all(self) -> list[Entry]:
        return [entry for entry, _ in self._kept.values()]

    def keep(self, entry: Entry) -> None:
        """In place of the one whose message came before."""
        seconds = min(entry.record.time + KEPT_SECONDS - clock.earliest(), KEPT_SECONDS)
        earlier = self.of(entry.ticket.user)
        if seconds <= 0 or (earlier and earlier.record.time > entry.record.time):
            self._journal.release(entry)
        else:
            self.drop(earlier)
            timer = asyncio.get_running_loop().call_later(
                seconds, self.drop, entry, context=Context()
            )
            self._kept[entry.ticket.user] = entry, timer

    def drop(self, entry: Entry | None) -> None:
        if entry and entry is self.of(entry.ticket.user):
            self._kept.pop(entry.ticket.user)[1].cancel()
            self._journal.release(entry)


class Orphans:
    """The turns that an earlier daemon left open, until each is taken up or dropped."""

    def __init__(self, journal: Journal, approvals: Approvals) -> None:
        self._journal = journal
        self._approvals = approvals
        self._by_parent: dict[str, list[Entry]] = {}

    async def gather(self, backlog: Backlog, last: LastTurns) -> list[Entry]:
        """Sort out the journal. Returns the turns to resume; their children wait for `take`."""
        resumed: set[str | None] = {None}
        occupied: set[tuple[str, str | None]] = set()
        for entry in await self._journal.left_over():  # A parent comes before its children.
            ticket = entry.ticket
            parent, wanted = ticket.parent_turn_id, ticket.channel or entry.request_id
            if entry.ended and ticket.channel:
                backlog.add(entry)
            elif entry.ended and entry.continuable:
                last.keep(entry)
            elif entry.ended or not wanted or parent not in resumed:
                self._journal.release(entry)
            else:
                queued = ticket.channel and (ticket.owner, ticket.channel) in occupied
                occupied.add((ticket.owner, ticket.channel))
                if not (entry.paused or queued):
                    count_death(entry)
                resumed.add(entry.record.turn_id)
                entry.resumptions, entry.paused = entry.resumptions + 1, False
                self._approvals.restore(entry)
                self._by_parent.setdefault(parent or "", []).append(entry)
        return self._by_parent.pop("", [])

    def all(self) -> list[Entry]:
        return [entry for entries in self._by_parent.values() for entry in entries]

    def take(self, parent: Entry) -> list[Entry]:
        return self._by_parent.pop(parent.record.turn_id, [])

    def drop(self, parent: Entry) -> None:
        """Those of a turn that ended before it could take them up."""
        for orphan in self.take(parent):
            self._approvals.withdraw(orphan)
            self.drop(orphan)
            self._journal.release(orphan)
