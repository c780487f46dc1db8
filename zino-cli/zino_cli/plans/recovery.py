"""Plans that a crash has left half done, and those that wait to be confirmed."""

import time

from zino_common.errors import ZinoError, brief
from zino_plans.record import Record
from zino_preview import outcome

from ..terminal.keyboard import find_keyboard
from ..terminal.output import complain, when
from . import applying, records, undo
from .records import Found


def is_due(found: Found) -> bool:
    """To be taken back. A timer that was no service may not have outlived a reboot."""
    record = found.record
    late = record.state == "unconfirmed" and (record.confirm_by or 0) < time.time()
    return found.is_half_done or late


def attend(*, may_ask: bool) -> None:
    """Before any command. Whatever comes of it, the command then runs."""
    found = records.unsettled()
    due = list(filter(is_due, found)) if may_ask and find_keyboard() else []
    if due:
        try:
            applying.say("\n".join(map(outcome.of_undo, finish(due))))
        except ZinoError as error:
            complain(f"{error.message}; `zino-cli plans recover` asks again")
    for each in found:
        if each not in due:
            complain("; ".join(problem(each)))


def problem(found: Found) -> tuple[str, str]:
    """And its remedy."""
    record = found.record
    plan = f"the plan {brief(record.goal)}, of {when(started(record))},"
    if found.is_half_done:
        return f"{plan} is half done", "`zino-cli plans recover` takes it back"
    left = round((record.confirm_by or 0) - time.time())
    if is_due(found):
        return f"{plan} was not confirmed in time", "`zino-cli plans recover` takes it back"
    return f"{plan} reverts in {left} seconds", "`zino-cli plans confirm` keeps it"


def finish(found: list[Found]) -> list[Record]:
    """`found` has the newest first."""
    opening = "A plan was cut short, and the machine is between its old state and the new."
    half_done = any(each.is_half_done for each in found)
    return undo.take_back(found[::-1], True, opening * half_done)


def started(record: Record) -> float:
    return int(record.plan_id) / 1e9
