"""The tools by which a model uses its memory."""

from zino_common import api, ops
from zino_common.errors import ZinoError
from zino_common.prompt import tokens
from zino_common.prompt.record import Call, Result
from zino_common.wire.peer import Request

from . import memories, notes, recall, rules
from .search import Query
from .store import Store

_RESULTS = 8

_LASTING = {
    "memory_save": "save a memory",
    "memory_delete": "delete a memory",
    "note": "keep a note",
    "rule": "keep a rule",
}


async def execute(store: Store, request: Request, order: ops.Execute) -> Result:
    call = order.call
    text = str(
        call.arguments[{"memory_search": "query", "memory_delete": "id"}.get(call.name, "text")]
    )
    if call.name in _LASTING:
        permitted = await request.call(
            ops.PERMIT, ops.Need(call.call_id, "last", _LASTING[call.name], text)
        )
    await request.emit(api.ToolStart("tool", call.name, " ".join(text[:200].split()), call.call_id))
    if call.name == "memory_search":
        return await _search(store, request, call, order.output_bytes)
    try:
        return Result(
            call.call_id, True, await _change(store, request, call.name, text, permitted.marked)
        )
    except ZinoError as error:
        if error.code not in ("too_large", "not_found"):
            raise
        return Result(call.call_id, False, error.message)


async def _search(store: Store, request: Request, call: Call, output_bytes: int) -> Result:
    ticket, own = request.ticket, call.arguments.get("own")
    query = Query(ticket.owner, ticket.project, call.arguments["query"], _RESULTS)
    query.with_system = not own
    found = await store.search.find(request, query)
    if own and not found:  # "Who do I report to?" has no word of "My manager is Ann".
        wanted = api.ListMemories(limit=_RESULTS, kinds=["fact"], project=ticket.project)
        found = (await store.for_ticket(ticket, memories.newest, wanted)).results
    lines = (tokens.shorten(memory.line(), output_bytes // max(len(found), 1)) for memory in found)
    await request.emit(ops.Given(found))
    outside = any(memory.outside for memory in found)
    return Result(call.call_id, True, "\n".join(lines) or "Nothing was found.", outside=outside)


async def _change(store: Store, request: Request, tool: str, text: str, marked: bool) -> str:
    ticket = request.ticket
    match tool:
        case "memory_save":
            wanted = api.Save(text, project=ticket.project)
            return (
                f"Saved as {(await recall.save(store, request, wanted, outside=marked)).memory_id}."
            )
        case "memory_delete":
            await recall.delete(store, request, api.Delete([text], project=ticket.project))
            return "Deleted."
        case "note":
            await store.for_ticket(ticket, notes.add, api.NoteText(text, project=ticket.project))
            return "Noted."
        case _:
            kept = await rules.add(store, request, api.NoteText(text), by="the agent")
            lines = ["The rules are now:", *(f"- {rule}" for rule in kept.rules)]
            lines += [f"Tell the user that it replaces: {rule}" for rule in kept.replaced]
            return "\n".join(lines)
