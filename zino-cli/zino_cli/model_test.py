"""Tries models with a real turn each, in which only a tool can tell the answer."""

import asyncio
import contextlib
import secrets
import sys
import time
from dataclasses import asdict, dataclass, field

from zino_common.api.tools import Lent
from zino_common.errors import ZinoError, brief
from zino_common.ops import EMBEDDING
from zino_common.prompt.record import Usage
from zino_sdk import Client, Result
from zino_sdk.tools import Tool, lent
from zino_sdk.transcript import Hooks, Transcript
from zino_sdk.turn import Turn

from . import costs, exits
from .output import harmless, print_json

_MESSAGE = "Call the tool get_test_code, and then tell me the code that it gives."
_MODEL_CALLS = 4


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
        outcomes.append(outcome := asyncio.run(_tried(socket, alias)))
        if not as_json:
            print(harmless(_described(outcome)), flush=True)
    if as_json:
        print_json({"models": list(map(asdict, outcomes))})
    return exits.OK if all(outcome.ok for outcome in outcomes) else exits.FAILED


async def _tried(socket: str, alias: str) -> Outcome:
    outcome, began = Outcome(alias), time.monotonic()
    code, channel = str(100_000 + secrets.randbelow(900_000)), f"model-test-{secrets.token_hex(4)}"
    try:
        result = await _turn(socket, alias, channel, code)
    except ZinoError as error:
        outcome.problem = error.message
    else:
        usage = outcome.usage = result.usage
        outcome.problem = _problem(result, alias, code)
        outcome.cache_hit = usage.cached_tokens > 0 or (None if usage.estimated else False)
    finally:
        outcome.seconds = round(time.monotonic() - began, 1)
        async with Client(socket) as client:
            with contextlib.suppress(ZinoError):
                await client.call("channel.delete", channel_id=channel)
            routes = (await client.call("model.list"))["models"]
    for route in (route for route in routes if route["alias"] == alias):
        outcome.model, outcome.wire = route["model"], route["wire"]
        outcome.tool_mode, outcome.warnings = route["tool_mode"], route["warnings"]
    outcome.ok = outcome.problem is None
    return outcome


async def _turn(socket: str, alias: str, channel: str, code: str) -> Result:
    """With all the usual tools on offer too, so that the provider has to take their schemas."""

    def get_test_code() -> str:
        """Get the test code."""
        return code

    tool = Tool(get_test_code)
    ask = {"message": _MESSAGE, "channel_id": channel, "model": alias, "fallback": False}
    ask["project"] = channel  # So that no notes or memories go with it.
    ask |= {"lend": Lent([lent(tool)]), "max_iterations": _MODEL_CALLS, "mode": "never"}
    turn = Turn(Client(socket), {tool.name: tool}, None)
    *_, result = [
        e async for e in turn.events(ask, Transcript(Hooks(None, None, None, None), None))
    ]
    assert isinstance(result, Result)
    return result


def _problem(result: Result, alias: str, code: str) -> str | None:
    if code in result.answer.replace(",", ""):
        return None
    if result.stop_reason == "budget":
        return f"it was stopped by {result.limit}"
    called = any(use.name == "get_test_code" for use in result.tool_calls)
    fault = "called the tool, but didn't tell its result" if called else "didn't call the tool"
    advice = f"Try another models.{alias}.tool_mode, or another model"
    return f"it {fault}, and said {brief(result.answer, 200)}. {advice}"


def _described(outcome: Outcome) -> str:
    usage, about = outcome.usage, f"{outcome.model}, {outcome.wire} wire"
    if outcome.ok:
        cache = {
            True: f"hit, for {usage.cached_tokens:,} of {usage.input_tokens:,} tokens",
            False: f"not hit, with {usage.input_tokens:,} tokens sent; some keep only long prompts",
            None: "unknown, as the server doesn't count",
        }
        lines = [f"tools: {outcome.tool_mode}", f"cache: {cache[outcome.cache_hit]}"]
        lines.append(f"cost: {costs.amount(asdict(usage), '$') or 'none'}")
    else:
        lines = [str(outcome.problem)]
    head = f"{outcome.alias}: {'ok' if outcome.ok else 'FAILED'} ({about}, {outcome.seconds:g} s)"
    return "\n  ".join([head, *lines, *outcome.warnings])
