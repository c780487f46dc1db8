"""The tool host_action. Whether it asks is zino-host's word, never the daemon's."""

from zino_common.errors import ZinoError
from zino_common.root import actions
from zino_common.root.client import Unanswered
from zino_sdk.client.calls import ClientCall, Outcome

from ..plans import listed
from ..plans.applying import say
from ..terminal.keyboard import Keyboard, terminal_taken


def run(keyboard: Keyboard, channel: str | None, call: ClientCall) -> Outcome:
    try:
        request = _permitted(keyboard, call)
    except ZinoError as error:
        return Outcome(False, f"Not run: {error.message}")
    call.started(actions.title(request.change)[:200])
    try:
        outcome = request.apply(channel, call.event.turn_id)
    except Unanswered as error:
        advice = "Check what it did before you repeat it."
        raise ZinoError(error.code, f"Outcome unknown: {error.message}. {advice}") from None
    with terminal_taken():
        say(listed.told(outcome))
    return Outcome(actions.succeeded(outcome), actions.for_model(outcome))


def _permitted(keyboard: Keyboard, call: ClientCall) -> listed.Request:
    user = listed.own_name()
    action, change = actions.read(listed.listing(user).actions, call.event.arguments)
    request = listed.Request(user, change)
    detail = actions.detail(change, request.prepared)

    def referee(answer: str, paths: list[str], reason: str = "") -> None:
        confirm = "it acts on the host"
        call.permit(
            "call", detail=detail, paths=paths, confirm=confirm, answer=answer, reason=reason
        )

    if action.ask:
        with terminal_taken():
            request.ask(keyboard, referee, cancelled=call.cancelled.is_set)
    else:
        call.permit("call", detail=detail, paths=request.prepared.paths)
    return request
