"""What a webhook is sent: the payload, or a job's template and headers filled in. No I/O."""

import html
import json
import re
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import quote

from .. import api
from ..errors import advise, brief
from ..typed import Invalid

MAX_HEADERS = 20
HIDDEN = "[hidden]"

_OF_A_RUN = (
    *("run_id", "job", "owner", "trigger", "due", "outcome"),
    *("text", "count", "ended", "turn_id", "denied", "summary", "plan_ids"),
)
"""Named one by one, so that what a run gains doesn't leave the machine unasked."""
_FIELDS = ("version", "channel_id", "late", *_OF_A_RUN, "subject", "repeat")
_LONGEST_VALUE = 4000
_LONGEST_FIELD_IN_HEADER = 200
_FIXED = (
    *("host", "connection", "content-length", "transfer-encoding", "accept-encoding", "upgrade"),
    *("x-zino-report", "x-zino-repeat"),
)
_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]{1,100}")
_PLACEHOLDER = re.compile(r"\{\{([^{}]*)\}\}")
_IN_JSON = re.compile(rf'{_PLACEHOLDER.pattern}|\\.|"', re.DOTALL)
_SECRET = re.compile(r"secret:([^%\s]{1,200})")
_BEGINS_AS_JSON = re.compile(r'[\s\[]*\{(?!\{)|\s*\[\s*"')

Secret = Callable[[str], str]
"""Gives the value of the one so named."""


def payload(run: api.JobRun, channel: str, *, late: bool = False) -> dict[str, Any]:
    frame = {"version": 1, "channel_id": channel, "late": late}
    return frame | {key: getattr(run, key) for key in _OF_A_RUN}


def body(
    template: str, headers: Mapping[str, str], fields: Mapping[str, Any], secret: Secret
) -> tuple[str, str]:
    """Its text and content type. It is filled in once, so that no value can name a secret."""
    template = template.removeprefix("\ufeff")
    given = next((v for name, v in headers.items() if name.lower() == "content-type"), None)
    guessed = "application/json" if _BEGINS_AS_JSON.match(template) else "text/plain; charset=utf-8"
    kind = (given or guessed).partition(";")[0].strip().lower()
    if kind.endswith("json"):
        return _as_json(template, fields, secret), given or guessed

    def filled(found: re.Match[str]) -> str:
        text = _text(_value(found[1], fields, secret))
        if kind.endswith("urlencoded"):
            return quote(text, safe="", errors="replace")
        return html.escape(text) if kind.endswith(("xml", "html")) else text

    return _PLACEHOLDER.sub(filled, template), given or guessed


def header(value: str, fields: Mapping[str, Any], secret: Secret) -> str:
    def filled(found: re.Match[str]) -> str:
        text = _text(_value(found[1], fields, secret))
        if _SECRET.fullmatch(found[1]):
            return text
        line = " ".join("".join(c if c.isprintable() else " " for c in text).split())
        return _cut(line, _LONGEST_FIELD_IN_HEADER)

    return _PLACEHOLDER.sub(filled, value)


def without_passwords(headers: Mapping[str, str]) -> dict[str, str]:
    """For other eyes than its author's: any header may have one written out."""
    return {
        name: value if re.fullmatch(r"(\w{1,10} )?\{\{[^{}]*\}\}", value) else HIDDEN
        for name, value in headers.items()
    }


def restore_passwords(edited: api.JobDefinition, former: api.JobDefinition) -> None:
    """Only for the same URL, since whoever edits it may not see them."""
    if edited.webhook == former.webhook:
        for name, value in former.webhook_headers.items():
            if edited.webhook_headers.get(name) == HIDDEN:
                edited.webhook_headers[name] = value


def check(definition: api.JobDefinition) -> None:
    """Raises Invalid, which quotes no header's value."""
    headers, template = definition.webhook_headers, definition.webhook_template
    for key in ("webhook_headers", "webhook_template"):
        if getattr(definition, key) and not definition.webhook:
            raise Invalid("needs a `webhook` to go with", (key,))
    if len(headers) > MAX_HEADERS:
        raise Invalid(f"holds more than {MAX_HEADERS} headers", ("webhook_headers",))
    example = payload(api.JobRun("id", "job", "owner", "demand", 1.5, "ok", "Text."), "channel")
    example |= {"subject": "Subject", "repeat": False}
    names = [name.lower() for name in headers]
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name):
            raise Invalid("a header's name is one word, such as X-Api-Key", ("webhook_headers",))
        try:
            if name.lower() in _FIXED:
                raise Invalid("is set by ZINO; leave it out")
            if names.count(name.lower()) > 1:
                raise Invalid("is given twice")
            if not value.isprintable() or len(value) > _LONGEST_VALUE:
                raise Invalid(
                    f"must be one line of at most {_LONGEST_VALUE:,} characters, none invisible"
                )
            if value == HIDDEN:
                raise Invalid(f"is {HIDDEN}, as `jobs show` has it; give its real value")
            if name.lower() == "content-type" and _PLACEHOLDER.search(value):
                raise Invalid("can't hold a placeholder")
            header(value, example, str)
        except Invalid as error:
            raise Invalid(error.problem, ("webhook_headers", name)) from None
    try:
        if template:
            _check_template(template, headers, example)
    except Invalid as error:
        raise Invalid(error.problem, ("webhook_template",)) from None


def _check_template(template: str, headers: Mapping[str, str], example: dict[str, Any]) -> None:
    text, kind = body(template, headers, example, str)
    if "{{" in _PLACEHOLDER.sub("", template):
        raise Invalid("has a {{ that is not closed; write a field as {{text}}")
    try:
        if kind.partition(";")[0].strip().lower().endswith("json"):
            json.loads(text)
    except (ValueError, RecursionError) as error:
        problem = f"is not valid JSON ({getattr(error, 'msg', 'it is nested too deeply')})"
        raise Invalid(f"{problem}; for another format, set the header Content-Type") from None


def _as_json(template: str, fields: Mapping[str, Any], secret: Secret) -> str:
    """Inside a string, a field is part of that string. Elsewhere it is a value of its own type."""
    in_string = False

    def filled(found: re.Match[str]) -> str:
        nonlocal in_string
        if found[1] is None:
            in_string ^= found[0] == '"'
            return found[0]
        value = _value(found[1], fields, secret)
        return json.dumps(_text(value))[1:-1] if in_string else json.dumps(value)

    return _IN_JSON.sub(filled, template)


def _value(placeholder: str, fields: Mapping[str, Any], secret: Secret) -> Any:
    if named := _SECRET.fullmatch(placeholder):
        return secret(named[1])
    name, *filters = (word.strip() for word in placeholder.split("|"))
    if name not in _FIELDS:
        raise Invalid(f"there is no field {brief(name)}; {advise(name, [*_FIELDS, 'secret:NAME'])}")
    value = fields[name]
    for word in filters:
        if word == "html":
            value = html.escape(_text(value), quote=False)
        elif re.fullmatch(r"[1-9][0-9]{0,5}", word):
            value = _cut(_text(value), int(word))
        else:
            raise Invalid(f"{brief(word)} can't follow a field; write a length, or html")
    return value


def _text(value: object) -> str:
    if isinstance(value, list):
        return "\n".join(value)
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"
