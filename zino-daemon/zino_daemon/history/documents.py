"""Keeps everyone's memory in step with a folder beside zino.yaml, at each start and reload."""

import asyncio
import logging
from abc import ABC, abstractmethod
from pathlib import Path

from zino_common import api, ops
from zino_common.errors import ZinoError
from zino_common.wire.operation import Nothing, Ticket

from ..parts import Parts

log = logging.getLogger(__name__)

_FOR_EVERYONE = Ticket("", user="root", owner="", project="")


class FollowedFolder(ABC):
    name: str

    def __init__(self, parts: Parts, config_path: Path, directory: Path) -> None:
        self._services, self._tickets = parts.services, parts.tickets
        self._folder = config_path.parent / self.name
        self._used = directory / f"{self.name}-folder-used"
        """Tells a folder that was emptied from one that never held anything, and wakes nobody."""

    @abstractmethod
    def _find(self, refusals: list[OSError]) -> dict[str, str]:
        """The path of each document, by its name within the folder."""

    @abstractmethod
    async def _update(
        self, ticket: Ticket, name: str, path: str, held: api.Document | None
    ) -> bool:
        """Whether it had changed. Raises ZinoError("unreadable") to be skipped."""

    async def follow(self) -> None:
        while True:
            reloaded = self._services.next_reload
            try:
                if "mem" in self._services.links:
                    await self._refresh()
            except (ZinoError, OSError) as error:
                log.error("%s is not up to date: %s; reload to try again", self._folder, error)
            await reloaded.wait()

    async def _refresh(self) -> None:
        refusals: list[OSError] = []
        found = await asyncio.to_thread(self._find, refusals) if self._folder.is_dir() else {}
        for refusal in refusals:
            log.warning("skipped %s: %s", refusal.filename, refusal.strerror)
        if not found and not self._used.exists():
            return
        self._used.touch()
        memory, prefix, changed = self._services.require("mem"), f"{self.name}/", 0
        paths = {prefix + name: path for name, path in found.items()}
        async with self._tickets.issue(_FOR_EVERYONE) as ticket:
            listed = await memory.call(api.KNOWLEDGE_LIST, api.InProject(), ticket)
            held = {each.name: each for each in listed.documents if each.name.startswith(prefix)}
            # A folder that can't be read has not been emptied.
            gone = [] if refusals else sorted(held.keys() - paths.keys())
            for name in gone:
                await memory.call(api.KNOWLEDGE_REMOVE, api.NamedDocument(name), ticket)
            if gone:
                await memory.call(ops.ERASE, Nothing())
            for name, path in paths.items():
                try:
                    changed += await self._update(ticket, name, path, held.get(name))
                except ZinoError as error:
                    if error.code != "unreadable":
                        raise
                    log.warning("skipped %s: %s", name, error)
        if not refusals and not paths:
            self._used.unlink()
        log.info("%s is up to date: %d indexed, %d removed", self._folder, changed, len(gone))
