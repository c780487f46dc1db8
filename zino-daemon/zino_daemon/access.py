"""The table of which service may call which operation. Everything else is refused."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from zino_common import ops
from zino_common.config.settings import ServiceName
from zino_common.errors import ZinoError
from zino_common.service import logs
from zino_common.wire.operation import Op
from zino_common.wire.peer import Handler, Handlers, Request

from .authority.spending import Spender
from .parts import Parts
from .turn.pipeline import RunningTurn

TurnMethod = Callable[[RunningTurn, Request, Any], Awaitable[Any]]


@dataclass
class Paid:
    """Work by a model, which the ticket's budgets pay for."""

    method: Callable[[Spender, Any], Awaitable[Any]]


Target = TurnMethod | Paid | ServiceName | None

_UTILITY: dict[Op[Any, Any], Target] = {
    ops.MODEL_FACTS: "rtr",
    ops.COMPLETE: Paid(Spender.complete),
}

# An operation is served by the ticket's turn or its spender, or passed on to the service named.
# One with None is served only under a ticket that was issued with a handler for it.
MAY_CALL: dict[ServiceName, dict[Op[Any, Any], Target]] = {
    "agr": {
        ops.CONTINUE: RunningTurn.serve_continue,
        ops.PAST: RunningTurn.serve_past,
        ops.RECORD: RunningTurn.serve_record,
        ops.RUN_CALL: RunningTurn.serve_run_call,
        ops.RUN_STEP: None,
    },
    "ctx": {
        ops.RECENT: "mem",
        ops.VIEW: "mem",
        ops.SAVE_COMPACTION: "mem",
        ops.RECALL: "mem",
        **_UTILITY,
    },
    "mem": {ops.PERMIT: RunningTurn.serve_permit, ops.EMBED: Paid(Spender.embed), **_UTILITY},
    "sys": {ops.FETCH_BUNDLE: "mem"},
    "exc": {ops.FETCH_BUNDLE: "mem", ops.PERMIT: RunningTurn.serve_permit},
}


def service_handlers(parts: Parts) -> dict[str, Handlers]:
    def handler(op: Op[Any, Any], target: Target) -> Handler:
        async def handle(request: Request, arguments: Any) -> Any:
            issued = parts.tickets.redeem(request.ticket)
            logs.ticket.set(issued.ticket)
            if op in issued.handlers:
                return await issued.handlers[op](request, arguments)
            if target is None:
                raise ZinoError("forbidden", f"this ticket was not issued for {op.name}")
            if isinstance(target, str):
                return await parts.services.require(target).relay(
                    op, arguments, issued.ticket, request
                )
            if isinstance(target, Paid):
                spender = issued.turn.spender if issued.turn else Spender(parts, issued.ticket)
                return await target.method(spender, arguments)
            if issued.turn is None:
                raise ZinoError("forbidden", f"{op.name} needs the ticket of a turn")
            return await target(issued.turn, request, arguments)

        return handle

    return {
        name: {op: handler(op, target) for op, target in allowed.items()}
        for name, allowed in MAY_CALL.items()
    }
