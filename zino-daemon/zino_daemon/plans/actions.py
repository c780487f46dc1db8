"""The tool host_action with nobody at a terminal: it runs at once, or is proposed if it asks."""

from functools import partial

from zino_common import ops
from zino_common.errors import ZinoError
from zino_common.prompt.record import Call, Result
from zino_common.root import actions
from zino_common.root.consent import digest
from zino_common.root.requests import Apply, Outcome, Prepare, Recall

from ..turn import calls
from ..turn.state import OpenTurn
from .proposals import Proposals


async def host_action(proposals: Proposals, turn: OpenTurn, call: Call) -> Result:
    try:
        return await _run(proposals, turn, call)
    except ZinoError as error:
        from zino_common.root.client import Unanswered

        running = turn.calls[call.call_id]
        if isinstance(error, Unanswered) and running.started:
            running.lost = True
            return calls.unknown(call, error.message)
        return Result(call.call_id, False, f"Not run: {error.message}")


async def _run(proposals: Proposals, turn: OpenTurn, call: Call) -> Result:
    user, host, root = turn.scope.caller.user, turn.scope.services.host.client(), turn.root.entry
    request_id = digest(f"{turn.record.turn_id} {call.call_id}")[:32]
    announce = partial(calls.announce, turn, call, "tool")
    if calls.may_have_run(turn, call):
        try:
            earlier = await host.ended(Recall(user, request_id))
        except ZinoError:
            announce()
            raise
        if earlier:
            announce()
            return _result(call, earlier)
    action, change = actions.read(turn.scope.on_host.listing.actions, call.arguments)
    prepared = await host.prepare(Prepare(user, change))
    detail = actions.detail(change, prepared)
    await calls.permit(turn, ops.Need(call.call_id, "call", detail=detail, paths=prepared.paths))
    announce()
    if action.ask:
        return await proposals.propose_action(turn, call, action, change)
    wanted = Apply(
        user, change, request_id, channel=root.ticket.channel, turn_id=root.record.turn_id
    )
    return _result(call, await host.apply(wanted))


def _result(call: Call, outcome: Outcome) -> Result:
    text = actions.for_model(outcome)
    return Result(call.call_id, actions.succeeded(outcome), text, outside=bool(outcome.output))
