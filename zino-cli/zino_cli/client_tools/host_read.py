"""The read-only host tools, with the caller's rights. Only the keyboard releases a secret file."""

from functools import partial

from zino_common.errors import ZinoError
from zino_host_tools import tools
from zino_host_tools.query import Scope
from zino_sdk.client.calls import ClientCall, Outcome

from ..terminal.keyboard import Keyboard, terminal_taken


def run(call: ClientCall, keyboard: Keyboard | None) -> Outcome:
    try:
        look = tools.plan(call.event.name, call.event.arguments)
        permitted = call.permit("call", detail=look.detail, paths=look.paths)
    except ZinoError as error:
        return Outcome(False, f"Not run: {error.message}")
    call.started(look.detail[:200])
    scope = Scope(permitted.hidden_paths, partial(_approve, call, keyboard), call.cancelled)
    try:
        return Outcome(True, look.run(scope).encode(errors="replace").decode())
    except (ZinoError, OSError) as error:
        return Outcome(False, str(error))


def _approve(call: ClientCall, keyboard: Keyboard | None, path: str, why: str) -> bool:
    """The daemon may forbid the question, and records the answer. It can't give it."""
    if keyboard is None:
        return False
    from ..terminal import consent

    need = {"detail": path, "paths": [path], "confirm": why}
    shown = [consent.Section(f"The model asks to read a file that is secret, as {why}:", path)]
    with terminal_taken():
        call.permit("call", answer="pending", **need)
        question = "Send it to the model's provider?"
        answer = consent.ask(shown, question, keyboard, call.cancelled.is_set)
        call.permit("call", answer="yes" if answer.choice else "no", reason=answer.reason, **need)
    return bool(answer.choice)
