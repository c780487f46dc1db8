"""The table of which service may call which operation. Everything else is refused."""

from typing import Any, Literal

from zino_common import ops
from zino_common.config.settings import ServiceName
from zino_common.errors import ZinoError
from zino_common.service import logs
from zino_common.wire.operation import Op
from zino_common.wire.peer import Handler, Handlers, Request

from .authority.budgets import Budgets
from .authority.spending import MeteredModel
from .services.registry import Services

Target = ServiceName | Literal["paid"] | None
"""What serves a call, unless its ticket was issued with a handler for it, as a turn's is: that
service; or a model, for which the user's budget pays; or nothing."""

_UTILITY: dict[Op[Any, Any], Target] = {ops.MODEL_FACTS: "rtr", ops.COMPLETE: "paid"}

MAY_CALL: dict[ServiceName, dict[Op[Any, Any], Target]] = {
    "agr": {ops.CONTINUE: None, ops.PAST: None, ops.FIND_ROLE: None, ops.RUN_STEP: None},
    "ctx": {
        **dict.fromkeys((ops.RECENT, ops.VIEW, ops.SAVE_COMPACTION), "mem"),
        **dict.fromkeys((ops.RECALL, ops.RECALL_AGAIN), "mem"),
        **_UTILITY,
    },
    "mem": {ops.PERMIT: None, ops.EMBED: "paid", **_UTILITY},
    "sys": {ops.FETCH_BUNDLE: "mem"},
    "exc": {ops.FETCH_BUNDLE: "mem", ops.PERMIT: None},
}


def service_handlers(services: Services, budgets: Budgets) -> dict[str, Handlers]:
    def handler(op: Op[Any, Any], target: Target) -> Handler:
        async def handle(request: Request, arguments: Any) -> Any:
            issued = services.tickets.redeem(request.ticket)
            logs.ticket.set(issued.ticket)
            for censor in issued.censors if op is ops.COMPLETE else ():
                arguments.text = censor(arguments.text)
            if op in issued.handlers:
                return await issued.handlers[op](request, arguments)
            if target is None:
                raise ZinoError("forbidden", f"this ticket was not issued for {op.name}")
            if target != "paid":
                return await services.require(target).relay(op, arguments, issued.ticket, request)
            model = MeteredModel(services, budgets, issued.ticket)
            return await (model.embed if op is ops.EMBED else model.complete)(request, arguments)

        return handle

    return {
        name: {op: handler(op, target) for op, target in allowed.items()}
        for name, allowed in MAY_CALL.items()
    }
