"""Vectors from an OpenAI-compatible API. There is no fallback: another model's wouldn't fit."""

import asyncio
from dataclasses import replace
from typing import Any

from zino_common import ops
from zino_common.prompt.record import Usage
from zino_common.typed import Invalid, decode

from .failures import Failure
from .route import Route

_SECONDS = 100


async def embed(route: Route, user: str, texts: list[str]) -> ops.Embedded:
    body = {"model": route.settings.model, "input": texts} | route.settings.extra_body
    try:
        embedded = _read(await _post(route, user, body), len(texts))
    except Failure as failure:
        error = route.error(failure)
        route.health.failed(error.message, failure.delay)
        raise error from None
    route.health.succeeded()
    return replace(embedded, prices=route.facts.prices)


async def _post(route: Route, user: str, body: object) -> Any:
    try:
        async with asyncio.timeout(_SECONDS), route.slot(user):
            url = route.address.with_query(f"{route.address.base_url}/embeddings")
            return await route.server.document(url, route.headers(), body)
    except TimeoutError:
        raise Failure("slow", f"sent no vectors in {_SECONDS} seconds") from None


def _read(reply: Any, count: int) -> ops.Embedded:
    try:
        items = sorted(reply["data"], key=lambda item: item.get("index", 0))
        usage = {"input_tokens": (reply.get("usage") or {}).get("prompt_tokens") or 0}
        vectors = [item["embedding"] for item in items]
        embedded = decode(ops.Embedded, {"vectors": vectors, "usage": usage})
    except (LookupError, TypeError, AttributeError, Invalid):
        embedded = ops.Embedded([], Usage())
    sizes = {len(vector) for vector in embedded.vectors}
    if len(embedded.vectors) != count or len(sizes) != 1 or 0 in sizes:
        raise Failure("broken", "did not answer with one vector for each text")
    return embedded
