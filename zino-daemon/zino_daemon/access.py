"""The table of which service may call which operation. Everything else is refused."""

from collections.abc import Awaitable, Callable
from typing import Any

from zino_common import logs, ops
from zino_common.errors import ZinoError
from zino_common.operation import Op
from zino_common.peer import Handler, Handlers, Request
from zino_common.settings import ServiceName

from .services import Services
from .tickets import Tickets
from .turn import RunningTurn

TurnMethod = Callable[[RunningTurn, Request, Any], Awaitable[Any]]

# An operation is served by the ticket's turn, or passed on to the service named.
MAY_CALL: dict[ServiceName, dict[Op[Any, Any], TurnMethod | ServiceName]] = {
    "agr": {
        ops.CONTINUE: RunningTurn.serve_continue,
        ops.RECORD: RunningTurn.serve_record,
        ops.RUN_CALL: RunningTurn.serve_run_call,
    },
    "ctx": {ops.RECENT: "mem"},
    "mem": {ops.PERMIT: RunningTurn.serve_permit},
    "exc": {ops.PERMIT: RunningTurn.serve_permit},
}


def service_handlers(tickets: Tickets, services: Services) -> dict[str, Handlers]:
    def handler(op: Op[Any, Any], target: TurnMethod | ServiceName) -> Handler:
        async def handle(request: Request, arguments: Any) -> Any:
            issued = tickets.redeem(request.ticket)
            logs.ticket.set(issued.ticket)
            if isinstance(target, str):
                return await services.require(target).relay(op, arguments, issued.ticket, request)
            if issued.turn is None:
                raise ZinoError("forbidden", f"{op.name} needs the ticket of a turn")
            return await target(issued.turn, request, arguments)

        return handle

    return {
        name: {op: handler(op, target) for op, target in allowed.items()}
        for name, allowed in MAY_CALL.items()
    }
