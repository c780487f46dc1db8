"""The operations on documents. They come here as passages: zino-exc has parsed them."""

from dataclasses import replace

from zino_common import api, ops
from zino_common.errors import ZinoError, brief
from zino_common.wire.operation import Ticket
from zino_common.wire.peer import Request

from . import sources
from .documents import Documents
from .sql import Connection
from .store import Store


async def put(store: Store, request: Request, new: ops.StoreDocument) -> api.Document:
    owner, project = request.ticket.owner, request.ticket.project
    document = await store.run(owner, lambda db: Documents(db, owner, project).put(new))
    await store.search.catch_up(request)
    return document


def listed(db: Connection, ticket: Ticket, _: api.InProject) -> api.Documents:
    return api.Documents(Documents(db, ticket.owner, ticket.project).listed())


async def remove(store: Store, request: Request, wanted: api.NamedDocument) -> api.RemovedDocuments:
    scope = (request.ticket.owner, request.ticket.project)

    def work(db: Connection) -> api.RemovedDocuments:
        documents = Documents(db, *scope)
        meant = _meant(wanted.name, documents.listed())
        gone = {number: each.name for each in meant for number in documents.remove(each.name)}
        return api.RemovedDocuments(meant, sources.answers_from(db, *scope, gone))

    removed = await store.run(request.ticket.owner, work)
    return replace(removed, warning=await store.search.erase())


async def prune(store: Store, request: Request, wanted: ops.Prune) -> ops.Pruned:
    def work(db: Connection) -> ops.Pruned:
        documents = Documents(db, request.ticket.owner, request.ticket.project)
        held = {
            each.name: each for each in documents.listed() if each.name.startswith(wanted.prefix)
        }
        gone = set() if wanted.keep is None else held.keys() - wanted.keep
        for name in gone:
            documents.remove(name)
        left = (each for name, each in held.items() if each.current and name not in gone)
        return ops.Pruned(len(gone), {each.name: each.sha256 for each in left})

    pruned = await store.run(request.ticket.owner, work)
    if pruned.removed:
        await store.search.erase()
    return pruned


def _meant(name: str, held: list[api.Document]) -> list[api.Document]:
    """The document of that name, else those in that folder, else the one whose name ends so."""
    folder = name.rstrip("/") + "/"
    meant = [d for d in held if d.name == name] or [d for d in held if d.name.startswith(folder)]
    if not meant and len(meant := [d for d in held if d.name.endswith(f"/{name}")]) > 1:
        some = ", ".join(document.name for document in meant[:3])
        problem = f"{len(meant)} documents are named {brief(name, 200)}, such as {some}"
        raise ZinoError("bad_request", f"{problem}; give the whole name")
    if not meant:
        advice = "`zino-cli knowledge list` shows them"
        raise ZinoError("not_found", f"no document is named {brief(name, 200)}; {advice}")
    return meant
