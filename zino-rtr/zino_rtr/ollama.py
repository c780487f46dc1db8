"""Ollama's own API, for what its compatible one hides: the real window, and any truncation."""

import asyncio
import contextlib
import json
import re
from dataclasses import replace
from typing import Any

from zino_common.config.presets import Preset
from zino_common.prompt import tokens

from .failures import Failure
from .route import Route
from .wires.base import Json

_LOOK_UP_SECONDS = 4
_TEMPLATE_TOKENS = 64
_CLOUD = re.compile(r"^https://ollama\.com\b|[-:]cloud$")
_PROBE = [{"role": "user", "content": "a"}, {"role": "assistant", "content": "unfinished"}]


async def _ask(route: Route, path: str, body: Json | None = None) -> Any:
    url = f"{route.address.base_url.removesuffix('/v1')}/api/{path}"
    # A chat loads the model and reads a prompt, so it may take as long as a first token.
    seconds = route.settings.timeouts.first_token if path == "chat" else _LOOK_UP_SECONDS
    async with asyncio.timeout(seconds):
        body = None if body is None else {"model": route.settings.model, **body}
        return await route.server.document(url, route.headers(), body)


async def inspect(route: Route) -> None:
    """Learn what the model can do, whether its template continues a message, and its window."""
    shown = await _ask(route, "show", {})
    name, about = route.settings.model, shown.get("model_info") or {}
    if able := shown.get("capabilities"):
        route.reported = replace(route.reported, tools="tools" in able, vision="vision" in able)
    count = int(about.get("general.parameter_count") or 0)
    route.reported = replace(route.reported, parameters=count or None)
    if shown.get("remote_host") or _CLOUD.search(f"{route.address.shown} {name}"):
        # It is never loaded here, and has its whole window.
        sizes = [int(size) for key, size in about.items() if key.endswith(".context_length")]
        route.reported = replace(route.reported, window=min(sizes, default=None))
        route.preset = Preset(tool_modes=["native", "turns"])
        return
    if stated := re.search(r"^num_ctx\s+(\d+)", shown.get("parameters", ""), re.MULTILINE):
        route.reported = replace(route.reported, window=int(stated[1]))
    with contextlib.suppress(Failure, LookupError):
        asked = {"messages": _PROBE, "stream": False, "options": {"num_predict": 1}}
        rendered = await _ask(route, "chat", asked | {"_debug_render_only": True})
        if not rendered["_debug_info"]["rendered_template"].rstrip().endswith("unfinished"):
            route.quirks = route.quirks.dropping("inline")
    # The window depends on the server's settings and memory, so only a loaded model shows it.
    for loaded in (await _ask(route, "ps"))["models"]:
        if loaded["name"] in (name, f"{name}:latest"):
            route.reported = replace(route.reported, window=int(loaded["context_length"]))


async def refuse_truncation(route: Route, body: Json, estimate: int) -> None:
    """Raise `overflow` if Ollama would drop part of this prompt, as it does without a word.

    Only /api/chat can be told not to. What it reads stays in its cache for the request itself.
    """
    window = route.reported.window or route.window
    if estimate * tokens.BYTES_PER_TOKEN + _TEMPLATE_TOKENS <= window:
        return  # It would fit even at a token for every byte.
    asked = {
        "messages": [_native(message) for message in body["messages"]],
        "tools": body.get("tools"),
    }
    asked |= {"stream": False, "truncate": False, "shift": False, "options": {"num_predict": 1}}
    try:
        used = int((await _ask(route, "chat", asked))["prompt_eval_count"])
    except TimeoutError:
        raise Failure("slow", "did not read the prompt within timeouts.first_token") from None
    except (Failure, LookupError, TypeError, ValueError) as error:
        if isinstance(error, Failure) and error.kind not in ("denied", "refused"):
            raise
        used = estimate  # A proxy may pass on only the compatible API.
    # A release that ignores `truncate` shows itself by a count far below any honest one.
    if used >= window - 1 or (estimate > window and used * 2 < estimate):
        raise Failure("overflow", f"would drop part of this prompt to fit its {window:,} tokens")


def _native(message: Json) -> Json:
    content, native = message["content"] or "", dict(message)
    if isinstance(content, list):
        native["images"] = [
            p["image_url"]["url"].partition(",")[2] for p in content if "image_url" in p
        ]
        content = "".join(part.get("text", "") for part in content)
    functions = [call["function"] for call in message.get("tool_calls", [])]
    calls = [{"function": f | {"arguments": json.loads(f["arguments"])}} for f in functions]
    return native | {"content": content, "tool_calls": calls}
