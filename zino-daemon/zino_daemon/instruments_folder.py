"""Makes a memory of each instrument, which says what it is for and how to run it."""

import asyncio
import hashlib
import logging
import os
import shlex
from pathlib import Path

from zino_common import api, files, ops
from zino_common.errors import ZinoError
from zino_common.knowledge import documents, passages
from zino_common.wire.operation import Ticket

from .history.documents import FollowedFolder

log = logging.getLogger(__name__)

_DESCRIPTION = "description.md"


class InstrumentsFolder(FollowedFolder):
    name = "instruments"

    def _find(self, refusals: list[OSError]) -> dict[str, str]:
        """Only those that can run, so that one which breaks is no longer recalled."""
        found = {}
        for folder in _entries(self._folder) if "exc" in self._services.links else []:
            try:
                if folder.is_dir():
                    found[documents.name_of(folder.name)] = str(_script(folder))
            except OSError as error:
                refusals.append(error)
            except ZinoError as error:
                log.warning("skipped %s/%s: %s", self.name, folder.name, error)
        return found

    async def _update(
        self, ticket: Ticket, name: str, path: str, held: api.Document | None
    ) -> bool:
        script = Path(path)
        description = await asyncio.to_thread(_description, script.parent)
        command = shlex.quote(f"/{name}/{documents.name_of(script.name)}")
        data = f"{command}\n{description}".encode()
        digest = hashlib.sha256(data).hexdigest()
        if held and held.current and held.sha256 == digest:
            return False
        # In every passage and at its front, as one is recalled alone and may be clipped.
        parts = passages.at("", description)
        told = [passages.Passage(f"Run {command} in the sandbox. {part.text}") for part in parts]
        new = ops.StoreDocument(name, digest, len(data), ops.Parsed(told))
        await self._services.require("mem").call(ops.STORE_DOCUMENT, new, ticket)
        return True


def _script(folder: Path) -> Path:
    entries = _entries(folder)
    scripts = [path for path in entries if path.stem == "run" and path.is_file()]
    if len(scripts) != 1:
        problem = f"it has {len(scripts)} scripts named run or run.*"
        raise documents.unreadable(f"{problem}; it needs exactly one")
    if not (folder / _DESCRIPTION).is_file():
        raise documents.unreadable(f"it has no {_DESCRIPTION}; say there what it is for")
    (script,) = scripts
    if not os.access(script, os.X_OK):
        raise documents.unreadable(f"its script is not executable; run: chmod +x {script}")
    with script.open("rb") as file:
        line = file.readline(1024)
    if files.decode_text(line).startswith("#!") and (line[:2] != b"#!" or b"\r" in line):
        problem = "its script has CRLF line ends or a byte-order mark"
        raise documents.unreadable(f"{problem}; run: dos2unix {script}")
    return script


def _description(folder: Path) -> str:
    try:
        text = files.read_text(folder / _DESCRIPTION).strip()
    except ZinoError as error:
        raise documents.unreadable(error.message) from None
    if not text:
        raise documents.unreadable(f"its {_DESCRIPTION} is empty; say there what it is for")
    return text


def _entries(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not files.is_leftover(path.name))
