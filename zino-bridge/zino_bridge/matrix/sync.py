"""Turns what /sync tells into the bridge's events."""

import contextlib
import json
import re
from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Any

from zino_common.typed import Invalid, decode

from .. import http
from ..service import Batch, Incoming, Trouble
from . import content
from .homeserver import Homeserver
from .rooms import Memory, Rooms

_POLL_SECONDS = 30
_RETRY_SECONDS = 5
_PAGE = 25
"""Even of the largest events, with their edits and threads, these fit in one answer."""
_MAX_PAGES = 40
_TRIES = 10
_TRIES_ON_TRIAL = 3
"""One room must not keep the others from being read, least of all a stranger's."""
_UNREAD = "ZINO could not read the latest messages here ({}). Please send them again."
_ENCRYPTION = ("m.room.encryption", "m.room.encrypted")
_TYPES = ["m.room.message", "m.reaction", "m.room.member", *_ENCRYPTION]
_NOTHING = {"not_types": ["*"]}

Event = dict[str, Any]


@dataclass
class _Cursor:
    """It is stored: add, never reshape."""

    user: str
    since: str = ""
    rooms: Memory = field(default_factory=Memory)


class Sync:
    def __init__(self, server: Homeserver) -> None:
        self._server = server
        self._given: str | None = None
        self._cursor = _Cursor("")
        """What was given, and what has been joined or made since, by tries that then failed."""
        self._failures = Counter[str]()

    async def receive(self, given: str | None) -> Batch:
        me = await self._server.me()
        if given != self._given or self._cursor.user != me:
            self._given, self._cursor = given, _decoded(given, me)
        cursor, events = self._cursor, []
        rooms = Rooms(self._server, cursor.rooms)
        try:
            answer = await self._ask(cursor, 20 if cursor.since else 1)
        except http.TooLarge:
            answer = await self._ask(cursor, 1)
        following, news = answer["next_batch"], answer.get("rooms", {})
        # What was said before the first start was not said to this bridge.
        for room, told in news.get("join", {}).items() if cursor.since else ():
            try:
                events += await _Room(self._server, rooms, room, me).events(told, cursor.since)
            except Trouble as trouble:
                if trouble.lasting:  # The bot is out of the room.
                    continue
                self._failures[room] += not trouble.unsent
                is_on_trial = rooms.is_on_trial(room)
                if self._failures[room] < (_TRIES_ON_TRIAL if is_on_trial else _TRIES):
                    raise
                if not is_on_trial:
                    said = _UNREAD.format(trouble)
                    events.append(Incoming(f"{room} {following}", "problem", room, "", text=said))
        self._failures.clear()
        await rooms.join(list(news.get("invite", {})))
        return Batch(events, json.dumps(asdict(cursor) | {"since": following}))

    async def _ask(self, cursor: _Cursor, limit: int) -> dict[str, Any]:
        room = {
            "timeline": {"types": _TYPES, "limit": limit},
            "state": {"types": ["m.room.encryption"]},
            "ephemeral": _NOTHING,
            "account_data": _NOTHING,
        }
        wanted = {"room": room, "presence": _NOTHING, "account_data": _NOTHING}
        query: dict[str, object] = {"filter": http.encoded(wanted)}
        if cursor.since:
            seconds = _RETRY_SECONDS if cursor.rooms.invitations else _POLL_SECONDS
            query |= {"since": cursor.since, "timeout": seconds * 1000}
        return await self._server.call("GET", ["sync"], None, query, _POLL_SECONDS + http.SECONDS)


class _Room:
    """One room's part of one answer."""

    def __init__(self, server: Homeserver, rooms: Rooms, room: str, me: str) -> None:
        self._server, self._rooms, self._id, self._me = server, rooms, room, me
        self._names: dict[str, str] = {}
        self._is_group = True

    async def events(self, told: dict[str, Any], since: str) -> list[Incoming]:
        timeline = await self._timeline(told.get("timeline", {}), since)
        locks = [*told.get("state", {}).get("events", []), *timeline]
        locks = [event for event in locks if event["type"] in _ENCRYPTION]
        timeline = _since_invited(timeline, self._me)
        if any(e["sender"] == self._me and e["type"] == "m.room.message" for e in timeline):
            self._rooms.keep(self._id)
        theirs = [event for event in timeline if event["sender"] != self._me]
        if not (theirs or locks):
            return []
        members = await self._rooms.members(self._id)
        self._names, self._is_group = members or {}, members is None or len(members) > 2
        if len(self._names) == 1 and any(_membership(event) == "leave" for event in theirs):
            await self._rooms.leave(self._id)  # Or reports would count as delivered to nobody.
            return []
        events = []
        for event in theirs:
            with contextlib.suppress(*http.MALFORMED):  # Or it would block all after it.
                if incoming := await self._read(event):
                    events.append(incoming)
        if locks and locks[-1]["sender"] != self._me:
            events.append(problem := self._incoming(locks[-1]))
            problem.kind = "problem"
            problem.text = await self._rooms.explain_encryption(
                self._id, problem.sender, self._is_group
            )
        return events

    async def _timeline(self, told: dict[str, Any], since: str) -> list[Event]:
        """With what came before it since the last time, which /sync leaves out if it is much."""
        events: list[Event] = told.get("events", [])
        start = told.get("prev_batch") if told.get("limited") else None
        query = {"dir": "b", "to": since, "limit": _PAGE, "filter": http.encoded({"types": _TYPES})}
        for _ in range(1 if self._rooms.is_on_trial(self._id) else _MAX_PAGES):
            if not start:
                break
            path = ["rooms", self._id, "messages"]
            page = await self._server.call("GET", path, None, query | {"from": start})
            events, start = page["chunk"][::-1] + events, page.get("end")
        return events

    async def _read(self, event: Event) -> Incoming | None:
        incoming = self._incoming(event)
        if event["type"] == "m.reaction":
            relation = event["content"]["m.relates_to"]
            incoming.kind, incoming.about = "choice", relation["event_id"]
            incoming.text = content.chosen(await self._own(relation["event_id"]), relation["key"])
            return incoming if incoming.text and relation["rel_type"] == "m.annotation" else None
        if event["type"] != "m.room.message":
            return None
        if not content.read(event["content"], self._me, incoming):
            return None
        if incoming.about and not incoming.is_addressed:
            incoming.is_addressed = bool(await self._own(incoming.about))
        return incoming

    def _incoming(self, event: Event) -> Incoming:
        sender: str = event["sender"]
        incoming = Incoming(event["event_id"], "message", self._id, sender)
        incoming.sender_name, incoming.is_group = self._names.get(sender, sender), self._is_group
        incoming.time = event["origin_server_ts"] / 1000
        return incoming

    async def _own(self, event_id: str) -> dict[str, Any]:
        """The content of an event, if the bot sent it."""
        if not re.fullmatch(r"\$[!-~]{1,254}", event_id):
            return {}
        try:
            event = await self._server.call("GET", ["rooms", self._id, "event", event_id])
        except Trouble as trouble:
            if trouble.lasting:
                return {}
            raise
        return event["content"] if event["sender"] == self._me else {}


def _decoded(given: str | None, me: str) -> _Cursor:
    """Another account's counts as none."""
    with contextlib.suppress(Invalid):
        if (cursor := decode(_Cursor, http.decoded((given or "").encode()))).user == me:
            return cursor
    return _Cursor(me)


def _membership(event: Event) -> object:
    return event["content"].get("membership") if event["type"] == "m.room.member" else None


def _since_invited(timeline: list[Event], me: str) -> list[Event]:
    """A room that was just joined comes with its history."""
    start = 0
    for at, event in enumerate(timeline):
        if event.get("state_key") == me and (now := _membership(event)):
            before = event.get("unsigned", {}).get("prev_content", {}).get("membership")
            if now == "invite" or (now == "join" and before not in ("invite", "join")):
                start = at + 1
    return timeline[start:]
