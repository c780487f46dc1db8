"""What a lender says about a call that it was sent."""

from zino_common import api, ops
from zino_common.errors import ZinoError
from zino_common.wire.operation import Nothing

from ...turn.client_tools import Loan
from .asked import Asked, Table


def _loan(asked: Asked, handle: str) -> Loan:
    for turn in asked.turns.open:
        if turn.entry.ticket.user == asked.caller.user and handle in turn.lender.loans:
            return turn.lender.loans[handle]
    raise ZinoError("not_found", "no call of yours has that handle; it may have been cancelled")


async def permit(asked: Asked, need: api.LentNeed) -> api.Permitted:
    loan = _loan(asked, need.handle)
    fields = {name: value for name, value in vars(need).items() if name != "handle"}
    return await loan.permit(ops.Need(loan.order.call.call_id, **fields))


async def started(asked: Asked, start: api.LentStart) -> Nothing:
    loan = _loan(asked, start.handle)
    call = loan.order.call
    loan.on_start(api.ToolStart(start.kind, call.name, start.description, call.call_id))
    return Nothing()


async def result(asked: Asked, ended: api.LentResult) -> Nothing:
    _loan(asked, ended.handle).end(ended.ok, ended.text, ended.exit_status, ended.images)
    return Nothing()


TABLE: Table = {api.TOOL_PERMIT: permit, api.TOOL_STARTED: started, api.TOOL_RESULT: result}
