"""The tools by which a model uses its memory."""

from zino_common import api, ops
from zino_common.errors import ZinoError
from zino_common.peer import Request
from zino_common.record import Result

from . import notes
from .store import Store


async def execute(store: Store, request: Request, order: ops.Execute) -> Result:
    call = order.call
    note = api.NoteText(str(call.arguments["text"]), project=request.ticket.project)
    await request.call(ops.PERMIT, ops.Need(call.call_id, "last", "keep a note", note.text))
    await request.emit(api.ToolStart("tool", call.name, note.text[:200], call.call_id))
    try:
        await store.transaction(notes.add)(request, note)
    except ZinoError as error:
        if error.code != "too_large":
            raise
        return Result(call.call_id, False, error.message)
    return Result(call.call_id, True, "Noted.")
