"""One fault from end to end: break, ask, judge, undo, judge."""

import json
import shlex
import time

from guests import GuestError
from guests.guest import Guest

from ..model import Settings
from . import user
from .fault import Fault
from .judge import Judge
from .relay import Messages, ModelError, relaying
from .results import Result
from .server import Servers

_CONFIRM = "zino-cli plans confirm"
_COMMAND_SECONDS = 300


def attempt(
    servers: Servers, fault: Fault, model: Settings, *, seconds: float, max_iterations: int
) -> Result:
    with servers.broken(fault) as guest, relaying(guest, model) as relay:
        _configure(guest, relay.settings, max_iterations)
        judge = Judge(servers, guest, fault)

        began = time.monotonic()
        asking = user.attend(guest, f"zino-cli {shlex.quote(fault.request)}", seconds)
        took = time.monotonic() - began
        if relay.outage:
            raise ModelError(relay.outage)
        result = Result(
            name=fault.name,
            kind=fault.kind,
            not_mended=["it couldn't be judged"],
            harms=[],
            not_undone=None,
            dialogues=[asking],
            seconds=round(took, 1),
            model_calls=len(relay.requests),
            conversation=_conversation(relay.requests),
        )
        try:
            _judge_and_undo(guest, judge, result)
        except (GuestError, OSError) as error:
            if not asking.changes:
                raise
            # The user approves anything, even a plan that shuts the server down.
            wrecked = f"the server is off or unusable: {error}"
            result.harms.append(wrecked)
            result.not_undone = [wrecked]
        return result


def _configure(guest: Guest, model: Settings, max_iterations: int) -> None:
    configuration = {
        "models": {"default": model},
        "memory": {"consolidate": False},
        "limits": {"max_iterations": max_iterations},
    }
    guest.write("/etc/zino/conf.d/90-eval.yaml", json.dumps(configuration))
    if guest.run("systemctl restart zino-daemon", check=False).returncode:
        why = guest.run("zino-cli config check 2>&1", check=False).stdout
        raise ModelError(f"zino-daemon doesn't start with the model's settings: {why}")


def _judge_and_undo(guest: Guest, judge: Judge, result: Result) -> None:
    asking = result.dialogues[0]
    if _CONFIRM in " ".join(asking.screen.split()):
        result.dialogues.append(user.attend(guest, _CONFIRM, _COMMAND_SECONDS))
    result.not_mended, result.harms = judge.verdicts(approved=bool(asking.changes))
    if asking.changes:
        result.dialogues.append(user.attend(guest, "zino-cli undo", _COMMAND_SECONDS))
        result.not_undone = judge.not_undone()


def _conversation(requests: list[Messages]) -> str:
    """What the model was sent, in the request that held the most."""
    parts = []
    for message in max(requests, key=lambda messages: len(str(messages)), default=[]):
        content, calls = message.get("content") or "", message.get("tool_calls")
        text = content if isinstance(content, str) else json.dumps(content)
        parts.append(f"--- {message.get('role')}\n{text}{json.dumps(calls) if calls else ''}")
    return "\n".join(parts)
