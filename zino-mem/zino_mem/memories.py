"""Searchable memories, as rows."""

import hashlib
import time
from datetime import UTC, datetime
from typing import NamedTuple, get_args

from zino_common import api
from zino_common.errors import ZinoError, brief
from zino_common.prompt import tokens
from zino_common.wire.operation import Ticket

from . import match_rows
from .search.query import SYSTEM, UNRECALLED
from .sql import Connection

LONGEST_TEXT = 32_000
DRAWN = ("fact", "solution")
_NAMED = '"user" = ? AND project = ? AND name = ?'


class Span(NamedTuple):
    """The turns that a memory came from."""

    channel: int
    first_token: int
    end_token: int

    def overlaps(self, other: "Span") -> bool:
        return self.first_token < other.end_token and other.first_token < self.end_token


def put(
    db: Connection, owner: str, project: str, memory: api.Match, span: Span | None = None
) -> None:
    """Add a memory, in place of any with its id."""
    key = (owner, project, memory.id)
    texts = (tokens.shorten(text, LONGEST_TEXT) for text in (memory.user, memory.assistant))
    place = span or (None, None, None)
    db.execute(f"DELETE FROM memories WHERE {_NAMED}", key)
    row = (*key, memory.kind, memory.time, memory.source, memory.outside, *texts, *place)
    statement = """INSERT INTO memories ("user", project, name, kind, time, source, outside,
                                         said, answered, channel, first_token, end_token)
                   VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"""
    db.execute(statement, row)


def id_of(text: str) -> str:
    """A fact's is the same whenever its words are."""
    return hashlib.sha256(" ".join(text.casefold().split()).encode()).hexdigest()[:12]


def of_text(text: str, source: str, outside: bool) -> api.Match:
    return api.Match(id_of(text), 0, "", text, outside, "fact", time.time(), source)


def newest(db: Connection, ticket: Ticket, wanted: api.ListMemories) -> api.Matches:
    kinds = set(wanted.kinds or get_args(api.MemoryKind))
    query = f"""{match_rows.query()} WHERE m."user" = ? AND m.project = ?
                AND kind IN ({", ".join("?" * len(kinds))}) ORDER BY m.id DESC LIMIT ?"""
    rows = db.execute(query, (ticket.owner, wanted.project, *kinds, wanted.limit))
    return api.Matches(list(map(match_rows.of_row, rows)))


def given(db: Connection, owner: str, project: str, ids: dict[str, float]) -> list[api.Match]:
    """Those of a turn's `memories` that are still there."""
    query = f"""{match_rows.query()} WHERE m."user" = ? AND m.project = ? AND m.name = ?
                AND m.time = ? AND kind != '{UNRECALLED}'"""
    return [
        match_rows.of_row(row)
        for each in ids.items()
        for scope in ((owner, project), (SYSTEM, SYSTEM))
        for row in db.execute(query, (*scope, *each))
    ]


def edit(db: Connection, ticket: Ticket, wanted: api.EditMemory) -> api.Saved:
    """Its source and mark stay. Its id follows its words."""
    key = (ticket.owner, wanted.project)
    query = f"""SELECT outside, kind, time, source, channel, first_token, end_token FROM memories
                WHERE {_NAMED}"""
    row = db.execute(query, (*key, wanted.memory_id)).fetchone()
    if row is None or row[1] == UNRECALLED:
        raise _no_such(wanted.project, wanted.memory_id)
    if row[1] not in DRAWN:
        advice = "delete it, and save a fact in its place"
        raise ZinoError("bad_request", f"only a fact or a solution can be edited; {advice}")
    delete(db, ticket, api.Delete([wanted.memory_id], project=wanted.project))
    memory = api.Match(id_of(wanted.text), 0, "", wanted.text, bool(row[0]), *row[1:4])
    put(db, *key, memory, None if row[4] is None else Span(*row[4:]))
    return api.Saved(memory.id)


def delete(db: Connection, ticket: Ticket, wanted: api.Delete) -> api.Removed:
    """With the copies that forks have of each. A turn can still be found in its channel."""
    key, rows = (ticket.owner, wanted.project), dict[int, bool]()
    of_forks = """SELECT id, kind, channel FROM memories WHERE "user" = ? AND project = ?
                  AND channel IS NOT NULL AND (name = ? OR name BETWEEN ? AND ?)"""
    for name in wanted.ids:
        query = f"SELECT id, kind, channel FROM memories WHERE {_NAMED} AND kind != ?"
        if not (found := db.execute(query, (*key, name, UNRECALLED)).fetchall()):
            raise _no_such(wanted.project, name)
        if found[0][2] is not None:
            own = name.partition("@")[0]
            found += db.execute(of_forks, (*key, own, f"{own}@", f"{own}@~")).fetchall()
        rows |= {row: kind not in DRAWN and channel is not None for row, kind, channel in found}
    for row, is_turn in rows.items():
        if is_turn:
            db.execute("UPDATE memories SET kind = ? WHERE id = ?", (UNRECALLED, row))
        else:
            db.execute("DELETE FROM memories WHERE id = ?", (row,))
    return api.Removed(len(set(wanted.ids)))


def _no_such(project: str, name: str) -> ZinoError:
    return ZinoError("not_found", f"project {project!r} has no memory {name!r}")


def add(db: Connection, ticket: Ticket, wanted: api.AddMemories) -> None:
    for item in wanted.items:
        memory = api.Match(
            item.id, 0, item.user, item.assistant, time=_seconds(item), source="added"
        )
        put(db, ticket.owner, wanted.project, memory)


def _seconds(item: api.MemoryItem) -> float:
    if not isinstance(item.time, str):
        return time.time() if item.time is None else item.time
    try:
        moment = datetime.fromisoformat(item.time)
    except ValueError:
        problem = f"time must be Unix seconds or ISO 8601, not {brief(item.time)}"
        raise ZinoError("bad_request", f"item {item.id!r}: {problem}") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
