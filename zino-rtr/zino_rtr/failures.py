"""Sorts the many ways in which a provider says no into the few that call for different things."""

import contextlib
import json
import re
import time
from collections.abc import Callable, Mapping
from email.utils import parsedate_to_datetime
from typing import Any, Literal

Kind = Literal[
    "unreachable",  # No connection.
    "busy",  # It may work in a moment.
    "broken",  # The stream went wrong.
    "slow",  # No first token.
    "denied",  # The key, the account or the model's name: trying again won't help.
    "refused",  # This request; another form of it may be accepted.
    "overflow",  # The prompt is too long.
]

_OVERFLOW = re.compile(
    r"context[_ ](length|size|window|limit)|prompt is too long|input length|maximum model length"
    r"|exceeds the maximum( number of tokens|\W*$)|input token count",
    re.IGNORECASE,
)
_WINDOW = re.compile(
    r'(?:"n_ctx\\?": ?|context length is |context size \(|tokens allowed \(?|tokens > )(\d{3,9})'
)
_FOR_GOOD = re.compile(
    r"insufficient_quota|authentication_error|API[_ ]key[_ ](not valid|invalid)"
    r"|credit balance is too low|specified [\w ]*usage limits",
    re.IGNORECASE,
)
_RETRY_DELAY = re.compile(r'"retryDelay": ?"([\d.]+)s"')
_STATUS_OF_TYPE = {"invalid_request_error": 400, "permission_error": 403, "not_found_error": 404}


class Failure(Exception):
    def __init__(self, kind: Kind, message: str, *, body: str = "", delay: float | None = None):
        super().__init__(message)
        self.kind = kind
        self.message = message
        """Follows "the model at URL"."""
        self.body = body
        self.delay = delay
        """How long the server asked to be left alone."""

    @property
    def window(self) -> int | None:
        match = _WINDOW.search(self.body)
        return int(match[1]) if match else None


def from_response(status: int, headers: Mapping[str, str], body: str) -> Failure:
    message = f"answered HTTP {status}: {_complaint(body)}"
    return Failure(_kind(status, body), message, body=body, delay=_delay(headers, body))


def in_stream(data: dict[str, Any]) -> Failure:
    """An error that followed HTTP 200."""
    error, body = data.get("error") or data, json.dumps(data)
    status = 500
    if isinstance(error, dict):
        code = error.get("code")
        status = code if isinstance(code, int) else _STATUS_OF_TYPE.get(str(error.get("type")), 500)
    message = f"failed in mid-reply: {_complaint(body)}"
    return Failure(_kind(status, body), message, body=body, delay=_delay({}, body))


def _kind(status: int, body: str) -> Kind:
    if status in (401, 402, 403, 404, 407) or 300 <= status < 400 or _FOR_GOOD.search(body):
        return "denied"
    if status == 413 or (status != 429 and _OVERFLOW.search(body)):
        return "overflow"
    return "busy" if status in (408, 409, 425, 429) or status >= 500 else "refused"


def _complaint(body: str) -> str:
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
        lambda: parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(),
        lambda: float(match[1] if match else ""),
    )
    for reading in readings:
        with contextlib.suppress(KeyError, ValueError, OverflowError):
            return min(max(0.0, reading()), 86_400)
    return None
