"""The tools host_plan, host_edit and host_run. The last two are plans of one step."""

import json
import os
import signal
from collections.abc import Callable

from zino_common.errors import ZinoError
from zino_common.prompt import tokens
from zino_plans import plan as plans
from zino_preview.file_preview import Misfit
from zino_sdk.client.calls import ClientCall, Outcome

from ..plans.applying import Application, Applied, say
from ..terminal.keyboard import Keyboard, terminal_taken

MAX_MISFITS = 8
"""Edits in one turn that don't fit their file."""
_READERS = {"host_plan": plans.read, "host_edit": plans.of_edit, "host_run": plans.of_run}


class HostWrite:
    """For one turn."""

    def __init__(
        self, keyboard: Keyboard, channel: str | None, may_look: Callable[[], bool]
    ) -> None:
        self._keyboard = keyboard
        self._channel = channel
        self._may_look = may_look
        self._misfits = 0

    def run(self, call: ClientCall) -> Outcome:
        referee, cancelled = _Referee(call), call.cancelled.is_set
        application = Application(referee, self._keyboard, cancelled, may_look=self._may_look())
        try:
            with terminal_taken():
                return self._apply(call, referee, application)
        except ZinoError as error:
            self._misfits += isinstance(error, Misfit)
            if not referee.denied:
                with terminal_taken():
                    say(f"[{call.event.name}] {error.message}")
            return Outcome(False, f"Not run: {error.message}")
        finally:
            if application.interrupted:
                os.kill(os.getpid(), signal.SIGINT)

    def _apply(self, call: ClientCall, referee: "_Referee", application: Application) -> Outcome:
        name, room = call.event.name, max(call.event.output_bytes - 200, 200)
        plan, alone = _READERS[name](call.event.arguments), name == "host_run"
        if name == "host_plan":
            referee.tools = plan.tools
        if plan.paths and self._misfits >= MAX_MISFITS:
            raise ZinoError("forbidden", f"{MAX_MISFITS} edits in this turn didn't fit their file")
        shown = application.ask(plan, name)
        shown.record.channel, shown.record.turn_id = self._channel, call.event.turn_id
        about = (
            plan.goal
            if name == "host_plan"
            else plan.steps[0].command or shown.record.entries[0].step.path
        )
        call.started(" ".join(about.split())[:200])
        done = application.apply(shown, headings=not alone)
        if alone and done.record:
            return _of_command(done, room)
        output = tokens.shorten(done.output.strip(), max(room - len(done.summary.encode()), 200))
        return Outcome(done.ok, f"{done.summary}\n{output}".strip())


def _of_command(done: Applied, room: int) -> Outcome:
    end = ""
    if done.stopped:
        end = f"[{'still running' if done.status is None else 'stopped'}: {done.stopped}]"
    elif done.status:
        end = f"[exit status {done.status}]"
    say(end)
    text = f"{tokens.shorten(done.output.rstrip(chr(10)), room)}\n{end}".strip("\n")
    return Outcome(done.ok, text or "[no output]", done.status)


class _Referee:
    """For one call."""

    def __init__(self, call: ClientCall) -> None:
        self.tools = [call.event.name]
        self.denied = False
        self._call = call

    def __call__(self, answer: str, paths: list[str], reason: str = "") -> None:
        name, arguments = self._call.event.name, self._call.event.arguments
        detail = (
            arguments["command"]
            if name == "host_run"
            else json.dumps(arguments, ensure_ascii=False)
        )
        need = {
            "detail": detail,
            "paths": paths,
            "confirm": "it acts on the host",
            "reason": reason,
        }
        try:
            for tool in self.tools if answer == "pending" else [name]:
                self._call.permit("call", subject=tool, answer=answer, **need)
        except ZinoError:
            self.denied = True  # The turn's events say so.
            raise
