"""Reads a server's refusal for a plainer form of the request, which it may accept."""

import re
from dataclasses import replace

from zino_common.prompt.declarable import is_mcp

from .failures import Failure
from .prepared import PreparedRequest
from .quirks import Quirks
from .wires import WIRES

_OUTPUT_LIMITS = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_ABOUT_TOOLS = re.compile(r"\btools?\b|tool.(choice|use|call)|function.call|--jinja", re.IGNORECASE)
_ABOUT_SCHEMAS = re.compile(r"schema|parameters|grammar", re.IGNORECASE)
_TOOL_PLACES = (
    re.compile(r"function_?declarations\[(\d{1,4})\]", re.IGNORECASE),
    re.compile(r"\btools[.\[](\d{1,4})\b"),
)
_NO_VISION = re.compile(
    r"image.input|multimodal|\bvision|support images|image_url\W+(is only|expected)"
    r"|content must be a string",
    re.IGNORECASE,
)
_TOO_MANY_IMAGES = re.compile(r"too many images|number of images|at most \d+ image", re.IGNORECASE)
_ABOUT_THOUGHTS = re.compile(
    r"signature.*thinking|thinking.*(signature|modified)|encrypted.content|'reasoning' item"
    r"|of type 'reasoning'|id 'rs_"
)
_ABOUT_EFFORT = re.compile(r"effort|thinking|reasoning", re.IGNORECASE)
_ABOUT_A_VALUE = re.compile(r"range|between|too (large|high)|(less|greater) than|maximum|at most")
_CEILING = re.compile(r"max_tokens: \d+ (?:>|\\u003e) (\d{3,9})")
_ABOUT_PREFILL = re.compile(r"prefill|assistant message|last message", re.IGNORECASE)
_ABOUT_CONSTRAINTS = re.compile(r"grammar|schema|format|structured|guided", re.IGNORECASE)


def plainer(request: PreparedRequest, failure: Failure) -> Quirks | None:
    # Some servers give these refusals a status that usually means something else.
    if failure.kind not in ("refused", "busy", "denied") or not failure.body:
        return None
    rules = [_referral]
    if failure.cause not in ("key", "credit"):
        rules += [_images, _thoughts, _constraint, _schemas, _tools, _prefill]
    if failure.kind == "refused":
        rules += [_ceiling, _parameters, _effort, _output_limit, _continuation]
    tried = (rule(request, request.quirks, failure.body) for rule in rules)
    return next((quirks for quirks in tried if quirks and quirks != request.quirks), None)


def _referral(request: PreparedRequest, quirks: Quirks, said: str) -> Quirks | None:
    named = (name for name, wire in WIRES.items() if wire.referral and wire.referral.search(said))
    other = next((name for name in named if WIRES[name] is not request.wire), None)
    # Once only, or two could refer to each other.
    chosen = request.route.settings.wire or quirks.wire
    return replace(quirks, wire=other) if other and not chosen else None


def _images(request: PreparedRequest, quirks: Quirks, said: str) -> Quirks | None:
    if not any(message.all_images for message in request.chat.messages):
        return None
    if _NO_VISION.search(said):
        return quirks.dropping("images")
    if "image" not in said.lower():
        return None
    if _TOO_MANY_IMAGES.search(said) and "old images" not in quirks.without:
        return quirks.dropping("old images")
    # One broken image must not block its channel for good.
    return quirks.dropping_once("new images" if "old images" in quirks.without else "old images")


def _thoughts(request: PreparedRequest, quirks: Quirks, said: str) -> Quirks | None:
    """A signature can be void for reasons that we can't see, such as a new key."""
    sent = any(message.thoughts for message in request.chat.messages)
    return quirks.dropping_once("thoughts") if sent and _ABOUT_THOUGHTS.search(said) else None


def _constraint(request: PreparedRequest, quirks: Quirks, said: str) -> Quirks | None:
    # One tool's odd schema may be the cause, and the next request may not hold it.
    blamed = request.constraint and _ABOUT_CONSTRAINTS.search(said)
    return quirks.dropping_once(*request.constraint) if blamed else None


def _schemas(request: PreparedRequest, quirks: Quirks, said: str) -> Quirks | None:
    """The tools that the refusal names, or if it names none, those whose schemas are strangers'."""
    tools, originals = request.chat.tools, request.declared.originals
    if not (tools and _ABOUT_SCHEMAS.search(said)):
        return None
    places = next(filter(None, (pattern.findall(said) for pattern in _TOOL_PLACES)), [])
    blamed = [
        original
        for place, (tool, original) in enumerate(zip(tools, originals, strict=True))
        if str(place) in places or re.search(rf"(function|tool)\W{{1,4}}{tool.name}\\?['\"`]", said)
    ]
    if not blamed and re.search("schema|grammar", said, re.IGNORECASE):
        blamed = [tool for tool in originals if is_mcp(tool) or tool.service == "lender"]
    return quirks.refusing(*blamed)


def _tools(request: PreparedRequest, quirks: Quirks, said: str) -> Quirks | None:
    blamed = _ABOUT_TOOLS.search(said) and re.search("support|require|enable", said)
    other = _named(request, said) or (request.options.effort and _ABOUT_EFFORT.search(said))
    return quirks.dropping("native") if request.chat.tools and blamed and not other else None


def _prefill(request: PreparedRequest, quirks: Quirks, said: str) -> Quirks | None:
    return _continuation(request, quirks, said) if _ABOUT_PREFILL.search(said) else None


def _named(request: PreparedRequest, said: str) -> list[str]:
    """The optional parameters that are still sent, and that the refusal names."""
    refused = request.quirks.without
    at_top = [n for n in ("temperature", *request.route.settings.extra_body) if n in request.body]
    sent = [name for name in (*at_top, *request.wire.optional) if name not in refused]
    return [name for name in sent if re.search(rf"\b{re.escape(name)}\b", said)]


def _parameters(request: PreparedRequest, quirks: Quirks, said: str) -> Quirks | None:
    named = _named(request, said)
    both = ["inline"] if set(named) & set(request.route.preset.continuation.body) else []
    return (quirks.dropping_once if _ABOUT_A_VALUE.search(said) else quirks.dropping)(*named, *both)


def _effort(request: PreparedRequest, quirks: Quirks, said: str) -> Quirks | None:
    """Another level, or else a budget in its place, or else the model's own default."""
    effort = request.options.effort
    if not (effort and _ABOUT_EFFORT.search(said)):
        return None
    if effort == "none" or re.search(rf"\b({effort}|must be one of)\b", said, re.IGNORECASE):
        return quirks.dropping(f"effort {effort}")
    by_words = request.wire.budgets and request.options.facts.adaptive is not False
    return quirks.dropping("adaptive thinking" if by_words else "reasoning_effort")


def _ceiling(request: PreparedRequest, quirks: Quirks, said: str) -> Quirks | None:
    """Only for a limit that ZINO chose. One that was asked for is the asker's to correct."""
    told = None if request.options.max_tokens else _CEILING.search(said)
    return replace(quirks, max_output=int(told[1])) if told and not quirks.max_output else None


def _output_limit(request: PreparedRequest, quirks: Quirks, said: str) -> Quirks | None:
    # A server that merely wants less may ignore the other name, and so any limit.
    if request.route.wire(quirks) != "openai" or quirks.output_limit or _ABOUT_A_VALUE.search(said):
        return None
    name = request.options.preset.output_limit
    blamed = name in request.body and name in said
    return replace(quirks, output_limit=_OUTPUT_LIMITS[name]) if blamed else None


def _continuation(request: PreparedRequest, quirks: Quirks, said: str) -> Quirks | None:
    return quirks.dropping("inline") if request.chat.unfinished else None
