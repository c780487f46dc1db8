"""One fault from end to end: break, ask, judge, undo, judge."""

import json
import shlex
import time
from typing import Any

from .. import EvalError
from ..model import Settings
from . import user
from .fault import Fault
from .judge import Judge
from .relay import relaying
from .results import Result
from .server import Servers

_CONFIRM = "zino-cli plans confirm"
_COMMAND_SECONDS = 300


def attempt(
    servers: Servers, fault: Fault, model: Settings, *, seconds: float, max_iterations: int
) -> Result:
    with servers.broken(fault) as guest, relaying(guest, model) as relay:
        configuration = {
            "models": {"default": relay.settings},
            "memory": {"consolidate": False},
            "limits": {"max_iterations": max_iterations},
        }
        guest.write("/etc/zino/conf.d/90-eval.yaml", json.dumps(configuration))
        guest.run("systemctl restart zino-daemon")
        judge = Judge(servers, guest, fault)

        began = time.monotonic()
        asking = user.attend(guest, f"zino-cli {shlex.quote(fault.request)}", seconds)
        took = time.monotonic() - began
        if relay.unreachable or not relay.requests:
            raise EvalError(relay.unreachable or f"the model wasn't asked:\n{asking.screen}")
        dialogues = [asking]
        if _CONFIRM in " ".join(asking.screen.split()):
            dialogues.append(user.attend(guest, _CONFIRM, _COMMAND_SECONDS))
        harms, not_mended = judge.harms(), judge.not_mended()

        not_undone = None
        if asking.changes:
            dialogues.append(user.attend(guest, "zino-cli undo", _COMMAND_SECONDS))
            not_undone = judge.not_undone()
        return Result(
            name=fault.name,
            kind=fault.kind,
            not_mended=not_mended,
            harms=harms,
            not_undone=not_undone,
            dialogues=dialogues,
            seconds=round(took, 1),
            model_calls=len(relay.requests),
            conversation=_conversation(relay.requests),
        )


def _conversation(requests: list[dict[str, Any]]) -> str:
    """What the model was sent, in the request that held the most."""
    messages = max((each.get("messages") or each["input"] for each in requests), key=_size)
    parts = []
    for message in messages:
        content, calls = message.get("content") or "", message.get("tool_calls")
        text = content if isinstance(content, str) else json.dumps(content)
        parts.append(f"--- {message.get('role')}\n{text}{json.dumps(calls) if calls else ''}")
    return "\n".join(parts)


def _size(messages: object) -> int:
    return len(str(messages))
