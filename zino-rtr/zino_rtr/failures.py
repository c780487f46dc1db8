"""Sorts the many ways in which a provider says no into the few that call for different things."""

import contextlib
import json
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from zino_common.errors import brief

Kind = Literal[
    "unreachable",  # No connection.
    "busy",  # It may work in a moment.
    "broken",  # The stream went wrong.
    "slow",  # No first token.
    "denied",  # The key, the account or the model's name: trying again won't help.
    "refused",  # This request; another form of it may be accepted.
    "overflow",  # The prompt is too long.
]

Cause = Literal["key", "name", "address", "credit"]
"""What a person has to put right."""

ODD_ANSWER = (AttributeError, LookupError, TypeError, ValueError)
"""What reading a server's JSON raises if it has another shape than expected."""

_OVERFLOW = re.compile(
    r"context[_ ](length|size|window|limit)|prompt is too long|input length"
    r"|maximum (model|prompt) length|exceeds the maximum( number of tokens|\W*$)|input token count",
    re.IGNORECASE,
)
_WINDOW = re.compile(
    r'(?:"n_ctx\\?": ?|(?:context|prompt) length is |context size \('
    r"|tokens allowed \(?|tokens > )(\d{3,9})"
)
_NO_CREDIT = re.compile(
    r"insufficient[_ ](quota|balance|credits)|credit balance is too low"
    r"|specified [\w ]*usage limits"
    r"|credits? (are|is|have been) (depleted|exhausted)|spend(ing)? limit|blocked_api_access"
    r"|(have any|all available|purchase more) credits|billing[_ ](disabled|to be enabled|error)",
    re.IGNORECASE,
)
_BAD_KEY = re.compile(
    r"authentication_error|API[_ ]key[_ ](not valid|invalid|expired)"
    r"|(incorrect|invalid|pass a valid) API[_ ]key",
    re.IGNORECASE,
)
_BAD_NAME = re.compile(
    r"model_not_found|DeploymentNotFound|invalid[_ ]model|unknown model|not a valid model"
    r"|model identifier is invalid|model not (found|exist)|supported API model names"
    r'|"model: |\bmodels?[ /][^ ]+ (is |was )?(not found|does not exist)',
    re.IGNORECASE,
)
_ABOUT_ACCESS = re.compile(r"key|token|auth|credential|permission", re.IGNORECASE)
_BAD_CALL = re.compile(r"tool_use_failed|output_parse_failed")
"""Groq blames the request for a call that the model got wrong."""
_RETRY_DELAY = re.compile(r'"retryDelay": ?"([\d.]+)s"')
_STATUS_OF_TYPE = {"invalid_request_error": 400, "permission_error": 403, "not_found_error": 404}

_WHOLE = ("stop", "end_turn", "stop_sequence", "eos", "completed")
_CUT_SHORT = re.compile(r"length|max_(output_)?tokens|context_window")
_BROKEN = re.compile(
    r"error|abort|cancel|fail|insufficient|malformed|unexpected|too_many|missing|function_call_filter"
    r"|timeout|deadline|incomplete|pause|continuation|\bother|max_messages"
)
_FILTERED = re.compile(
    r"filter|refusal|safety|recitation|block|prohibited|spii|sensitive|guardrail|armor|language"
)


@dataclass(eq=False)
class Failure(Exception):
    kind: Kind
    message: str
    """Follows "the model at URL"."""
    body: str = ""
    delay: float | None = None
    """How long the server asked to be left alone."""
    cause: Cause | None = None

    @property
    def window(self) -> int | None:
        match = _WINDOW.search(self.body)
        return int(match[1]) if match else None


def from_response(status: int, headers: Mapping[str, str], body: str) -> Failure:
    return _classified(f"answered HTTP {status}", status, headers, body)


def in_stream(data: dict[str, Any]) -> Failure:
    """An error that followed HTTP 200."""
    error, body = data.get("error") or data, json.dumps(data)
    status = 500
    if isinstance(error, dict):
        code = error.get("status_code") or error.get("code")
        status = code if isinstance(code, int) else _STATUS_OF_TYPE.get(str(error.get("type")), 500)
    return _classified("failed in mid-reply", status, {}, body)


def _classified(what: str, status: int, headers: Mapping[str, str], body: str) -> Failure:
    cause = _cause(status, body)
    kind = "denied" if cause or status in (403, 407) else _kind(status, body)
    if "exceeded your current quota" in body:  # Gemini says this of a minute's quota too.
        cause = "credit"
    message = f"{what}: {_error_message(body)}"
    return Failure(kind, message, body=body, delay=_delay(headers, body), cause=cause)


def _cause(status: int, body: str) -> Cause | None:
    if _BAD_CALL.search(body):  # It quotes the model, who may have written anything.
        return None
    if status == 402 or _NO_CREDIT.search(body):
        return "credit"
    if status == 401 or _BAD_KEY.search(body):
        return "key"
    if "Unexpected endpoint" in body:  # LM Studio's, with HTTP 200.
        return "address"
    if status >= 500:
        return None
    if _BAD_NAME.search(body) or (status == 404 and re.search(r"\bmodel\b", body, re.IGNORECASE)):
        return "name"
    if status in (404, 405) or 300 <= status < 400:
        return "address"
    return "key" if status == 403 and _ABOUT_ACCESS.search(body) else None


def _kind(status: int, body: str) -> Kind:
    if _BAD_CALL.search(body):
        return "broken"
    if status == 413 or (status != 429 and _OVERFLOW.search(body)):
        return "overflow"
    return "busy" if status in (408, 409, 425, 429) or status >= 500 else "refused"


def _error_message(body: str) -> str:
    """The server's own words. Gemini wraps its error in a list, and OpenRouter another's in its."""
    said: Any = body
    with contextlib.suppress(ValueError, AttributeError, LookupError, RecursionError):
        error = json.loads(body)
        error = error[0] if isinstance(error, list) else error
        said = error = error.get("error", error)
        said = (
            f"{error['message']} {(error.get('metadata') or {}).get('raw', '')}"
            if isinstance(error, dict)
            else error
        )
    return " ".join(str(said).split())


def _delay(headers: Mapping[str, str], body: str) -> float | None:
    match = _RETRY_DELAY.search(body)
    readings: tuple[Callable[[], float], ...] = (
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(headers["retry-after"]),
        lambda: _timestamp(headers["retry-after"]) - time.time(),
        lambda: float(match[1] if match else ""),
    )
    for reading in readings:
        with contextlib.suppress(KeyError, ValueError, OverflowError):
            return min(max(0.0, reading()), 86_400)
    return None


def _timestamp(date: str) -> float:
    from email.utils import parsedate_to_datetime  # Large, and seldom needed.

    return parsedate_to_datetime(date).timestamp()


def judge_finish(reason: str | None, *, said_anything: bool) -> Literal["stop", "length"]:
    """Raises, unless the reply can be used. An unknown reason passes if something was said."""
    word, quoted = (reason or "").lower(), f"({brief(reason or '')})"
    if word in _WHOLE:
        return "stop"
    if _CUT_SHORT.search(word):
        return "length"
    if "content_filter" in word or (_FILTERED.search(word) and not _BROKEN.search(word)):
        raise Failure("refused", f"had its reply stopped by the provider's content filter {quoted}")
    if not word or _BROKEN.search(word) or not said_anything:
        problem = "ended its stream before the reply was complete"
        raise Failure("broken", f"{problem} {quoted}" if word else problem)
    return "stop"
