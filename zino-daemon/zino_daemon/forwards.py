"""The new names of channels, for clients that still use one that was forgotten.

No disk may hold the old names, so a restart ends this.
"""

from zino_common.wire.operation import Ticket


class Forwards:
    def __init__(self) -> None:
        self._names: dict[tuple[str, str | None], str] = {}

    def of(self, ticket: Ticket) -> str | None:
        return self._names.get((ticket.owner, ticket.channel))

    def add(self, ticket: Ticket, to: str) -> None:
        self._names[ticket.owner, ticket.channel] = to

    def drop(self, ticket: Ticket) -> None:
        """Its name is being given to a channel on purpose."""
        self._names.pop((ticket.owner, ticket.channel), None)

    def follow(self, ticket: Ticket, to: str | None) -> None:
        """That channel is renamed again, or deleted."""
        for key, name in list(self._names.items()):
            if (key[0], name) == (ticket.owner, ticket.channel):
                del self._names[key]
                self._names |= {key: to} if to and to != key[1] else {}
