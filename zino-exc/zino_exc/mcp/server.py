"""One configured server, and what is known of its tools."""

import asyncio
import contextlib
import logging
import time
from dataclasses import asdict, replace
from pathlib import Path

from zino_common import ops
from zino_common.api import McpServer
from zino_common.errors import ZinoError

from ..network.secrets import Secrets
from ..tools.definitions import ToolDefinition
from . import listing, pins
from .definitions import ServerDefinition
from .listing import Listing
from .pins import Pins
from .session import Session

log = logging.getLogger(__name__)

LISTING_SECONDS = 30
RETRY_SECONDS = 300
_MAX_PROBLEM = 2500


class Server:
    def __init__(
        self, name: str, definition: ServerDefinition, settings: ops.Configuration, secrets: Secrets
    ) -> None:
        self.name = name
        self.definition = definition
        self.tools: dict[str, ToolDefinition] = {}
        """Those that are as they were approved."""
        self.pins: Pins | None = None
        self.refreshing: asyncio.Task[None] | None = None
        self.refreshed: float | None = None
        """When the last refresh ended."""
        self._settings, self._secrets = settings, secrets
        self._source = pins.digest(asdict(definition))
        self._path = Path(settings.directory, "mcp", f"{name}.json")
        self._problem: str | None = None
        self._skipped: list[str] = []
        with contextlib.suppress(ZinoError):  # Its refresh will say so.
            self._adopt(pins.read(self._path))

    @property
    def is_known(self) -> bool:
        return self.pins is not None and self.pins.source == self._source

    @property
    def is_due(self) -> bool:
        return self.refreshed is None or time.monotonic() > self.refreshed + RETRY_SECONDS

    def session(self, workspace: Path | None) -> Session:
        if self.definition.url:
            from .http import HttpSession

            return HttpSession(self.definition, self._secrets)
        from .stdio import StdioSession, job_for

        return StdioSession(job_for(self.definition, self._settings, self._secrets, workspace))

    async def listed(self, session: Session) -> tuple[Listing, list[str]]:
        tools, mask = await session.tools(), self._secrets.masker.text
        return await asyncio.to_thread(listing.read, self.name, tools, mask)

    def refresh(self) -> asyncio.Task[None]:
        """List its tools in a session of nobody's, so that no user can sway what others get."""
        if self.refreshing is None or self.refreshing.done():
            self.refreshing = asyncio.create_task(self._refresh())
        return self.refreshing

    def approve(self, digest: str) -> None:
        if self.pins is None or digest != pins.digest(self.pins.seen):
            problem = f"the tools of {self.name} are not those with the digest {digest!r}"
            raise ZinoError("bad_request", f"{problem}; look again with `zino-cli mcp list`")
        self._keep(replace(self.pins, approved=self.pins.seen))

    def described(self) -> McpServer:
        return McpServer(
            self.name,
            "http" if self.definition.url else "stdio",
            self._problem,
            pins.digest(self.pins.seen if self.pins else {}),
            list(map(self.pins.described, sorted(self.pins.seen))) if self.pins else [],
            self._skipped,
        )

    async def _refresh(self) -> None:
        seconds = min(self.definition.limits.seconds or LISTING_SECONDS, LISTING_SECONDS)
        try:
            async with contextlib.aclosing(self.session(None)) as session, asyncio.timeout(seconds):
                await session.open()
                seen, self._skipped = await self.listed(session)
            known = self.pins or pins.read(self._path)
            self._keep(Pins(pins.FORMAT, self._source, known.approved if known else seen, seen))
            self._problem = None
        except (ZinoError, TimeoutError) as error:
            problem = str(error) or f"it did not list its tools within {seconds:g} seconds"
            masked = self._secrets.masker.text(problem)[:_MAX_PROBLEM]
            self._problem = masked.encode(errors="replace").decode()
            log.warning("the MCP server %s failed: %r", self.name, self._problem)
        self.refreshed = time.monotonic()

    def _keep(self, new: Pins) -> None:
        if new != self.pins:
            pins.write(self._path, new)
            self._adopt(new)
            if withheld := sorted(new.seen.keys() - self.tools.keys()):
                log.warning("withholding %s until approved: zino-cli mcp", ", ".join(withheld))

    def _adopt(self, new: Pins | None) -> None:
        usable = sorted(new.usable.items()) if new else []
        self.pins = new
        self.tools = {name: listing.definition(text, self.definition) for name, text in usable}
