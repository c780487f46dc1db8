"""Channels as wholes: listing, reading, searching, renaming, forking and deleting."""

import re
from dataclasses import fields, replace
from functools import partial
from typing import Any

from zino_common import api, clock, ops
from zino_common.errors import ZinoError
from zino_common.prompt.image_budget import without_images
from zino_common.prompt.record import answer
from zino_common.roles.children import channel_below, started_by
from zino_common.wire.operation import Nothing, Ticket
from zino_common.wire.peer import Handlers, Request

from . import history, leases, marks, memories
from .search import Query
from .search.query import UNRECALLED
from .sql import Connection, dialect
from .store import Store

_BATCH = 32
_EXCERPT = 300
_MAX_REWOUND = 10_000
_MAX_OLDEST = 1000


def listed(db: Connection, ticket: Ticket, _: api.Whose) -> api.Channels:
    """All of the owner's, or only the ticket's if it names one."""
    query = """SELECT name, project, turns, last_used, history FROM channels
               WHERE "user" = ? AND name = coalesce(?, name) ORDER BY last_used DESC LIMIT 10000"""
    rows = db.execute(query, (ticket.owner, ticket.channel))
    marked = marks.of_owner(db, ticket.owner).get
    return api.Channels(
        [api.Channel(r[0], r[1], r[2], r[3], marked(r[0]), history=r[4]) for r in rows]
    )


def children(db: Connection, ticket: Ticket, _: Nothing) -> list[str]:
    prefix = channel_below(str(ticket.channel), "")
    query = 'SELECT name FROM channels WHERE "user" = ? AND substr(name, 1, ?) = ?'
    rows = db.execute(query, (ticket.owner, len(prefix), prefix))
    names, started = [name.removeprefix(prefix) for (name,) in rows], set[str]()
    if names and (found := history.find(db, ticket)):
        query = "SELECT record FROM turns WHERE channel = ?"
        for (record,) in dialect(db).stream(db, query, found[:1]):
            started |= started_by(history.turn_in(record), names)
    return sorted(started)


async def past(store: Store, request: Request, wanted: api.ListHistory) -> None:
    """A few turns at a time, with other work in between."""
    ticket = request.ticket
    channel, rows = await store.run(ticket.owner, lambda db: _chosen(db, ticket, wanted))
    for start in range(0, len(rows), _BATCH):
        read = partial(_read, channel=channel, rows=rows[start : start + _BATCH])
        for turn in await store.database.run(read):
            await request.emit(turn)


def _chosen(db: Connection, ticket: Ticket, wanted: api.ListHistory) -> tuple[int, list[int]]:
    channel = _row(db, ticket)
    start = _end_of(db, ticket, wanted.after) if wanted.after else 0
    forwards = wanted.from_start or wanted.after
    query = f"""SELECT id FROM turns WHERE channel = ? AND end_token > ?
                ORDER BY end_token {"" if forwards else "DESC"} LIMIT ?"""
    rows = [row for (row,) in db.execute(query, (channel, start, wanted.limit))]
    return channel, rows if forwards else rows[::-1]


def _read(db: Connection, channel: int, rows: list[int]) -> list[api.PastTurn]:
    # The channel again, since it may be deleted in between and the row's id be used anew.
    query = """SELECT "user", project, record FROM turns JOIN channels AS c ON c.id = channel
               WHERE turns.id = ? AND channel = ?"""
    turns = []
    for row in rows:
        for owner, project, record in db.execute(query, (row, channel)).fetchall():
            turn = history.turn_in(record)
            known: dict[str, Any] = vars(turn) | {
                "images": len(turn.images),
                "steps": without_images(turn.steps),
                "memories": memories.given(db, owner, project, turn.memories),
                "full_text": answer(turn.steps),
            }
            turns.append(api.PastTurn(**{f.name: known[f.name] for f in fields(api.PastTurn)[:-1]}))
    return turns


def rename(db: Connection, ticket: Ticket, wanted: api.Rename) -> None:
    leases.require(db, ticket)
    channel = _row(db, ticket)
    db.execute("UPDATE channels SET name = ? WHERE id = ?", (wanted.to, channel))
    # In place: no index holds the source, and new rows would all have to be embedded again.
    statement = "UPDATE memories SET source = ? WHERE channel = ?"
    db.execute(statement, (f"channel {wanted.to}", channel))


def fork(db: Connection, ticket: Ticket, wanted: api.Fork) -> ops.CopyWorkspace:
    leases.require(db, ticket)
    channel = _row(db, ticket)
    query = "SELECT project, tokens, consolidated FROM channels WHERE id = ?"
    project, length, consolidated = db.execute(query, (channel,)).fetchone()
    end = _end_of(db, ticket, wanted.turn_id) if wanted.turn_id else length
    # Summaries may tell of turns after the fork, so an earlier one has them made anew.
    statement = """
        INSERT INTO channels
            ("user", name, project, turns, tokens, last_used, history, compaction, consolidated)
        SELECT "user", ?, project,
            (SELECT count(*) FROM turns WHERE channel = channels.id AND end_token <= ?),
            ?, ?, history, CASE WHEN tokens = ? THEN compaction END, ?
        FROM channels WHERE id = ? RETURNING id"""
    row = (wanted.to, end, end, clock.latest(), end, min(consolidated, end), channel)
    ((made,),), given = db.execute(statement, row), (channel, end)
    statement = """INSERT INTO turns (turn_id, channel, first_token, end_token, record)
                   SELECT turn_id, ?, first_token, end_token, record FROM turns
                   WHERE channel = ? AND end_token <= ? ORDER BY end_token"""
    db.execute(statement, (made, *given))
    marks.update(db, replace(ticket, channel=wanted.to))
    query = """SELECT name, said, answered, outside, kind, time, first_token, end_token
               FROM memories WHERE channel = ? AND coalesce(end_token, 0) <= ?
               ORDER BY coalesce(end_token, 0), id"""
    for name, said, answered, outside, kind, when, *span in dialect(db).stream(db, query, given):
        own_id, source = f"{name.partition('@')[0]}@{made}", f"channel {wanted.to}"
        memory = api.Match(own_id, 0, said, answered, outside, kind, when, source)
        memories.put(db, ticket.owner, project, memory, memories.Span(made, *span))
    query = f"""SELECT turn_id FROM turns WHERE channel = ? AND end_token > ?
                ORDER BY end_token DESC LIMIT {_MAX_REWOUND}"""
    return ops.CopyWorkspace(wanted.to, [turn_id for (turn_id,) in db.execute(query, given)])


def delete(db: Connection, ticket: Ticket, _: api.InChannel) -> None:
    leases.require(db, ticket)
    db.execute('DELETE FROM channels WHERE "user" = ? AND name = ?', (ticket.owner, ticket.channel))


def handlers(store: Store) -> Handlers:
    async def search(request: Request, wanted: api.SearchChannels) -> api.FoundTurns:
        owner, found = request.ticket.owner, []
        query = """SELECT DISTINCT project FROM channels
                   WHERE "user" = ? AND project = coalesce(?, project)"""
        for (project,) in await store.database.execute(query, owner, wanted.project):
            asked = Query(owner, project, wanted.query, wanted.limit, ["exchange", UNRECALLED])
            matches = await store.search.find(request, asked, rerank=False)
            found += await store.database.run(partial(_turns_of, query=asked, matches=matches))
        return api.FoundTurns(sorted(found, key=lambda turn: -turn.score)[: wanted.limit])

    async def oldest(request: Request, _: Nothing) -> list[ops.OldChannel]:
        query = f'SELECT "user", name, last_used FROM channels ORDER BY 3 LIMIT {_MAX_OLDEST}'
        return [ops.OldChannel(*r) for r in await store.database.execute(query)]

    async def erase(request: Request, _: Nothing) -> None:
        await store.search.erase()

    return {
        api.CHANNELS: store.transaction(listed),
        ops.CHILDREN: store.transaction(children),
        api.HISTORY: partial(past, store),
        api.CHANNEL_SEARCH: search,
        api.RENAME: store.transaction(rename),
        api.CHANNEL_DELETE: store.transaction(delete),
        ops.COPY_CHANNEL: store.transaction(fork),
        ops.OLDEST_CHANNELS: oldest,
        ops.ERASE: erase,
    }


def _row(db: Connection, ticket: Ticket) -> int:
    if found := history.find(db, ticket):
        return found[0]
    raise ZinoError("not_found", f"you have no channel named {ticket.channel!r}")


def _end_of(db: Connection, ticket: Ticket, turn_id: str) -> int:
    query = "SELECT end_token FROM turns WHERE turn_id = ? AND channel = ?"
    for (end,) in db.execute(query, (turn_id, _row(db, ticket))):
        return int(end)
    advice = "`zino-cli history` shows each turn's id"
    raise ZinoError("not_found", f"{ticket.channel!r} has no turn {turn_id!r}; {advice}")


def _turns_of(db: Connection, query: Query, matches: list[api.Match]) -> list[api.FoundTurn]:
    statement = """SELECT c.name, t.turn_id FROM memories AS m
                   JOIN channels AS c ON c.id = m.channel
                   JOIN turns AS t ON t.channel = m.channel AND t.end_token = m.end_token
                   WHERE m."user" = ? AND m.project = ? AND m.name = ?"""
    found = []
    for match in matches:
        texts = [_excerpt(text, query.text) for text in (match.user, match.assistant)]
        for name, turn in db.execute(statement, (query.owner, query.project, match.id)):
            found.append(api.FoundTurn(name, query.project, turn, match.time, match.score, *texts))
    return found


def _excerpt(text: str, wanted: str) -> str:
    """Around the longest of the wanted words that it holds."""
    words = sorted(re.findall(r"\w+", wanted)[:64], key=len, reverse=True)
    hit = next(filter(None, (re.search(word, text, re.IGNORECASE) for word in words)), None)
    start = max(0, hit.start() - _EXCERPT // 6) if hit and len(text) > _EXCERPT else 0
    end = start + _EXCERPT
    return "…" * (start > 0) + text[start:end] + "…" * (end < len(text))
