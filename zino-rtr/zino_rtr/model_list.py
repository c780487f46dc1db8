"""Reads a server's list of models. Each provider has its own words for the same few facts."""

import contextlib
from typing import Any

from zino_common.config.settings import EFFORTS, Effort, Prices
from zino_common.typed import Invalid, decode

from .facts import Facts

_WINDOW = (
    *("max_model_len", "context_length", "context_window", "max_input_tokens"),
    *("max_context_length", "max_prompt_length", "inputTokenLimit"),
)
_OUTPUT = ("max_tokens", "max_output_tokens", "max_completion_tokens", "outputTokenLimit")
_RATES = ("input", "output", "cached_input", "cache_write")
_OPENROUTER_RATES = ("prompt", "completion", "input_cache_read", "input_cache_write")
_XAI_RATES = tuple(f"{kind}_text_token_price" for kind in ("prompt", "completion", "cached_prompt"))


def entries(document: Any) -> list[Any]:
    """A list, a list in an object, or one model alone."""
    if isinstance(document, list):
        return document
    listed: list[Any] = document.get("data", document.get("models", [document]))
    return listed


def entry_of(model: str, listed: list[Any]) -> Any:
    """Empty if it isn't listed. A server with one model answers to any name."""
    named = [entry for entry in listed if model in _names(entry)]
    return (named or listed)[0] if named or len(listed) == 1 else {}


def _names(entry: Any) -> list[object]:
    loaded = [each.get("id") for each in entry.get("loaded_instances") or []]
    return [entry.get("id"), entry.get("key"), *(entry.get("aliases") or []), *loaded]


def facts_of(entry: Any, *, priced: bool) -> Facts:
    entry, able = _inside(entry, "architecture") | entry, _inside(entry, "capabilities")
    inputs, accepted = entry.get("input_modalities"), entry.get("supported_parameters")
    prices = _prices(entry) if priced else None
    return Facts(
        window=_window(entry),
        max_output=_least(entry | _inside(entry, "top_provider"), _OUTPUT),
        parameters=int(_inside(entry, "meta").get("n_params") or 0) or None,
        vision="image" in inputs if inputs else _can(able, "vision", "image_input"),
        tools="tools" in accepted
        if accepted
        else _can(able | entry, "function_calling", "trained_for_tool_use", "supports_tools"),
        efforts=_efforts(entry, able),
        adaptive=_can(_inside(able, "thinking", "types"), "adaptive"),
        prices=prices,
        prices_from="provider" if prices else None,
    )


def _inside(value: Any, *keys: str) -> dict[str, Any]:
    """Where one server has an object, another may have a flag or a list."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def _window(entry: Any) -> int | None:
    if "loaded_instances" in entry:  # LM Studio loads a model with less than it could take.
        sizes = [int(each["config"]["context_length"]) for each in entry["loaded_instances"]]
        return min(sizes, default=None)
    return _least(entry, _WINDOW)


def _least(entry: Any, keys: tuple[str, ...]) -> int | None:
    return min((size for key in keys if (size := int(entry.get(key) or 0)) > 0), default=None)


def _can(able: Any, *names: str) -> bool | None:
    told = next((able[name] for name in names if able.get(name) is not None), None)
    told = told.get("supported") if isinstance(told, dict) else told
    return told if isinstance(told, bool) else None


def _efforts(entry: Any, able: Any) -> list[Effort] | None:
    if _can(able, "thinking", "reasoning") is False:
        return []
    levels = entry.get("reasoning_efforts") or able.get("reasoning_effort") or []
    if _can(able, "effort"):
        stoppable = _can(_inside(able, "thinking", "types"), "disabled") is not False
        levels = [each for each in EFFORTS if _can(_inside(able, "effort"), each)] + [
            "none"
        ] * stoppable
    return [each for each in EFFORTS if isinstance(levels, list) and each in levels] or None


def _prices(entry: Any) -> Prices | None:
    """OpenRouter's are dollars a token, negative if they vary. xAI's are cents for 100 million."""
    told, keys, factor = (
        (entry["pricing"], _OPENROUTER_RATES, 1e6)
        if isinstance(entry.get("pricing"), dict)
        else (entry, _XAI_RATES, 1e-4)
    )
    with contextlib.suppress(Invalid, TypeError, ValueError):
        given = {ours: told.get(key) for ours, key in zip(_RATES, keys, strict=False)}
        rates = {k: round(float(v) * factor, 6) for k, v in given.items() if v is not None}
        return decode(Prices, rates)
    return None
