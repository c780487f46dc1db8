"""What became of a plan, in words."""

import shlex

from zino_plans.record import Record

from .preview import duration

CUT_SHORT = "It was cut short. What its commands did stays, and one may still be running."


def of_plan(record: Record) -> str:
    """For the user and the model alike."""
    if record.state in ("applied", "unconfirmed"):
        undo = shlex.join(filter(None, ("zino-cli", "undo", record.channel)))
        said = "Applied." + f" `{undo}` takes it back." * record.revertible
        if record.state == "unconfirmed":
            within = duration(record.confirm_seconds or 0)
            said += f"\nIt reverts by itself in {within}. To keep it, log in anew and run"
            said += " `zino-cli plans confirm`."
        return said
    if record.state == "applying" and not record.revertible:
        return CUT_SHORT
    if record.state == "applying":
        return "It was cut short, and is half done; `zino-cli plans recover` takes it back."
    if record.state != "reverted":
        end = "It could not all be taken back; `zino-cli plans recover` tries again."
    elif record.stays:
        end = "All else is as it was." if record.revertible else ""
    else:
        end = "All is as it was."
    return "\n".join(filter(None, (f"Not applied: {record.why}", *record.stays, end)))


def of_undo(record: Record) -> str:
    done = "Taken back" if record.state == "reverted" else "NOT all taken back"
    return "\n".join([f"{done}: {record.goal}", *record.stays])
