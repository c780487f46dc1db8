"""List, show, run and resume workflows. The graph runs in this process, and each step is a turn."""

import argparse
import os
import sys
from dataclasses import asdict
from pathlib import Path

from zino_common import api
from zino_common.errors import ZinoError
from zino_common.files import decode_text
from zino_common.rejoining import daemon_left
from zino_common.typed import decode
from zino_sdk.workflow import NodeError, definition, reading

from .. import exits, piped, turn
from ..client import Client
from ..output import complain, harmless, print_json, print_table, visible, when
from ..workflows import workflow_runs
from ..workflows.workflow_runs import Run
from ..workflows.workflow_steps import Steps

_ACTIONS = {
    "list": None,
    "show": "a workflow's name or file",
    "run": "a workflow's name or file",
    "runs": None,
    "resume": "a run's id",
    "forget": "a run's id",
}


def arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("action", nargs="?", choices=_ACTIONS, default="list")
    add("subject", nargs="?", metavar="NAME|FILE|RUN")
    add("message", nargs="*", metavar="MESSAGE", help="with piped input, it is {{input}}")
    add("--mermaid", action="store_true", help="show it as a Mermaid flowchart")
    add("-c", "--channel", metavar="NAME", help="for the steps that name none")
    add("-m", "--model", metavar="NAME", help="for the steps that name none")
    add("--project", metavar="NAME", help="the project that a new channel lies in")
    add("--mode", choices=turn.MODES, help="ask, deny, accept edits, or allow what needs approval")
    add("--wait", action="store_true", help="leave approvals for `zino-cli approvals`")
    add("-n", "--no-stdin", action="store_true", help="don't read piped input")


def run(options: argparse.Namespace) -> int:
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
            return _go(options, _new(options), kept=False)
        case "resume":
            return _go(options, workflow_runs.load(options.subject), kept=True)
    return exits.OK


def _list(options: argparse.Namespace) -> None:
    with Client(options.socket) as client:
        listed = client.call("workflow.list")
    if options.json:
        return print_json(listed)
    rows = [(w["name"], w["problem"] or w["description"].strip()) for w in listed["workflows"]]
    return print_table(("WORKFLOW", "DESCRIPTION"), rows)


def _find(options: argparse.Namespace) -> tuple[str, api.Workflow]:
    """A bare name is never a file, so the working folder can't stand in for what is installed."""
    if "/" in (named := options.subject) or named.endswith((".yaml", ".yml")):
        workflow = reading.read(Path(named))
        if any(step.schema is not None for step in workflow.steps.values()):
            _check_schemas(options, workflow)
        return Path(named).stem, workflow
    with Client(options.socket) as client:
        return named, decode(api.Workflow, client.call("workflow.show", name=named))


def _check_schemas(options: argparse.Namespace, workflow: api.Workflow) -> None:
    try:
        with Client(options.socket) as client:
            client.result(client.open("workflow.check", **asdict(workflow)), seconds=None)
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
    return print(harmless("\n\n".join(filter(None, (about, drawn)))))


def _runs(options: argparse.Namespace) -> None:
    runs = []
    for run_id in workflow_runs.ids():
        try:
            runs.append(workflow_runs.load(run_id))
        except ZinoError as error:
            complain(error.message)
    runs.sort(key=lambda run: run.began)
    if options.json:
        keys = ("run_id", "name", "began", "message")
        return print_json({"runs": [{key: getattr(run, key) for key in keys} for run in runs]})
    rows = [(run.run_id, when(run.began), run.name, run.message[:40]) for run in runs]
    return print_table(("RUN", "BEGAN", "WORKFLOW", "INPUT"), rows)


def _new(options: argparse.Namespace) -> Run:
    name, workflow = _find(options)
    given = "" if options.no_stdin else piped.read()
    given = given if isinstance(given, str) else piped.inline(given, "for a workflow")
    typed = " ".join(decode_text(os.fsencode(word)) for word in options.message).strip()
    message = "\n\n".join(filter(None, (typed, given)))
    return Run(
        name, workflow, message, bool(given), options.channel, options.project, options.model
    )


def _go(options: argparse.Namespace, run: Run, *, kept: bool) -> int:
    steps = Steps(run, options.socket, mode=options.mode, wait=options.wait)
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
        print(harmless(output) if sys.stdout.isatty() else output)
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
