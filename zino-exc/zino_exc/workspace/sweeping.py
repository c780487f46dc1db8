"""Looks for a text that is being forgotten. A user's files are only named, and never changed."""

import contextlib
import stat
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from zino_common import api, ops
from zino_common.wire.operation import Ticket

from . import nofollow
from .workspaces import SPILLED, Workspaces

_LARGEST_FILE = 16 * 1024 * 1024
_SECONDS = 10
_NAMED = 5


def sweep(workspaces: Workspaces, ticket: Ticket, wanted: ops.SweepFiles) -> api.Forgotten:
    report, phrase = api.Forgotten(0), wanted.sweep.phrase()
    deadline, skipped = time.monotonic() + _SECONDS, list[str]()

    def holders(root: Path) -> Iterator[tuple[str, str]]:
        with contextlib.suppress(FileNotFoundError):
            for path, status in nofollow.walk(root):
                if time.monotonic() > deadline:
                    skipped.append(f"the files that {_SECONDS} seconds were too few for")
                    return
                if status.st_size > _LARGEST_FILE:
                    skipped.append("files above 16 MiB")
                text = _text(root / path) if stat.S_ISREG(status.st_mode) else ""
                if phrase.is_in(text, path):
                    yield path, text

    for channel in wanted.channels:
        own, paths = replace(ticket, channel=channel), []
        workspace, name = workspaces.path(own), phrase.renamed(channel)
        for path, text in holders(workspace):
            if not (path.startswith(f"{SPILLED}/") and phrase.is_in(text)):
                paths.append(path)
                continue
            report.add("tool output", f"channel {channel}, {path}", phrase.excerpt(text))
            if not wanted.sweep.dry_run:
                with nofollow.replacing(workspace / path) as file:
                    file.write(phrase.erased(text).encode(errors="surrogateescape"))
        if paths:
            more = f" and {len(paths) - _NAMED} more" * (len(paths) > _NAMED)
            named = ", ".join(paths[:_NAMED]).encode(errors="replace").decode()
            report.left.append(f"your files in channel {name}: {named}{more}")
        if any(phrase.is_in(text) for _, text in holders(workspaces.snapshots(own))):
            until = "until they expire or the channel is deleted"
            report.left.append(f"what undo keeps of the files in channel {name}, {until}")
    report.not_searched = list(dict.fromkeys(skipped))
    return report


def _text(path: Path) -> str:
    """Other bytes pass through unchanged, so any encoding that keeps ASCII can match."""
    with contextlib.suppress(OSError), nofollow.open_file(path) as file:
        return file.read(_LARGEST_FILE).decode(errors="surrogateescape")
    return ""
