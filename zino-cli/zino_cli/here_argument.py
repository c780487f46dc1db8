"""--here, which loads what it needs only when it is given."""

import argparse
import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from zino_common.errors import ZinoError

if TYPE_CHECKING:
    from .lending import Lender


def add(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--here", action="store_true", help="work in the current folder, in its own channel")
    add("--toolchain", action="append", metavar="DIR", help="with --here: a folder, read-only")


def channel() -> str:
    from .lending import folder

    return folder.channel(folder.current())


@contextlib.contextmanager
def lenders(options: argparse.Namespace) -> Iterator[list["Lender"]]:
    if options.here:
        from .lending import folder, here

        with here.lending(folder.described(options.toolchain or [])) as lender:
            yield [lender]
    elif options.toolchain:
        raise ZinoError("usage", "--toolchain needs --here")
    else:
        yield []
