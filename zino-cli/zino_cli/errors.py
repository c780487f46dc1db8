"""Two ways to meet an error: to go on without what failed, or to say what it was for."""

import contextlib
from collections.abc import Iterator

from zino_common.errors import ZinoError


class ignoring(contextlib.suppress):
    """Leaves the block at a ZinoError with one of these codes."""

    def __init__(self, *codes: str) -> None:
        self._codes = codes

    def __exit__(self, _: object, error: BaseException | None, __: object) -> bool:
        return isinstance(error, ZinoError) and error.code in self._codes


@contextlib.contextmanager
def os_errors(code: str, problem: str, advice: str = "") -> Iterator[None]:
    """An OSError becomes a ZinoError with the problem, the system's reason and the advice."""
    try:
        yield
    except OSError as error:
        raise ZinoError(code, f"{problem}: {error.strerror}{advice and f'; {advice}'}") from None
