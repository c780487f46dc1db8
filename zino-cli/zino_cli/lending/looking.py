"""The read-only host tools, with the caller's rights. Only the keyboard releases a secret file."""

import threading
import time
from functools import partial
from weakref import WeakKeyDictionary

from zino_common.errors import ZinoError
from zino_host_tools import tools
from zino_host_tools.look import Scope

from .. import terminal
from ..client import Event
from . import Errand, Outcome

ANSWER_SECONDS = 900


class Looking:
    def __init__(self, keyboard: terminal.Terminal | None) -> None:
        self._keyboard = keyboard
        self._stops = WeakKeyDictionary[Errand, threading.Event]()

    def tools(self) -> list[Event]:
        return []  # ZINO defines them.

    def environment(self) -> None:
        return None

    def run(self, errand: Errand) -> Outcome:
        stop = self._stop(errand)
        try:
            look = tools.plan(errand.call["name"], errand.call["arguments"])
            permitted = errand.permit("call", detail=look.detail, paths=look.paths)
        except ZinoError as error:
            return Outcome(False, f"Not run: {error.message}")
        errand.started(look.detail[:200])
        scope = Scope(permitted["hidden_paths"], partial(self._approve, errand), stop)
        try:
            return Outcome(True, look.run(scope).encode(errors="replace").decode())
        except ZinoError as error:
            return Outcome(False, error.message)
        except OSError as error:
            return Outcome(False, str(error))

    def cancel(self, errand: Errand) -> None:
        self._stop(errand).set()

    def end_turn(self, turn_id: str) -> None:
        pass

    def _stop(self, errand: Errand) -> threading.Event:
        return self._stops.setdefault(errand, threading.Event())

    def _approve(self, errand: Errand, path: str, why: str) -> bool:
        """The daemon may forbid the question, and records the answer. It can't give it."""
        if self._keyboard is None:
            return False
        from ..acting import consent

        stop, deadline = self._stop(errand), time.monotonic() + ANSWER_SECONDS
        need = {"detail": path, "paths": [path], "confirm": why}
        with terminal.taken():
            errand.permit("call", answer="pending", **need)
            answer = consent.ask(
                [consent.Section(f"The model asks to read a file that is secret, as {why}:", path)],
                "Send it to the model's provider?",
                self._keyboard,
                lambda: stop.is_set() or time.monotonic() > deadline,
            )
            allowed = bool(answer.choice)
            errand.permit("call", answer="yes" if allowed else "no", reason=answer.reason, **need)
        return allowed
