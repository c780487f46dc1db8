"""Tries models with a real turn each, in which only a tool can tell the answer."""

import contextlib
import secrets
import sys
import time
from dataclasses import asdict, dataclass, field

from zino_common import api
from zino_common.errors import ZinoError, brief
from zino_common.ops import EMBEDDING
from zino_common.prompt.record import Usage
from zino_common.typed import decode
from zino_sdk.client import calls
from zino_sdk.client.blocking import Client, call
from zino_sdk.client.turn import Turn

from .. import exits
from ..terminal.output import cost, print_json, sanitize

_TOOL = "get_test_code"
_MESSAGE = f"Call the tool {_TOOL}, and then tell me the code that it gives."
_MODEL_CALLS = 4
_NO_PARAMETERS = {"type": "object", "properties": {}, "required": [], "additionalProperties": False}


@dataclass
class Outcome:
    alias: str
    ok: bool = False
    problem: str | None = None
    model: str = ""
    wire: str = ""
    tool_mode: str = ""
    cache_hit: bool | None = None
    """None if the server doesn't count."""
    seconds: float = 0
    usage: Usage = field(default_factory=Usage)
    warnings: list[str] = field(default_factory=list)


def run(socket: str, aliases: list[str], *, as_json: bool) -> int:
    outcomes = []
    if not aliases:
        raise ZinoError("no_model", "no model is configured; run: sudo zino-cli setup")
    for alias in aliases:
        if alias == EMBEDDING:
            print(f"{alias}: makes vectors, so `zino-cli doctor` tries it", file=sys.stderr)
            continue
        outcomes.append(outcome := _test_model(socket, alias))
        if not as_json:
            print(sanitize(_described(outcome)), flush=True)
    if as_json:
        print_json({"models": list(map(asdict, outcomes))})
    return exits.OK if all(outcome.ok for outcome in outcomes) else exits.FAILED


def _test_model(socket: str, alias: str) -> Outcome:
    outcome, began = Outcome(alias), time.monotonic()
    channel = f"model-test-{secrets.token_hex(4)}"
    try:
        usage, outcome.problem = _turn(socket, alias, channel)
        outcome.usage = usage
        outcome.cache_hit = usage.cached_tokens > 0 or (None if usage.estimated else False)
    except ZinoError as error:
        outcome.problem = error.message
    finally:
        outcome.seconds = round(time.monotonic() - began, 1)
        with contextlib.suppress(ZinoError):
            call(socket, "channel.delete", None, channel_id=channel)
    routes: api.Routes = call(socket, "model.list")
    for route in (route for route in routes.models if route.alias == alias):
        outcome.model, outcome.wire = route.model, route.wire
        outcome.tool_mode, outcome.warnings = route.tool_mode, route.warnings
    outcome.ok = outcome.problem is None
    return outcome


def _turn(socket: str, alias: str, channel: str) -> tuple[Usage, str | None]:
    """With all the usual tools on offer too, so that the provider has to take their schemas."""
    code = str(100_000 + secrets.randbelow(900_000))
    tool = api.ClientTool(_TOOL, "Get the test code.", _NO_PARAMETERS)
    ask = {"message": _MESSAGE, "channel_id": channel, "model": alias, "fallback": False}
    ask["project"] = channel  # So that no notes or memories go with it.
    ask |= {"lend": api.ClientTools([tool]), "max_iterations": _MODEL_CALLS, "mode": "never"}
    turn = Turn.run(ask)
    turn.on_call = lambda event: calls.ClientCall(
        event, socket, lambda _: calls.Outcome(True, code)
    )
    with Client(socket) as client, client.cancel_on_interrupt():
        called = [event.name for event in client.subscribe(turn) if event.type == "tool_start"]
    return decode(Usage, turn.answer.usage), _problem(turn.answer, _TOOL in called, alias, code)


def _problem(answer: api.Answer, called: bool, alias: str, code: str) -> str | None:
    if code in answer.full_text.replace(",", ""):
        return None
    if answer.stop_reason == "budget":
        return f"it was stopped by {answer.limit}"
    fault = "called the tool, but didn't tell its result" if called else "didn't call the tool"
    advice = f"Try another models.{alias}.tool_mode, or another model"
    return f"it {fault}, and said {brief(answer.full_text, 200)}. {advice}"


def _described(outcome: Outcome) -> str:
    usage, about = outcome.usage, f"{outcome.model}, {outcome.wire} wire"
    if outcome.ok:
        cache = {
            True: f"hit, for {usage.cached_tokens:,} of {usage.input_tokens:,} tokens",
            False: f"not hit, with {usage.input_tokens:,} tokens sent; some keep only long prompts",
            None: "unknown, as the server doesn't count",
        }
        lines = [f"tools: {outcome.tool_mode}", f"cache: {cache[outcome.cache_hit]}"]
        lines.append(f"cost: {cost(usage, '$') or 'none'}")
    else:
        lines = [str(outcome.problem)]
    head = f"{outcome.alias}: {'ok' if outcome.ok else 'FAILED'} ({about}, {outcome.seconds:g} s)"
    return "\n  ".join([head, *lines, *outcome.warnings])
