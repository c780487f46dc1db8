"""Every failure in one shape, which holds the socket's code and which OpenAI's clients read."""

from dataclasses import asdict, dataclass

from aiohttp import web

from zino_common.errors import ZinoError

_CODES = {
    400: ("bad_request", "unknown_op", "no_channel", "context_overflow"),
    401: ("unauthorized",),
    403: ("forbidden",),
    404: ("not_found",),
    405: ("method_not_allowed",),
    408: ("too_slow",),
    409: ("conflict", "exists", "cancelled"),
    413: ("too_large",),
    422: ("unreadable", "schema"),
    429: ("busy", "rate_limited", "budget"),
    502: ("model_unreachable", "model_error", "bad_call"),
    503: (
        "daemon_unreachable",
        "stopping",
        "unavailable",
        "not_installed",
        "no_model",
        "config",
        "sandbox",
    ),
    504: ("timeout",),
}
_STATUSES = {code: status for status, codes in _CODES.items() for code in codes}
_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


class HttpError(ZinoError):
    """A failure that needs headers of its own."""

    def __init__(self, code: str, message: str, headers: dict[str, str]) -> None:
        super().__init__(code, message)
        self.headers = headers


@dataclass
class Problem:
    code: str
    message: str
    type: str
    param: str | None = None


@dataclass
class Failure:
    error: Problem


def status_of(error: ZinoError) -> int:
    return _STATUSES.get(error.code, 500)


def failure(error: ZinoError) -> dict[str, object]:
    status = status_of(error)
    kind = _TYPES.get(status, "invalid_request_error" if status < 500 else "server_error")
    return asdict(Failure(Problem(error.code, error.message, kind)))


def response(error: ZinoError) -> web.Response:
    headers = dict(error.headers) if isinstance(error, HttpError) else {}
    if error.code == "unauthorized":
        headers["WWW-Authenticate"] = 'Bearer realm="zino"'
    return web.json_response(failure(error), status=status_of(error), headers=headers)


def translated(error: web.HTTPException) -> ZinoError:
    """One of aiohttp's own."""
    if isinstance(error, web.HTTPMethodNotAllowed):
        allowed = ", ".join(sorted(error.allowed_methods))
        return HttpError("method_not_allowed", f"this path takes {allowed}", {"Allow": allowed})
    if error.status == 404:
        return ZinoError("not_found", "there is no such path; /openapi.json lists them")
    return ZinoError(_CODES.get(error.status, _CODES[400])[0], error.reason)
