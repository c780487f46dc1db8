"""The names of sub-agents, skills and teammates, and of their channels."""

import hashlib

from ..prompt.record import Call, Turn

LEAD = "lead"
"""The name in its team of the turn that a user started."""

NAMING_ARGUMENTS = {"teammate": "name", "delegate": "to"}
"""By tool, the argument that names a child. It is all that ties the child's channel to this one."""


def call_digest(turn_id: str, call_id: str) -> str:
    """Ends the name of the child that this call starts."""
    return hashlib.sha256(f"{turn_id}/{call_id}".encode()).hexdigest()[:8]


def channel_below(channel: str, name: str) -> str:
    if len(channel) > 120:
        channel = f"{channel[:100]}~{hashlib.sha256(channel.encode()).hexdigest()[:16]}"
    return f"{channel}/{name}"


def started_by(turn: Turn, names: list[str]) -> set[str]:
    """Which of these name a child of the turn's. A user's own channel can look just like one."""
    calls = [step for step in turn.steps if isinstance(step, Call) and not step.problem]
    digests = {call_digest(turn.turn_id, call.call_id) for call in calls}
    named = [
        "@" * (call.name == "teammate") + str(call.arguments.get(key, ""))
        for call in calls
        if (key := NAMING_ARGUMENTS.get(call.name))
    ]
    own = (name for name in names if name and "/" not in name)
    return {name for name in own if name in named or name.rpartition("-")[2] in digests}
