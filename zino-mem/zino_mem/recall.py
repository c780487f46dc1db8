"""Hard memories, for clients and for prompts."""

from zino_common import api
from zino_common.operation import Nothing
from zino_common.peer import Request

from . import memories
from .search import Query
from .store import Store


async def add(store: Store, request: Request, wanted: api.AddMemories) -> Nothing:
    await store.transaction(memories.add)(request, wanted)
    await store.search.catch_up(request)
    return Nothing()


async def search(store: Store, request: Request, wanted: api.Search) -> api.Matches:
    query = Query(request.ticket.owner, wanted.project, wanted.query, wanted.limit, wanted.kinds)
    query.with_system = "knowledge" in wanted.kinds
    return api.Matches(await store.search.find(request, query))
