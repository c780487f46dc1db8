"""List, show, run and resume workflows. The graph runs in this process, and each step is a turn."""

from __future__ import annotations

import argparse
import asyncio
import sys
import threading
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from zino_common import api
from zino_common.errors import ZinoError
from zino_common.ops import StepQuestion
from zino_common.typed import decode
from zino_sdk import threads
from zino_sdk.client.blocking import Client, call
from zino_sdk.client.reconnect import daemon_left
from zino_sdk.workflow import NodeError, definition, reading

from .. import exits
from ..terminal import approvals
from ..terminal.keyboard import find_keyboard
from ..terminal.output import complain, note, print_json, sanitize, show, table, visible, when
from ..user_files import inputs, instructions, rules, sync, workflow_runs
from ..user_files.workflow_runs import Run
from .parser import MODES, Parser

_ACTIONS = {
    "list": None,
    "show": "a workflow's name or file",
    "run": "a workflow's name or file",
    "runs": None,
    "resume": "a run's id",
    "forget": "a run's id",
}
_CANCEL_SECONDS = 5


def workflow_command(parser: Parser) -> int:
    add = parser.add
    add("action", nargs="?", choices=_ACTIONS, default="list")
    add("subject", nargs="?", metavar="NAME|FILE|RUN")
    add("message", nargs="*", metavar="MESSAGE", help="with piped input, it is {{input}}")
    add("--mermaid", action="store_true", help="show it as a Mermaid flowchart")
    add("-c", "--channel", metavar="NAME", help="for the steps that name none")
    add("-m", "--model", metavar="NAME", help="for the steps that name none")
    add("--project", metavar="NAME", help="the project that a new channel lies in")
    add("--mode", choices=MODES, help="ask, deny, accept edits, or allow what needs approval")
    add("--wait", action="store_true", help="leave approvals for `zino-cli approvals`")
    add("-n", "--no-stdin", action="store_true", help="don't read piped input")
    options = parser.parse()
    action, wanted = options.action, _ACTIONS[options.action]
    if bool(wanted) != bool(options.subject) or (options.message and action != "run"):
        raise ZinoError("usage", f"`workflow {action}` takes {wanted or 'no argument'}")
    match action:
        case "list":
            _list(options)
        case "show":
            _show(options)
        case "runs":
            _runs(options)
        case "forget":
            workflow_runs.forget(options.subject)
        case "run":
            return _execute(options, _new(options), kept=False)
        case "resume":
            return _execute(options, workflow_runs.load(options.subject), kept=True)
    return exits.OK


def _list(options: argparse.Namespace) -> None:
    listed: api.Workflows = call(options.socket, "workflow.list")
    rows = [(each.name, each.problem or each.description.strip()) for each in listed.workflows]
    show(options.json, listed, table(("WORKFLOW", "DESCRIPTION"), rows))


def _find(options: argparse.Namespace) -> tuple[str, api.Workflow]:
    """A bare name is never a file, so the working folder can't stand in for what is installed."""
    if "/" in (named := options.subject) or named.endswith((".yaml", ".yml")):
        workflow = reading.read(Path(named))
        if any(step.schema is not None for step in workflow.steps.values()):
            _check_schemas(options, workflow)
        return Path(named).stem, workflow
    return named, decode(api.Workflow, call(options.socket, "workflow.show", name=named))


def _check_schemas(options: argparse.Namespace, workflow: api.Workflow) -> None:
    try:
        call(options.socket, "workflow.check", None, **asdict(workflow))
    except ZinoError as error:
        if not daemon_left(error):
            raise ZinoError(error.code, f"{options.subject}: {error.message}") from None
        if options.action != "show":
            raise
        complain("its schemas were not checked, as zino-daemon can't be reached")


def _show(options: argparse.Namespace) -> None:
    name, workflow = _find(options)
    if options.json:
        return print_json({"name": name, **asdict(workflow)})
    drawn = definition.graph(name, workflow).visualize("mermaid" if options.mermaid else "text")
    about = "" if options.mermaid else workflow.description.strip()
    return print(sanitize("\n\n".join(filter(None, (about, drawn)))))


def _runs(options: argparse.Namespace) -> None:
    runs = []
    for run_id in workflow_runs.ids():
        try:
            runs.append(workflow_runs.load(run_id))
        except ZinoError as error:
            complain(error.message)
    runs.sort(key=lambda run: run.began)
    keys = ("run_id", "name", "began", "message")
    listed = [{key: getattr(run, key) for key in keys} for run in runs]
    rows = [(run.run_id, when(run.began), run.name, run.message[:40]) for run in runs]
    show(options.json, {"runs": listed}, table(("RUN", "BEGAN", "WORKFLOW", "INPUT"), rows))


def _new(options: argparse.Namespace) -> Run:
    name, workflow = _find(options)
    given = "" if options.no_stdin else inputs.inline(inputs.piped(), "for a workflow")
    typed = inputs.message(options.message).strip()
    message = "\n\n".join(filter(None, (typed, given)))
    return Run(
        name, workflow, message, bool(given), options.channel, options.project, options.model
    )


def _execute(options: argparse.Namespace, run: Run, *, kept: bool) -> int:
    steps = _Steps(run, options.socket, mode=options.mode, wait=options.wait)
    kept = kept or _keep(run)
    print(visible(f"run {run.run_id} of {run.name}"), file=sys.stderr, flush=True)
    graph = definition.graph(run.name, run.workflow, steps.ask)
    start = definition.start(run.message, outside=run.outside)
    advice = f"to go on: zino-cli workflow resume {run.run_id}"
    try:
        result = graph.run(start, checkpoint=run.checkpoint if kept else None, run_id=run.run_id)
    except NodeError as error:
        code = error.__cause__.code if isinstance(error.__cause__, ZinoError) else error.code
        raise ZinoError(code, f"{error}; {advice}" if kept else error.message) from None
    except KeyboardInterrupt:
        if kept:
            complain(advice)
        raise
    output = definition.output(run.workflow, result)
    if options.json:
        answers = {name: result.state[name] for name in result.executed}
        fields = {"executed": result.executed, "skipped": result.skipped, "answers": answers}
        print_json({"run_id": run.run_id, "output": output, **fields})
    else:
        print(sanitize(output) if sys.stdout.isatty() else output)
    sys.stdout.flush()  # The run is dropped only once its output is safely out.
    if kept:
        workflow_runs.forget(run.run_id)
    return exits.OK


def _keep(run: Run) -> bool:
    """A service's account may have no home."""
    try:
        workflow_runs.save(run)
    except OSError as error:
        problem = f"{error.filename or 'its record'}: {error.strerror}"
        complain(f"this run can't be resumed ({problem}); set XDG_STATE_HOME to a folder of yours")
        return False
    return True


class _Steps:
    """Runs a workflow's steps as turns, each on a connection and in a thread of its own."""

    def __init__(self, run: Run, socket: str, *, mode: str | None, wait: bool) -> None:
        self._run = run
        self._socket = socket
        self._keyboard = None if wait else find_keyboard()
        self._screen = threading.Lock()
        """Held while a question is shown, so that no other step prints over it."""
        with Client(socket) as client:
            bundles = sync.send_all(client)
        self._fields = {
            "project": run.project,
            "approvals": "wait" if wait else "client" if self._keyboard else "none",
            "mode": mode,
            "rules": rules.read(),
            "instructions": instructions.read(),
            "bundles": bundles,
        }

    async def ask(self, question: StepQuestion) -> api.Answer:
        run = self._run
        ask = definition.turn(run.workflow.steps[question.step], question, run.run_id)
        ask.channel_id, ask.model = ask.channel_id or run.channel, ask.model or run.model
        with Client(self._socket) as client:
            client.open("turn.run", **asdict(ask) | self._fields)
            attending = asyncio.create_task(threads.call(self._show_step, client, question))
            try:
                return decode(api.Answer, await asyncio.shield(attending))
            except asyncio.CancelledError:
                client.cancel()
                ending = asyncio.gather(attending, return_exceptions=True)
                await asyncio.wait([ending], timeout=_CANCEL_SECONDS)
                raise

    def _show_step(self, client: Client, question: StepQuestion) -> api.Answer:
        step = question.step
        self._say(step, "started" if question.attempt == 1 else f"try {question.attempt}")
        events: Iterator[api.TurnEvent] = client.events(None)
        for event in events:
            match event.type:
                case "approval":
                    with self._screen:
                        approvals.handle(event, client, self._keyboard)
                case "tool_start":
                    self._say(step, f"[{event.name}] {event.description}")
                case "denied":
                    self._say(step, f"[{event.tool}] {' '.join(event.message.splitlines())}")
        answer: api.Answer = client.result()
        self._say(step, "done" if answer.stop_reason == "answer" else "stopped")
        return answer

    def _say(self, step: str, news: str) -> None:
        with self._screen:
            note(f"{step}: {news}")
