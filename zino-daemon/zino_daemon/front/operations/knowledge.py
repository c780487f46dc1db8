"""A user's documents."""

from collections import Counter
from functools import partial

from zino_common import api
from zino_common.errors import ZinoError

from ... import indexing
from .asked import Asked, Table
from .data import pass_on

MAX_AT_ONCE = 4
"""For each user, since zino-exc holds every document that is on its way."""

_adding = Counter[str]()


async def add(asked: Asked, wanted: api.NamedDocument) -> api.Document:
    parts, user = asked.parts, asked.caller.user
    if _adding[user] >= MAX_AT_ONCE:
        raise ZinoError("busy", f"you are adding {MAX_AT_ONCE} documents already; wait for one")
    _adding[user] += 1
    try:
        async with parts.tickets.issue(asked.ticket(wanted)) as ticket:
            pieces = asked.request.incoming()
            return await indexing.index(parts.services, ticket, wanted.name, pieces)
    finally:
        _adding[user] -= 1


TABLE: Table = {
    api.KNOWLEDGE_ADD: add,
    api.KNOWLEDGE_LIST: partial(pass_on, "mem", api.KNOWLEDGE_LIST),
    api.KNOWLEDGE_REMOVE: partial(pass_on, "mem", api.KNOWLEDGE_REMOVE),
}
