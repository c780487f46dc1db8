"""Which rooms the bot is in. Anyone can invite it, so all of this is bounded."""

import contextlib
from dataclasses import dataclass, field

from ..http import TooLarge
from ..service import Trouble
from .homeserver import Homeserver

MAX_ROOMS = 100
MAX_ON_TRIAL = 20
_MAX_INVITATIONS = 20
_JOINS_AT_ONCE = 3
_TRIES = 5
_ENCRYPTED = "This room is encrypted, and ZINO can't read encrypted messages. "


@dataclass
class Memory:
    invitations: dict[str, int] = field(default_factory=dict)
    """How often joining has failed. The server tells of each only once."""
    on_trial: list[str] = field(default_factory=list)
    """The rooms in which the bot has had nothing to say. The oldest makes way for a new one."""
    made: dict[str, str] = field(default_factory=dict)
    """Whom each room on trial was made for, if the bot made it."""
    encrypted: list[str] = field(default_factory=list)
    """These stay on trial."""


class Rooms:
    def __init__(self, server: Homeserver, memory: Memory) -> None:
        self._server, self._memory = server, memory

    async def members(self, room: str) -> dict[str, str] | None:
        """Their names, by id. None if there are too many to list."""
        try:
            answer = await self._server.call("GET", ["rooms", room, "joined_members"])
        except TooLarge:
            return None
        return {user: about.get("display_name") or user for user, about in answer["joined"].items()}

    async def join(self, invited: list[str]) -> None:
        waiting = self._memory.invitations
        waiting |= {room: 0 for room in invited[-_MAX_INVITATIONS:] if room not in waiting}
        for room in list(waiting)[:-_MAX_INVITATIONS]:
            del waiting[room]
        for room in sorted(waiting, key=waiting.__getitem__)[:_JOINS_AT_ONCE]:
            try:
                if await self._has_space():
                    await self._server.call("POST", ["rooms", room, "join"], {})
                    await self._try_out(room)
                else:
                    await self.leave(room)
            except Trouble as trouble:
                waiting[room] += not trouble.wait
                if not trouble.lasting and waiting[room] < _TRIES:
                    continue
            waiting.pop(room)

    async def leave(self, room: str) -> None:
        self._end_trial(room)
        with contextlib.suppress(Trouble):  # It may be out already, and staying does no harm.
            await self._server.call("POST", ["rooms", room, "leave"], {})

    def is_on_trial(self, room: str) -> bool:
        return room in self._memory.on_trial

    def keep(self, room: str) -> None:
        if room not in self._memory.encrypted:
            self._end_trial(room)

    async def explain_encryption(self, room: str, person: str, is_group: bool) -> str:
        """For one person, it makes a room that works."""
        memory = self._memory
        if self.is_on_trial(room) and room not in memory.encrypted:
            memory.encrypted.append(room)
        with contextlib.suppress(Trouble):
            if not is_group and room not in memory.made and await self._make_room(person):
                return _ENCRYPTED + "Accept its invitation to the room ZINO, and write there."
        return _ENCRYPTED + "Make a room with encryption switched off, and invite it there."

    async def _make_room(self, person: str) -> bool:
        if person in self._memory.made.values():
            return True
        if not await self._has_space():
            return False
        request = {
            "preset": "private_chat",  # In which only its maker can switch encryption on.
            "name": "ZINO",
            "topic": "Write to ZINO here. This room is not encrypted.",
            "is_direct": True,
            "invite": [person],
            "initial_state": [
                {"type": "org.matrix.room.preview_urls", "content": {"disable": True}},
                {"type": "m.room.guest_access", "content": {"guest_access": "forbidden"}},
            ],
        }
        room = (await self._server.call("POST", ["createRoom"], request))["room_id"]
        self._memory.made[room] = person
        await self._try_out(room)
        return True

    async def _has_space(self) -> bool:
        return len((await self._server.call("GET", ["joined_rooms"]))["joined_rooms"]) < MAX_ROOMS

    async def _try_out(self, room: str) -> None:
        if not self.is_on_trial(room):
            self._memory.on_trial.append(room)
        for oldest in self._memory.on_trial[:-MAX_ON_TRIAL]:
            await self.leave(oldest)

    def _end_trial(self, room: str) -> None:
        self._memory.made.pop(room, None)
        for rooms in (self._memory.on_trial, self._memory.encrypted):
            if room in rooms:
                rooms.remove(room)
