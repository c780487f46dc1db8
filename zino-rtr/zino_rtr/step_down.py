"""Reads a server's refusal for a plainer form of the request, which it may accept."""

import re
from dataclasses import replace

from zino_common.prompt.declarable import is_mcp

from .draft import Draft
from .failures import Failure
from .form import Form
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


def plainer(draft: Draft, failure: Failure) -> Form | None:
    # Some servers give these refusals a status that usually means something else.
    if failure.kind not in ("refused", "busy", "denied") or not failure.body:
        return None
    rules = [_referral]
    if failure.cause not in ("key", "credit"):
        rules += [_images, _thoughts, _constraint, _schemas, _tools, _prefill]
    if failure.kind == "refused":
        rules += [_ceiling, _parameters, _effort, _output_limit, _continuation]
    forms = (rule(draft, draft.form, failure.body) for rule in rules)
    return next((form for form in forms if form and form != draft.form), None)


def _referral(draft: Draft, form: Form, said: str) -> Form | None:
    named = (name for name, wire in WIRES.items() if wire.referral and wire.referral.search(said))
    other = next((name for name in named if WIRES[name] is not draft.wire), None)
    chosen = draft.route.settings.wire or form.wire  # Once only, or two could refer to each other.
    return replace(form, wire=other) if other and not chosen else None


def _images(draft: Draft, form: Form, said: str) -> Form | None:
    if not any(message.all_images for message in draft.chat.messages):
        return None
    if _NO_VISION.search(said):
        return form.dropping("images")
    if "image" not in said.lower():
        return None
    if _TOO_MANY_IMAGES.search(said) and "old images" not in form.without:
        return form.dropping("old images")
    # One broken image must not block its channel for good.
    return form.dropping_once("new images" if "old images" in form.without else "old images")


def _thoughts(draft: Draft, form: Form, said: str) -> Form | None:
    """A signature can be void for reasons that we can't see, such as a new key."""
    sent = any(message.thoughts for message in draft.chat.messages)
    return form.dropping_once("thoughts") if sent and _ABOUT_THOUGHTS.search(said) else None


def _constraint(draft: Draft, form: Form, said: str) -> Form | None:
    # One tool's odd schema may be the cause, and the next request may not hold it.
    blamed = draft.constraint and _ABOUT_CONSTRAINTS.search(said)
    return form.dropping_once(*draft.constraint) if blamed else None


def _schemas(draft: Draft, form: Form, said: str) -> Form | None:
    """The tools that the refusal names, or if it names none, those whose schemas are strangers'."""
    tools, originals = draft.chat.tools, draft.declared.originals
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
    return form.refusing(*blamed)


def _tools(draft: Draft, form: Form, said: str) -> Form | None:
    blamed = _ABOUT_TOOLS.search(said) and re.search("support|require|enable", said)
    other = _named(draft, said) or (draft.options.effort and _ABOUT_EFFORT.search(said))
    return form.dropping("native") if draft.chat.tools and blamed and not other else None


def _prefill(draft: Draft, form: Form, said: str) -> Form | None:
    return _continuation(draft, form, said) if _ABOUT_PREFILL.search(said) else None


def _named(draft: Draft, said: str) -> list[str]:
    """The optional parameters that are still sent, and that the refusal names."""
    at_top = [n for n in ("temperature", *draft.route.settings.extra_body) if n in draft.body]
    sent = [name for name in (*at_top, *draft.wire.optional) if name not in draft.form.without]
    return [name for name in sent if re.search(rf"\b{re.escape(name)}\b", said)]


def _parameters(draft: Draft, form: Form, said: str) -> Form | None:
    named = _named(draft, said)
    both = ["inline"] if set(named) & set(draft.route.preset.continuation.body) else []
    return (form.dropping_once if _ABOUT_A_VALUE.search(said) else form.dropping)(*named, *both)


def _effort(draft: Draft, form: Form, said: str) -> Form | None:
    """Another level, or else a budget in its place, or else the model's own default."""
    effort = draft.options.effort
    if not (effort and _ABOUT_EFFORT.search(said)):
        return None
    if effort == "none" or re.search(rf"\b({effort}|must be one of)\b", said, re.IGNORECASE):
        return form.dropping(f"effort {effort}")
    by_words = draft.wire.budgets and draft.options.facts.adaptive is not False
    return form.dropping("adaptive thinking" if by_words else "reasoning_effort")


def _ceiling(draft: Draft, form: Form, said: str) -> Form | None:
    """Only for a limit that ZINO chose. One that was asked for is the asker's to correct."""
    told = None if draft.options.max_tokens else _CEILING.search(said)
    return replace(form, max_output=int(told[1])) if told and not form.max_output else None


def _output_limit(draft: Draft, form: Form, said: str) -> Form | None:
    # A server that merely wants less may ignore the other name, and so any limit.
    if draft.route.wire(form) != "openai" or form.output_limit or _ABOUT_A_VALUE.search(said):
        return None
    name = draft.options.preset.output_limit
    return (
        replace(form, output_limit=_OUTPUT_LIMITS[name])
        if name in draft.body and name in said
        else None
    )


def _continuation(draft: Draft, form: Form, said: str) -> Form | None:
    return form.dropping("inline") if draft.chat.unfinished else None
