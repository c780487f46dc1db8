"""A class for each family of the daemon's error codes."""

from typing import TYPE_CHECKING, Any

from zino_common.errors import ZinoError as ZinoError

if TYPE_CHECKING:
    from .events import Result


class BadRequest(ZinoError):
    """The request is at fault."""


class Forbidden(ZinoError):
    """This account may not."""


class NotFound(ZinoError):
    """This account has no such thing."""


class Busy(ZinoError):
    """A limit on open work is reached. Try again later."""


class TimedOut(ZinoError):
    """Something took too long."""


class Unavailable(ZinoError):
    """The daemon or one of its services is down, missing or not set up."""


class ModelError(ZinoError):
    """The model's server failed, or the model did."""


class SchemaError(ZinoError):
    """The model gave no answer that fits the schema."""


class Stopped(ZinoError):
    """The turn ended without an answer. `code` is its stop reason."""

    def __init__(self, result: "Result") -> None:
        reason = f"{result.stop_reason} ({result.limit})" if result.limit else result.stop_reason
        super().__init__(result.stop_reason, f"the turn stopped before its answer: {reason}")
        self.result = result

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.result,)


_FAMILIES: dict[type[ZinoError], tuple[str, ...]] = {
    BadRequest: ("bad_request", "unknown_op", "too_large", "no_channel"),
    Forbidden: ("forbidden", "unauthorized"),
    NotFound: ("not_found",),
    Busy: ("busy",),
    TimedOut: ("timeout",),
    Unavailable: (
        "daemon_unreachable",
        "stopping",
        "unavailable",
        "not_installed",
        "no_model",
        "config",
    ),
    ModelError: ("model_unreachable", "model_error", "context_overflow", "bad_call"),
    SchemaError: ("schema",),
}


def classified(error: ZinoError) -> ZinoError:
    kind = next((kind for kind, codes in _FAMILIES.items() if error.code in codes), ZinoError)
    return kind(error.code, error.message)
