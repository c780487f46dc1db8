"""The tool with which an agent makes jobs. The user confirms each change."""

import json
import time

from zino_common import api, ops
from zino_common.errors import ZinoError, advise
from zino_common.prompt.record import Call, Result
from zino_common.schedule import checks, definitions

from ..authority.tokens import Tokens
from ..turn.state import OpenTurn
from .scheduler import Scheduler
from .store import StoredJob


async def job(scheduler: Scheduler, tokens: Tokens, turn: OpenTurn, call: Call) -> Result:
    user = turn.scope.caller.user
    await scheduler.refresh()
    action, name = call.arguments["action"], call.arguments.get("name")
    if action == "list":
        lines = [_described(job) for job in scheduler.jobs.values() if job.owner == user]
        return Result(call.call_id, True, "\n".join(lines) or "There are no jobs.")
    if action == "add":
        return Result(call.call_id, True, await _add(turn, call, scheduler, tokens))
    if not (found := scheduler.jobs.get((user, str(name)))):
        names = [job.name for job in scheduler.jobs.values() if job.owner == user]
        advice = advise(str(name), names) if names else "there are no jobs"
        raise ZinoError("not_found", f"There is no job named {name!r}; {advice}")
    await _confirm(turn, call, f"remove the job {name}", found.definition)
    await scheduler.remove(found)
    return Result(call.call_id, True, "Removed.")


async def _add(turn: OpenTurn, call: Call, scheduler: Scheduler, tokens: Tokens) -> str:
    root, wanted = turn.root.entry, definitions.from_tool_call(call.arguments)
    definition = wanted.definition
    # It gets no more than this turn has.
    role = turn.root.scope.role
    shared = role.name != "default" and role.layer not in ("user", "folder")
    definition.agent, definition.rules = role.name if shared else None, root.rules
    definition.project = root.ticket.project
    held = await tokens.of(root.ticket.user)
    definition.chat = any(each.chat for each in held if each.name == root.ticket.token)
    scheduler.check(turn.scope.caller, wanted)
    # In the job's own channel, a trial would wait for this very turn.
    trial = call.arguments.get("trial", not definition.at)
    trial = trial and root.ticket.channel != f"job-{wanted.name}"
    what = f"make the job {wanted.name}" + ", and try it once now" * trial
    await _confirm(turn, call, what, definition)
    made = await scheduler.add(turn.scope.caller, wanted)
    place = "the user's paired chat accounts" if definition.chat else f"the channel {made.channel}"
    said = f"Made: {_described(made)}\nIts results go to {place}."
    if warning := checks.warning(definition.check, definition.look):
        said += f"\nWarning: {warning}."
    if not trial:
        return said

    def relay(event: api.JobEvent) -> None:
        if isinstance(event, api.Approval | api.Decided | api.Denied):
            turn.authorizer.tell(event)

    run = await scheduler.run_now(made, trial=True, approvals=root.approvals, listener=relay)
    try:
        record = await scheduler.ended(run)
    finally:
        run.cancel()
    # Only ZINO's own words, as the result may hold outside content.
    return "\n".join([said, f"Its trial run: {record.outcome}.", *record.denied])


async def _confirm(turn: OpenTurn, call: Call, what: str, definition: api.JobDefinition) -> None:
    shown = {key: value for key, value in vars(definition).items() if value and key != "rules"}
    if not definition.check:
        del shown["executor"]
    detail = "\n".join(f"{key}: {value}".replace("\n", "\n  ") for key, value in shown.items())
    reason = "a job runs with your rights while you are away"
    await turn.authorizer.confirm(
        call, ops.Need(call.call_id, "last", what, detail, confirm=reason)
    )


def _described(job: StoredJob) -> str:
    due = None if job.paused else job.next_due
    when = time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(due)) if due else "not scheduled"
    message = json.dumps(job.definition.message[:200], ensure_ascii=False)
    return f"{job.name}, next run: {when}, message: {message}"
