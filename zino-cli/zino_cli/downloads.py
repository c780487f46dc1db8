"""Writes a workspace's file on this machine: whole, or not at all."""

import codecs
import contextlib
import os
import sys
from collections.abc import Callable, Iterator

from zino_common.errors import ZinoError

from .output import harmless

Write = Callable[[bytes], object]


def writer(path: str, *, force: bool) -> contextlib.AbstractContextManager[Write]:
    if path != "-":
        return _to_file(path, force)
    return _to_screen() if sys.stdout.isatty() else contextlib.nullcontext(sys.stdout.buffer.write)


@contextlib.contextmanager
def _to_screen() -> Iterator[Write]:
    decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")
    yield lambda data: sys.stdout.write(harmless(decoder.decode(data)))
    sys.stdout.write(decoder.decode(b"", final=True))


@contextlib.contextmanager
def _to_file(path: str, force: bool) -> Iterator[Write]:
    replacing = os.path.lexists(path)
    if replacing and not os.path.isfile(path):
        raise ZinoError("usage", f"{path} is no regular file; name another, or - for stdout")
    if replacing and not force:
        raise ZinoError("exists", f"{path} exists; name another file, or replace it with --force")
    fresh = os.path.join(os.path.dirname(path), f".zino-{os.getpid()}.part") if replacing else path
    mode = os.stat(path).st_mode & 0o666 if replacing else 0o666
    try:
        descriptor = os.open(fresh, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    except OSError as error:
        raise ZinoError("usage", f"cannot write {path}: {error.strerror}") from None
    try:
        with open(descriptor, "wb") as file:
            yield file.write
        os.replace(fresh, path)
    except BaseException:
        os.unlink(fresh)
        raise
