"""What became of a proposal, in words for its user and for the model."""

import re
import time

from zino_common import api
from zino_common.errors import clipped
from zino_common.root import actions
from zino_common.root.requests import Outcome

from .applications import Application

_OUTPUT_SHOWN = 1500
_LONGEST_SUMMARY = 4000
_HEADINGS = {
    "applied": "Applied",
    "unconfirmed": "Applied, but not confirmed",
    "undone": "Undone",
    "half done": "Half done",
    "running": "Outcome unknown",
}


def for_chat(application: Application, outcome: Outcome) -> api.ChatReport:
    proposal, undoes = application.proposal, bool(application.change.undo)
    heading = _HEADINGS.get(outcome.state, "Not undone" if undoes else "Not applied")
    goal = clipped(" ".join(proposal.plan["goal"].split()), 150)
    failed, parts = not actions.succeeded(outcome), [clipped(outcome.summary, _LONGEST_SUMMARY)]
    if failed and (output := outcome.output.strip()[-_OUTPUT_SHOWN:]):
        fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", output))])
        parts.append(f"The end of its output:\n{fence}\n{output}\n{fence}")
    stands = outcome.state in ("applied", "unconfirmed")
    return api.ChatReport(
        f"plan-{application.request_id}",
        time.time(),
        f"{heading}: {goal}",
        "\n\n".join(parts),
        trouble=outcome.state != ("undone" if undoes else "applied"),
        job=proposal.job,
        about_plan=proposal.plan_id,
        can_undo=stands and bool(outcome.record),
    )


def for_model(application: Application, outcome: Outcome) -> str:
    """Without the output, which would be outside content that leaves no mark."""
    what = "asked to take back" if application.change.undo else "approved"
    goal, summary = application.proposal.plan["goal"], clipped(outcome.summary, _LONGEST_SUMMARY)
    return f"The user {what} the proposed plan {goal!r}. {summary}"
