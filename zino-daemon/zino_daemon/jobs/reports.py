"""Tells a run's end to the log, the channel, and the job's addresses. No model is needed."""

import logging
import time
from dataclasses import replace
from typing import TYPE_CHECKING

from zino_common import api, ops
from zino_common.errors import ZinoError
from zino_common.escaping import escaped
from zino_common.prompt import tokens
from zino_common.prompt.record import Text, Turn
from zino_common.wire.operation import Ticket

from .store import StoredJob

if TYPE_CHECKING:
    from ..parts import Parts

log = logging.getLogger(__name__)

TROUBLE = ("failed", "missed", "interrupted")

_LOGGED_BYTES = 4000


def subject(run: api.JobRun) -> str:
    return f"ZINO job {run.job}: {run.outcome}"


def body(run: api.JobRun) -> str:
    advice = [f"`zino-cli jobs trial {run.job}` asks for what it needs."] if run.denied else []
    return "\n\n".join(filter(None, [run.text, *run.denied, *advice]))


def to_log(run: api.JobRun, text: str, *, trouble: bool) -> None:
    # Indented, so that no line of a model's can pass for one of the log's.
    text = escaped(tokens.shorten(text, _LOGGED_BYTES)).replace("\n", "\n  ")
    fields = {"ZINO_JOB": run.job, "ZINO_USER": run.owner, "ZINO_JOB_OUTCOME": run.outcome}
    what = ": ".join(filter(None, (run.outcome, text)))
    level = logging.WARNING if trouble else logging.INFO
    log.log(level, "job %s of %s: %s", run.job, run.owner, what, extra=fields)


def for_sending(job: StoredJob, run: api.JobRun) -> ops.Deliver:
    payload = {key: value for key, value in vars(run).items() if key != "undelivered"}
    return ops.Deliver(
        "report",
        subject(run),
        body(run),
        job.definition.mail_to,
        job.definition.webhook,
        {"version": 1, "channel_id": job.channel, **payload},
        dry=run.trigger == "trial",
    )


async def to_channel(
    parts: "Parts", job: StoredJob, of: Ticket, run: api.JobRun, text: str
) -> None:
    """As a turn that no model took part in. zino-mem stores it once, however often it is sent."""
    if not (memory := parts.services.links.get("mem")):
        return
    if parts.memory_is_on_reserve:
        raise ZinoError("storage", "the disk is full")
    of = replace(of, lease=f"report-{run.run_id}")
    history = parts.services.settings.memory.history
    opening = ops.OpenChannel(job.definition.project, None, history, None)
    async with parts.leases.holding(of, wait=True), parts.tickets.issue(of) as ticket:
        outside = bool((await parts.grants.standing(of)).marked)
        turn = Turn(run.run_id, time.time(), subject(run), [Text(text)], "answer", outside=outside)
        try:
            await memory.call(ops.OPEN_CHANNEL, opening, ticket)
        except ZinoError as error:
            if error.code == "unavailable":
                raise
            # The channel lies in another project, which may be what is being reported.
            opening.project = None
            await memory.call(ops.OPEN_CHANNEL, opening, ticket)
        await memory.call(ops.STORE_TURN, turn, ticket)
