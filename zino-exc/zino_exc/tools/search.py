"""The search tool, over SearXNG's JSON API."""

import asyncio
import json
from dataclasses import replace
from typing import Any
from urllib.parse import urlencode

from zino_common import ops
from zino_common.errors import ZinoError

from ..network import client, urls
from .invocation import Invocation

INSTANCE_SECONDS = 20
MAX_RESULTS = 10
_MAX_BYTES = 4 * 1024 * 1024
_HINTS = {
    403: "; add json to search.formats in its settings.yml",
    429: "; its limiter turns ZINO away",
}
_ANYWHERE = ops.Permitted(private=["0.0.0.0/0", "::/0"])
"""The administrator chose the host, wherever it lies. So no redirect is followed from it."""


async def search(call: Invocation) -> str:
    query, category = call.arguments["query"], call.arguments.get("category", "general")
    await call.permit("call", detail=f"{query}\ncategory: {category}")
    await call.start(query)
    fields = urlencode({"q": query, "categories": category, "format": "json"}, errors="replace")
    failures = []
    for instance in call.settings.tools.search:
        url = urls.parse(instance)
        try:
            async with asyncio.timeout(INSTANCE_SECONDS):
                return _listed(await _ask(url, fields))
        except TimeoutError:
            failures.append(f"{url.origin}: no answer in {INSTANCE_SECONDS} seconds")
        except ZinoError as error:
            failures.append(f"{url.origin}: {error}")
    raise ZinoError("unavailable", "\n".join(["no instance in tools.search answered", *failures]))


async def _ask(instance: urls.Url, fields: str) -> dict[str, Any]:
    folder, _, own_fields = instance.path.partition("?")
    folder = folder.rstrip("/").removesuffix("/search")
    url = replace(instance, path=f"{folder}/search?{fields}&{own_fields}".removesuffix("&"))
    async with client.request("GET", url, {}, b"", _ANYWHERE) as response:
        if response.status != 200:
            hint = _HINTS.get(response.status, "")
            raise ZinoError("unavailable", f"it answered with status {response.status}{hint}")
        body, _ = await response.read(_MAX_BYTES)
    try:
        found = json.loads(body)
    except (ValueError, RecursionError):
        found = None
    if not isinstance(found, dict) or not isinstance(found.get("results"), list):
        raise ZinoError("unavailable", "its answer is not SearXNG's JSON")
    return found


def _listed(found: dict[str, Any]) -> str:
    def items(key: str) -> list[Any]:
        return found[key] if isinstance(found.get(key), list) else []

    # Older releases give an answer as a string.
    answers = [a.get("answer") if isinstance(a, dict) else a for a in items("answers")]
    answers += [box.get("content") for box in items("infoboxes") if isinstance(box, dict)]
    entries = [f"Answer: {line}" for answer in answers[:3] if (line := _line(answer, 1000))]
    results = [r for r in items("results") if isinstance(r, dict) and r.get("url")]
    for number, result in enumerate(results[:MAX_RESULTS], 1):
        title = f"{number}. {_line(result.get('title'), 200)}"
        date = _line(result.get("publishedDate"), 10)
        lines = [title, _line(result["url"], 1000), date, _line(result.get("content"), 500)]
        entries.append("\n".join(filter(None, lines)))
    # An instance that the engines block still says 200.
    if not entries and (failed := items("unresponsive_engines")):
        raise ZinoError("unavailable", f"no results, and engines failed: {str(failed)[:300]}")
    return "\n\n".join(entries) or "No results."


def _line(value: object, limit: int) -> str:
    text = value[:limit].encode(errors="replace").decode() if isinstance(value, str) else ""
    return " ".join(text.replace("\0", "").split())
