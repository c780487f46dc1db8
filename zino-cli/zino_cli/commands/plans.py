"""List, show, apply or drop plans for the host; confirm one, or finish taking one back."""

from __future__ import annotations

import argparse
import contextlib
import itertools
import os
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from zino_common.errors import ZinoError, brief
from zino_host_tools import accounts
from zino_plans import plan as plans
from zino_plans.plan import Step
from zino_preview import outcome, preview
from zino_preview.file_preview import diff
from zino_preview.section import Section
from zino_sdk.client.blocking import Client, call

from .. import exits
from ..plans import applying, records, recovery, runner
from ..plans.records import Found
from ..terminal import consent
from ..terminal.keyboard import Keyboard, require_keyboard, terminal_taken
from ..terminal.output import complain, sanitize, shortened, show, table, when
from ..user_files import rules
from .parser import Parser

if TYPE_CHECKING:
    from zino_common import api

_FORMS = {
    "list": "",
    "show": "ID",
    "apply": "ID",
    "drop": "ID",
    "confirm": "[ID]",
    "recover": "[ID]",
}
_LISTED = 10
"""Of the plans that are over."""


def plans_command(parser: Parser) -> int:
    parser.add("--all", action="store_true", help="list all that are kept, not the latest ten")
    parser.add("--force", action="store_true", help="confirm from the connection that applied it")
    parser.add_user()
    options, action, words = parser.parse_action(**_FORMS)
    if action == "list":
        return _list(options)
    act = {"show": _show, "apply": _apply, "drop": _drop, "confirm": _confirm, "recover": _recover}
    return act[action](options, words[0])


def _list(options: argparse.Namespace) -> int:
    kept, waiting = _kept(options), records.unsettled()
    rows = [
        _row(each) for each in kept if options.all or each in waiting or each in kept[-_LISTED:]
    ]
    try:
        proposed = _proposed(options)
    except ZinoError as error:  # After a plan has gone wrong, the daemon may well be down.
        complain(f"proposed plans are left out: {error.message}")
        proposed = []
    rows += [
        {"plan_id": each.plan_id, "time": each.time, "state": "proposed", "goal": each.plan["goal"]}
        | {"channel_id": each.channel_id, "turn_id": each.turn_id}
        for each in proposed
    ]
    cells = [
        (r["plan_id"], when(r["time"]), r["state"], r["channel_id"] or "", shortened(r["goal"], 70))
        for r in sorted(rows, key=lambda row: row["time"])
    ]
    show(options.json, {"plans": rows}, table(("ID", "TIME", "STATE", "CHANNEL", "GOAL"), cells))
    return exits.OK


def _row(found: Found) -> dict[str, Any]:
    record = found.record
    state = "half done" if found.is_half_done else record.state
    row = {"plan_id": _id(found), "time": recovery.started(record), "state": state}
    return row | {"goal": record.goal, "channel_id": record.channel, "turn_id": record.turn_id}


def _show(options: argparse.Namespace, plan_id: str) -> int:
    if found := next((each for each in _kept(options) if _id(each) == plan_id), None):
        record, result = found.record, _row(found)
        result["stays"] = record.stays
        shown = [
            Section(f"{result['state'].capitalize()}; begun {when(result['time'])}:", record.goal)
        ]
        plan = plans.Plan(
            record.goal, [e.step for e in record.entries], record.check, record.reload
        )
        diffs = [each.diff for each in record.entries]
        end = [Section("Taken back, as:", "\n".join([record.why, *record.stays]))] * bool(
            record.why
        )
        result["plan"] = asdict(plan)
    else:
        proposal = _proposal(options, plan_id)
        result, goal = dict(vars(proposal)), proposal.plan["goal"]
        plan = plans.Plan(goal, []) if proposal.action else plans.read(proposal.plan)
        shown, diffs = [*_origin(proposal), Section("Its goal:", plan.goal)], [""] * len(plan.steps)
        end = [
            Section(f"`zino-cli plans apply {plan_id}` checks it against the machine, and asks.")
        ]
    for number, (step, known) in enumerate(zip(plan.steps, diffs, strict=True), 1):
        shown.append(
            Section(f"{number}. {step.do.title()}:", _described(step, known), bool(step.path))
        )
    shown += preview.last_commands(plan)
    show(options.json, result, *consent.lines(shown + end, sys.stdout))
    return exits.OK


def _described(step: Step, known_diff: str) -> str:
    texts = (step.old, step.new) if step.content is None else (None, step.content)
    old, new = (
        None if text is None else text.removesuffix("\n").encode() + b"\n" for text in texts
    )
    keys = ("mode", "owner", "recursive", "target", "action", "undo")
    lines = [step.path or step.name or step.command or " ".join(step.packages)]
    lines += [f"{key}: {value}" for key in keys if (value := getattr(step, key))]
    return "\n".join([*lines, known_diff or diff(old, new)])


def _apply(options: argparse.Namespace, plan_id: str) -> int:
    proposal = _proposal(options, plan_id)
    keyboard = require_keyboard("applying a plan asks first")
    with contextlib.closing(_Referee(options, plan_id)) as referee:
        application = applying.Application(referee, keyboard)
        with terminal_taken():
            if proposal.action:
                done = _apply_action(options, proposal, referee, keyboard)
            else:
                shown = application.ask(plans.read(proposal.plan), origin=_origin(proposal))
                shown.record.turn_id = proposal.turn_id
                done = application.apply(shown)
        if done.ok:
            referee.note_applied()
    with contextlib.suppress(ZinoError):  # The plan may have stopped the daemon.
        if proposal.channel_id and proposal.user == accounts.user(os.geteuid()):
            goal = proposal.plan["goal"]
            text = f"The user tried the proposed plan {goal!r}. {done.summary[:4000]}"
            call(options.socket, "plan.report", channel_id=proposal.channel_id, text=text)
    if options.json:
        show(True, {"plan_id": plan_id, "applied": done.ok, "summary": done.summary})
    return exits.INTERRUPTED if application.interrupted else exits.OK if done.ok else exits.FAILED


class _Referee:
    """While the connection that carried the yes is open, nobody else applies the plan."""

    def __init__(self, options: argparse.Namespace, plan_id: str) -> None:
        self._socket, self._rules = options.socket, rules.read()
        self._which = {"plan_id": plan_id, "user": options.user}
        self._open = contextlib.ExitStack()

    def __call__(self, answer: str, paths: list[str], reason: str = "") -> None:
        self._client = self._open.enter_context(Client(self._socket))
        asked = {"answer": answer, "paths": paths, "rules": self._rules}
        self._client.call("plan.permit", **asked, **self._which)

    def note_applied(self) -> None:
        try:
            self._client.call("plan.drop", applied=True, **self._which)
        except ZinoError:  # The plan may have restarted the daemon, or stopped it.
            with contextlib.suppress(ZinoError):
                call(self._socket, "plan.drop", applied=True, **self._which)

    def close(self) -> None:
        self._open.close()


def _apply_action(
    options: argparse.Namespace, proposal: api.Proposal, referee: _Referee, keyboard: Keyboard
) -> applying.Applied:
    from zino_common.root import actions
    from zino_common.root.requests import Change

    from ..plans import listed

    change = Change(action=proposal.action, parameters=dict(proposal.parameters))
    request = listed.Request(options.user or listed.own_name(), change)
    request.ask(keyboard, referee, _origin(proposal))
    outcome = request.apply(turn_id=proposal.turn_id)
    applying.say(listed.told(outcome))
    return applying.Applied(actions.succeeded(outcome), outcome.summary)


def _drop(options: argparse.Namespace, plan_id: str) -> int:
    found = [each for each in _kept(options) if _id(each) == plan_id]
    if not found:
        call(options.socket, "plan.drop", plan_id=plan_id, user=options.user)
    elif not found[0].is_half_done:
        raise ZinoError("conflict", f"{plan_id} is neither proposed nor half done")
    else:
        heading = (
            "Leave the machine as it is, and delete all that was saved to take back this plan:"
        )
        keyboard = require_keyboard("dropping a half-done plan asks first")
        with terminal_taken():
            if not consent.ask([Section(heading, found[0].record.goal)], "Drop?", keyboard).choice:
                raise ZinoError("forbidden", "nothing was dropped")
        _keep(found, "drop")
    show(options.json, {"plan_id": plan_id}, f"dropped {sanitize(plan_id)}")
    return exits.OK


def _confirm(options: argparse.Namespace, plan_id: str) -> int:
    found = [each for each in _unsettled(plan_id) if each.record.state == "unconfirmed"]
    if not found:
        raise ZinoError("not_found", "no plan waits to be confirmed; `zino-cli plans` lists them")
    here = os.environ.get("SSH_CONNECTION")
    if not options.force and any(each.record.connection == here for each in found):
        problem = "this SSH connection was open before the plan, so it proves nothing"
        raise ZinoError("conflict", f"{problem}; log in anew and confirm there, or give --force")
    _keep(found, "confirm")
    said = (f"confirmed: {sanitize(each.record.goal)}" for each in found)
    show(options.json, {"confirmed": list(map(_id, found))}, *said)
    return exits.OK


def _recover(options: argparse.Namespace, plan_id: str) -> int:
    found = [each for each in _unsettled(plan_id) if plan_id or recovery.is_due(each)]
    done = recovery.finish(found) if found else []
    records.tell_the_model(options.socket, None)
    result = [{"goal": each.goal, "state": each.state, "stays": each.stays} for each in done]
    said = sanitize("\n".join(map(outcome.of_undo, done))) or "no plan is half done"
    show(options.json, {"plans": result}, said)
    return exits.OK if all(each.state == "reverted" for each in done) else exits.FAILED


def _keep(found: list[Found], order: str) -> None:
    with terminal_taken():
        for sudo, same in itertools.groupby(found, lambda each: each.sudo):
            runner.run({"do": order, "folders": [e.folder for e in same]}, sudo=sudo).require()


def _kept(options: argparse.Namespace) -> list[Found]:
    """With the commands that zino-host has run, as nobody may have seen those."""
    own = [e for e in records.every(options.user) if e.record.revertible or e.record.allowed_as]
    return own + [each for each in records.unsettled() if each not in own]


def _unsettled(plan_id: str) -> list[Found]:
    found = [each for each in records.unsettled() if plan_id in ("", _id(each))]
    if plan_id and not found:
        raise ZinoError("not_found", f"no plan {brief(plan_id)} is half done or unconfirmed")
    return found


def _id(found: Found) -> str:
    """Short enough to type: the milliseconds of its time, in hexadecimal."""
    return f"{int(found.record.plan_id) // 1_000_000:x}"[-8:]


def _proposed(options: argparse.Namespace) -> list[api.Proposal]:
    listed: api.Proposals = call(options.socket, "plan.list", user=options.user)
    return listed.plans


def _proposal(options: argparse.Namespace, plan_id: str) -> api.Proposal:
    for each in _proposed(options):
        if each.plan_id == plan_id:
            return each
    raise ZinoError(
        "not_found", f"no plan {brief(plan_id)} is proposed; `zino-cli plans` lists them"
    )


def _origin(proposal: api.Proposal) -> list[Section]:
    place = f"{proposal.user}, in {proposal.channel_id or 'no channel'}"
    caveat = ", after reading outside content such as logs" * proposal.outside
    return [Section(f"The model proposed this {when(proposal.time)}{caveat}, for:", place)]
