"""The rules in the kernel. nftables.service replaces them all, those that no file holds too."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from zino_common import files
from zino_common.errors import ZinoError

from . import programs

UNIT = "nftables.service"


def save(folder: Path) -> None:
    with contextlib.suppress(ZinoError, FileNotFoundError):  # It may not be installed yet.
        rules = _listed()
        with files.replacing(folder / "ruleset") as file:
            file.write(f"flush ruleset\n{rules}".encode())


def restore(folder: Path) -> Iterator[str]:
    saved = folder / "ruleset"
    try:
        if saved.exists() and saved.read_text().partition("\n")[2] != _listed():
            programs.run("nft", "--file", str(saved))
    except ZinoError as error:
        yield f"The firewall's rules are not as they were: {error.message.splitlines()[0]}"


def _listed() -> str:
    return programs.run("nft", "--stateless", "list", "ruleset")
