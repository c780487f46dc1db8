"""The read-only host tools: with the caller's rights, by root's listing, or through sudo.

Only the keyboard releases a secret file, or lets it use sudo.
"""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from zino_common.errors import ZinoError
from zino_common.root import location
from zino_host_tools import tools
from zino_host_tools.query import Query, Scope
from zino_host_tools.status.network import is_named
from zino_preview.section import Section
from zino_sdk.client.calls import ClientCall, Outcome

from ..terminal.keyboard import Keyboard, terminal_taken
from ..terminal.output import complain

if TYPE_CHECKING:
    from .sudo_look import RootLooker

_WHAT_A_YES_DOES = (
    "For the rest of this turn, the looking tools run as root where your own rights don't reach.\n"
    "They change nothing. What they find goes to the model's provider, but for secrets."
)


class HostRead:
    """For one turn, whose calls may run side by side."""

    def __init__(self, keyboard: Keyboard | None, typed: str = "") -> None:
        """`typed` is the user's own message."""
        self.sudo_allowed = False
        """Whether the user has let this turn look through sudo, and sudo has agreed."""
        self._keyboard = keyboard
        self._typed = typed
        self._asked = False
        self._root: RootLooker | None = None
        self._one_at_a_time = threading.Lock()

    def run(self, call: ClientCall) -> Outcome:
        try:
            query = tools.plan(call.event.name, call.event.arguments)
            permitted = call.permit("call", detail=query.detail, paths=query.paths)
        except ZinoError as error:
            return Outcome(False, f"Not run: {error.message}")
        call.started(query.detail[:200])
        scope = Scope(permitted.hidden_paths, partial(self._approve, call), call.cancelled)
        scope.may_resolve = partial(self._may_resolve, call)
        scope.withheld = permitted.withheld_tools
        try:
            ok, text = True, query.run(scope)
        except (ZinoError, OSError) as error:
            ok, text = False, str(error)
        as_root = None
        if scope.lacking:
            as_root = self._as_listed(call) or self._as_root(call, query, scope)
        ok, text = as_root or (ok, text + scope.missing())
        return Outcome(ok, text.encode(errors="replace").decode())

    def close(self) -> None:
        if self._root:
            self._root.close()

    def _as_listed(self, call: ClientCall) -> tuple[bool, str] | None:
        """Through zino-host, which asks nobody. It sees only the paths that root has listed."""
        # So sudo is better where it has been allowed, and for adding up whole disks.
        is_better = self.sudo_allowed or (self._keyboard and call.event.name == "disk_use")
        if location.is_in_use() and not is_better:
            with contextlib.suppress(ZinoError):
                if (looked := call.look_as_root()).ok:
                    return True, looked.text
        return None

    def _as_root(self, call: ClientCall, query: Query, scope: Scope) -> tuple[bool, str] | None:
        """None if it has to do without."""
        if self._keyboard is None:
            return None
        from zino_host_tools.as_root import Order

        def permit(*paths: str) -> bool:
            return _is_permitted(call, "call", detail=query.detail, paths=paths)

        need: dict[str, object] = {"detail": f"as root: {query.detail}", "paths": query.paths}
        need["confirm"] = "it looks through sudo"
        event = call.event
        order = Order(
            event.name, event.arguments, query.paths, scope.hidden, scope.callers, scope.withheld
        )
        answers: dict[str, Callable[..., bool]] = {"permit": permit}
        answers |= {"approve": scope.approve, "may_resolve": scope.may_resolve}
        with self._one_at_a_time, contextlib.suppress(ZinoError):
            if scope.needed() and not self._asked:
                self._ask(call, scope.needed(), need)
            elif self.sudo_allowed:
                call.permit("call", answer="yes", **need)
            if self.sudo_allowed and (root := self._looker(call)):
                return root.run(order, answers, call.cancelled.is_set)
        return None

    def _ask(self, call: ClientCall, needed: list[str], need: dict[str, object]) -> None:
        """The daemon may forbid the question, and records the answer. It can't give it."""
        from ..terminal import consent
        from .sudo_look import may_sudo

        assert self._keyboard
        self._asked = True
        if not may_sudo():
            return
        call.permit("call", answer="pending", **need)
        shown = [
            Section("Only root can see:", "\n".join(needed)),
            Section("Look through sudo:", _WHAT_A_YES_DOES),
        ]
        with terminal_taken():
            answer = consent.ask(shown, "Look?", self._keyboard, call.cancelled.is_set)
        call.permit("call", answer="yes" if answer.choice else "no", reason=answer.reason, **need)
        self.sudo_allowed = bool(answer.choice)

    def _looker(self, call: ClientCall) -> RootLooker | None:
        """A call that is cancelled takes it along, so the next may need a new one."""
        from .sudo_look import RootLooker

        if not (self._root and self._root.running):
            with terminal_taken():
                try:
                    self._root = RootLooker(call.cancelled.is_set)
                except ZinoError as error:
                    self._root, self.sudo_allowed = None, False
                    if error.code != "cancelled" and not call.cancelled.is_set():
                        complain(f"nothing is looked at as root: {error.message}")
        return self._root

    def _may_resolve(self, call: ClientCall, name: str) -> bool:
        return is_named(name, self._typed) or _is_permitted(call, "host", subject=f"{name}:53")

    def _approve(self, call: ClientCall, path: str, why: str) -> bool:
        if self._keyboard is None:
            return False
        from ..terminal import consent

        need = {"detail": path, "paths": [path], "confirm": why}
        shown = [Section(f"The model asks to read a file that is secret, as {why}:", path)]
        with terminal_taken():
            call.permit("call", answer="pending", **need)
            question = "Send it to the model's provider?"
            answer = consent.ask(shown, question, self._keyboard, call.cancelled.is_set)
            said = "yes" if answer.choice else "no"
            call.permit("call", answer=said, reason=answer.reason, **need)
        return bool(answer.choice)


def _is_permitted(call: ClientCall, kind: str, **need: object) -> bool:
    try:
        call.permit(kind, **need)
    except ZinoError:
        return False
    return True
