"""Asks a server, once, what it is and what it knows of the model."""

import asyncio
import contextlib
import time
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import quote

from zino_common.config.presets import presets
from zino_common.errors import ZinoError

from . import model_list, ollama
from .failures import ODD_ANSWER, Failure
from .route import Route

_SECONDS = 4
_PAUSE_AFTER_TIMEOUT = 300


async def learn(route: Route) -> bool:
    """Whether all is known. It never fails: the request will say best what is wrong."""
    failed = route.probe and route.probe.done() and not route.probe.result()
    if route.probe is None or (failed and time.monotonic() >= route.next_probe):
        route.probe = asyncio.create_task(_probe(route))
    return await asyncio.shield(route.probe)


async def _probe(route: Route) -> bool:
    """Whether there is no need to ask again."""
    try:
        with _if_supported():
            async with asyncio.timeout(_SECONDS):
                await _read_model_list(route)
        with _if_supported():
            if route.provider == "ollama":
                await ollama.inspect(route)
            elif route.provider == "llama.cpp":
                await _read_llama_cpp_properties(route)
    except (Failure, ZinoError):
        return False
    except TimeoutError:
        route.next_probe = time.monotonic() + _PAUSE_AFTER_TIMEOUT
        return False
    # LM Studio loads a model at the first request, and tells its window only then.
    return route.provider != "lmstudio" or route.reported.window is not None


@contextlib.contextmanager
def _if_supported() -> Iterator[None]:
    try:
        yield
    except ODD_ANSWER:
        pass
    except Failure as failure:
        if failure.kind in ("unreachable", "busy") and "HTTP 501" not in failure.message:
            raise


async def _read_model_list(route: Route) -> None:
    if (where := route.preset.listing) is None:
        return
    name = route.settings.model
    path = where.path.format(model=quote(name.removeprefix("models/"), safe=""))
    url = route.address.with_query(route.address.base_url.removesuffix(where.replaces) + path)
    headers = route.headers(key_header=where.key_header)
    models = model_list.entries(await route.server.document(url, headers))
    entry = model_list.entry_of(name, models)
    if route.is_unknown:
        owners = {model.get("owned_by") for model in models}
        if entry:  # A gateway lists many servers' models. Ollama names a model's author.
            owners &= {entry.get("owned_by"), presets()["ollama"].owned_by}
        for provider, preset in presets().items():
            if preset.owned_by and preset.owned_by in owners:
                route.provider, route.preset = provider, preset
    if route.preset.listing != where:
        await _read_model_list(route)
    else:
        route.reported = model_list.facts_of(entry, priced=where.prices).over(route.reported)


async def _read_llama_cpp_properties(route: Route) -> None:
    async with asyncio.timeout(_SECONDS):
        url = f"{route.address.base_url.removesuffix('/v1')}/props"
        properties = await route.server.document(url, route.headers())
    window = int(properties["default_generation_settings"]["n_ctx"]) or None
    sees = (properties.get("modalities") or {}).get("vision")
    route.reported = replace(
        route.reported, window=window, vision=sees if isinstance(sees, bool) else None
    )
