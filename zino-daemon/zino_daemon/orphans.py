"""The turns that an earlier daemon left open, until each is taken up or dropped."""

from .journal import Entry
from .parts import Parts
from .turn.crash_loop import count_death
from .turn.last_turns import LastTurns


class Orphans:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._by_parent: dict[str, list[Entry]] = {}

    async def gather(self, last: LastTurns) -> list[Entry]:
        """Sort out the journal. Returns the turns to resume; their children wait for `take`."""
        parts = self._parts
        resumed: set[str | None] = {None}
        occupied: set[tuple[str, str | None]] = set()
        for entry in await parts.journal.left_over():  # A parent comes before its children.
            ticket = entry.ticket
            parent, wanted = ticket.parent_turn_id, ticket.channel or entry.request_id
            if entry.ended and ticket.channel:
                parts.backlog.add(entry)
            elif entry.ended and entry.continuable:
                await last.keep(entry)
            elif entry.ended or not wanted or parent not in resumed:
                await parts.journal.release(entry)
            else:
                queued = ticket.channel and (ticket.owner, ticket.channel) in occupied
                occupied.add((ticket.owner, ticket.channel))
                if not (entry.paused or queued):
                    count_death(entry)
                resumed.add(entry.record.turn_id)
                entry.resumptions, entry.paused = entry.resumptions + 1, False
                parts.approvals.restore(entry)
                self._by_parent.setdefault(parent or "", []).append(entry)
        return self._by_parent.pop("", [])

    def take(self, parent: Entry) -> list[Entry]:
        return self._by_parent.pop(parent.record.turn_id, [])

    async def drop(self, parent: Entry) -> None:
        """Those of a turn that ended before it could take them up."""
        for orphan in self.take(parent):
            self._parts.approvals.withdraw(orphan)
            await self.drop(orphan)
            await self._parts.journal.release(orphan)
