"""Hard memories, for clients and for prompts."""

from dataclasses import replace
from functools import partial

from zino_common import api, ops
from zino_common.prompt.record import Turn
from zino_common.wire.operation import Nothing, Ticket
from zino_common.wire.peer import Request

from . import forgetting, history, memories, notes, rules
from .search import Query
from .sql import Connection
from .store import Store


async def add(store: Store, request: Request, wanted: api.AddMemories) -> Nothing:
    await store.transaction(memories.add)(request, wanted)
    await store.search.catch_up(request)
    return Nothing()


async def search(store: Store, request: Request, wanted: api.Search) -> api.Matches:
    query = Query(request.ticket.owner, wanted.project, wanted.query, wanted.limit, wanted.kinds)
    query.with_system = "knowledge" in wanted.kinds
    return api.Matches(await store.search.find(request, query))


async def recall(store: Store, request: Request, wanted: ops.Recall) -> api.Matches:
    ticket = request.ticket
    query = Query(ticket.owner, ticket.project, wanted.text, wanted.limit)
    query.with_system = query.only_relevant = True
    if ticket.channel and wanted.window_start is not None:
        query.in_window = (ticket.channel, wanted.window_start)
    return api.Matches(await store.search.find(request, query))


def open_channel(db: Connection, ticket: Ticket, wanted: ops.OpenChannel) -> ops.OpenedChannel:
    view = history.open_channel(db, ticket, wanted)
    ticket = replace(ticket, project=view.project or ticket.project)
    return ops.OpenedChannel(ticket.project, view, soft(db, ticket, Nothing()))


def soft(db: Connection, ticket: Ticket, _: Nothing) -> ops.Soft:
    kept = notes.current(db, ticket, api.InProject(project=ticket.project))
    return ops.Soft(kept.notes, rules.in_force(db, ticket).rules)


async def save(
    store: Store, request: Request, wanted: api.Save, *, outside: bool = False
) -> api.Saved:
    owner, memory = request.ticket.owner, memories.of_text(wanted.text, "saved", outside)
    await store.run(owner, lambda db: memories.put(db, owner, wanted.project, memory))
    await store.search.catch_up(request)
    return api.Saved(memory.id)


async def delete(store: Store, request: Request, wanted: api.Delete) -> api.Removed:
    removed = await store.run(
        request.ticket.owner, lambda db: memories.delete(db, request.ticket, wanted)
    )
    return replace(removed, warning=await store.search.erase())


async def forget(store: Store, request: Request, wanted: api.Forget) -> api.Removed:
    pattern = forgetting.pattern_of(wanted.text)
    removed = await store.run(
        request.ticket.owner, lambda db: forgetting.forget(db, request.ticket, pattern)
    )
    return replace(removed, warning=await store.search.erase())


async def store_turn(store: Store, request: Request, turn: Turn) -> Nothing:
    for pattern in store.to_forget.get(turn.turn_id, []):
        turn = forgetting.redacted(turn, pattern)
    storing = partial(history.store_turn, history_if_new=store.settings.history)
    await store.transaction(storing)(request, turn)
    store.to_forget.pop(turn.turn_id, None)
    return Nothing()
