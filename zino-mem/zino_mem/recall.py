"""The operations on memories, and the two calls that each turn makes."""

from dataclasses import replace
from functools import partial

from zino_common import api, ops
from zino_common.prompt import tokens
from zino_common.prompt.record import Turn
from zino_common.wire.operation import Nothing, Ticket
from zino_common.wire.packed import pack
from zino_common.wire.peer import Request

from . import forgetting, history, memories, notes, rules
from .search import SYSTEM, Query
from .search.query import UNRECALLED
from .sql import Connection, dialect
from .store import Store

_LONGEST_SHOWN = 4500
_SURELY_SHOWN = 2000
"""Tokens. Without summaries, how much more of a channel is shown depends on the model."""


async def add(store: Store, request: Request, wanted: api.AddMemories) -> None:
    await store.for_ticket(request.ticket, memories.add, wanted)
    await store.search.catch_up(request)


async def search(store: Store, request: Request, wanted: api.Search) -> api.Matches:
    query = Query(request.ticket.owner, wanted.project, wanted.query, wanted.limit, wanted.kinds)
    query.with_system = "knowledge" in wanted.kinds
    return api.Matches(await store.search.find(request, query))


async def recall(store: Store, request: Request, wanted: ops.Recall) -> api.Matches:
    return api.Matches(await store.search.find(request, _query(request.ticket, wanted)))


def again(db: Connection, ticket: Ticket, ids: list[str]) -> api.Matches:
    """The texts are cut to more than a prompt shows of them."""
    query = f"""SELECT said, answered, outside, kind, time, source FROM memories
                WHERE "user" = ? AND project = ? AND name = ? AND kind != '{UNRECALLED}'"""
    found = []
    for name in ids:
        row = db.execute(query, (ticket.owner, ticket.project, name)).fetchone()
        if row := row or db.execute(query, (SYSTEM, SYSTEM, name)).fetchone():
            said, answered = (tokens.shorten(text, _LONGEST_SHOWN) for text in row[:2])
            found.append(api.Match(name, 0, said, answered, bool(row[2]), *row[3:]))
    return api.Matches(found)


def _query(ticket: Ticket, wanted: ops.Recall) -> Query:
    query = Query(ticket.owner, ticket.project, wanted.text, wanted.limit)
    query.with_system = query.only_relevant = True
    if ticket.channel and wanted.window_start is not None:
        query.in_window = (ticket.channel, wanted.window_start)
    return query


async def open_channel(
    store: Store, request: Request, wanted: ops.OpenChannel
) -> ops.OpenedChannel:
    def work(db: Connection) -> ops.OpenedChannel:
        view, length = history.open_channel(db, request.ticket, wanted, store.settings.history)
        ticket = replace(request.ticket, project=view.project or request.ticket.project)
        prefetched = ops.Prefetched(view)
        if wanted.message is not None and (view.history == "summaries" or length <= _SURELY_SHOWN):
            _prefetch(store, db, ticket, wanted.message, length, prefetched)
        kept = notes_and_rules(db, ticket, Nothing())
        return ops.OpenedChannel(ticket.project, view.agent, kept, pack(prefetched))

    return await store.run(request.ticket.owner, work)


def _prefetch(
    store: Store, db: Connection, ticket: Ticket, message: str, length: int, into: ops.Prefetched
) -> None:
    since = into.view.compaction.covered if into.view.history == "summaries" else 0
    recent = ops.Recent(length - since, since)
    if (page := history.recent(db, ticket, recent)).more:
        return
    into.recent, into.turns = recent, page.turns
    if store.settings.recall != "off":
        into.recall = ops.Recall.for_message(message, page.turns[0].start if page.turns else None)
        found = store.search.find_at_once(db, _query(ticket, into.recall))
        into.recalled = None if found is None else api.Matches(found)


def notes_and_rules(db: Connection, ticket: Ticket, _: Nothing) -> ops.NotesAndRules:
    kept = notes.current(db, ticket, api.InProject(project=ticket.project))
    return ops.NotesAndRules(kept.notes, rules.in_force(db, ticket).rules)


async def save(
    store: Store, request: Request, wanted: api.Save, *, outside: bool = False
) -> api.Saved:
    owner, memory = request.ticket.owner, memories.of_text(wanted.text, "saved", outside)
    await store.run(owner, lambda db: memories.put(db, owner, wanted.project, memory))
    await store.search.catch_up(request)
    return api.Saved(memory.id)


async def delete(store: Store, request: Request, wanted: api.Delete) -> api.Removed:
    removed = await store.for_ticket(request.ticket, memories.delete, wanted)
    return replace(removed, warning=await store.search.erase())


async def edit(store: Store, request: Request, wanted: api.EditMemory) -> api.Saved:
    saved = await store.for_ticket(request.ticket, memories.edit, wanted)
    await store.search.catch_up(request)
    return saved


async def sweep(store: Store, request: Request, wanted: ops.Sweep) -> api.Forgotten:
    if not wanted.dry_run:
        store.note_forgotten(request.ticket, wanted.phrase())
    report = await store.for_ticket(request.ticket, forgetting.sweep, wanted)
    if dialect(store.database).shared:
        report.not_searched.append("PostgreSQL's files and log, until it reuses their space")
        report.not_searched.append("the journals and running turns of other hosts")
        report.not_searched += [str(store.old.path)] * store.old.path.exists()
    if not wanted.dry_run:
        report.warning = await store.search.erase()
        store.search.index_soon(request.ticket.owner)
    return report


async def store_turn(store: Store, request: Request, turn: Turn) -> None:
    storing = partial(history.store_turn, history_if_new=store.settings.history)
    await store.transaction(storing)(request, turn)
    store.search.index_soon(request.ticket.owner)
