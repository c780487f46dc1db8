"""The one error that crosses a socket."""

from collections.abc import Iterable

NOT_ADMITTED = "this token's user may no longer use ZINO"
"""The one `unauthorized` that can pass, as when a directory server was down."""


class ZinoError(Exception):
    """A failure with a code for programs (docs/protocol.md) and a message for people."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.code, self.message)


def brief(value: object, limit: int = 60) -> str:
    """Quote a value at fault, short enough for an error message."""
    return clipped(repr(value[: limit + 1] if isinstance(value, str | bytes) else value), limit)


def clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[:limit] + "…"


def closest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that `word` is probably a misspelling of."""
    from difflib import get_close_matches

    return next(iter(get_close_matches(word[:100], list(choices), n=1, cutoff=0.7)), None)


def advise(word: str, choices: Iterable[str]) -> str:
    """What to write in place of a word that isn't among the choices."""
    names = list(choices)
    match = closest(word, names)
    return f"did you mean {match!r}?" if match else f"choose from: {', '.join(names)}"
