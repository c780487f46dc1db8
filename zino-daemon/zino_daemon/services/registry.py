"""The services in use and their configuration, from the daemon's start through its reloads."""

import asyncio
import logging
from collections.abc import Callable
from itertools import chain, islice
from pathlib import Path
from typing import Any

from zino_common import files, ops
from zino_common.config.settings import ServiceName, Settings
from zino_common.config_file import config_warnings, loader
from zino_common.errors import ZinoError
from zino_common.policy import tool_files
from zino_common.policy.own_rules import OwnRules
from zino_common.policy.rule_warnings import ConfigWarning
from zino_common.service import lifecycle, shares
from zino_common.service.dialers import Activated, Child, Dialer, Remote
from zino_common.service.link import Link
from zino_common.service.tickets import Tickets
from zino_common.wire.operation import A, Nothing, Op, R, Ticket
from zino_common.wire.peer import Handlers

from .crash_loop import CrashLoop
from .host import Host

log = logging.getLogger(__name__)

_READ_BY_SYS = {"prompts": 8, "agents": 8, "skills": 2, "shortcuts.yaml": 0}
"""Beside zino.yaml, each with its depth. An edit of these holds without a reload."""
_MAX_STAMPED = 200
"""For more files, asking zino-sys costs less than looking at each."""


class Services:
    def __init__(self, config_path: Path, standalone: bool) -> None:
        self.settings = loader.load(config_path)
        self.handlers: dict[str, Handlers] = {}
        """What each service may call."""
        self.links: dict[str, Link] = {}
        """The services in use. Replaced whole on a reload, so a running turn keeps its set."""
        self.next_reload = asyncio.Event()
        """Set once, then replaced. Take it before reading the settings, and no reload is missed."""
        self.folders = [str(files.shipped()), str(config_path.parent)]
        """Where prompts/, workflows/ and the like lie. The later folder wins."""
        self.host_tools = tool_files.host_tools(self.folders)
        self.host = Host(standalone=standalone)
        self.own_rules = OwnRules(self.settings, self.folders)
        self.tickets = Tickets()
        self.crash_loop = CrashLoop()
        self._config_path = config_path
        self._standalone = standalone
        self._reloading = asyncio.Lock()

    @property
    def may_share_store(self) -> bool:
        """With other hosts. Only zino-mem can read a secret, so any but plain `sqlite` may."""
        return self.settings.memory.store != "sqlite" and "mem" in self.links

    def require(self, name: ServiceName) -> Link:
        if name not in self.links:
            advice = "install it, or add it to `services`"
            raise ZinoError(
                "not_installed", f"this needs zino-{name}, which is not in use; {advice}"
            )
        return self.links[name]

    async def call(
        self,
        name: ServiceName,
        op: Op[A, R],
        arguments: A,
        of: Ticket,
        on_event: Callable[[Any], None] | None = None,
    ) -> R:
        """Under a ticket that lasts for this one call."""
        async with self.tickets.issue(of) as ticket:
            return await self.require(name).call(op, arguments, ticket, on_event)

    async def ask_sys(self, link: Link, op: Op[A, R], arguments: A, of: Ticket) -> R:
        """From the cache, while the administrator's files stay as they are."""
        stamps = (files.stamp(f"{self.folders[-1]}/{n}", d) for n, d in _READ_BY_SYS.items())
        try:
            stamp = list(islice(chain(*stamps), _MAX_STAMPED))
            known = len(stamp) < _MAX_STAMPED and not link.address
        except OSError:
            known = False
        async with self.tickets.issue(of) as ticket:
            if known:
                return await link.cached(op, arguments, ticket, stamp)
            return await link.call(op, arguments, ticket)

    def wake(self) -> None:
        """Those that a turn will need start side by side, and not each when it is called."""
        for name, link in self.links.items():
            if not (name in ("sys", "exc") and link.cache):
                link.wake()

    async def named_hosts(self) -> dict[str, list[str]]:
        """What each named grant covers."""
        if "exc" not in self.links:
            return {}
        return await self.links["exc"].call(ops.NAMED_GRANTS, Nothing())

    async def warnings(self, served: dict[str, list[str]] | None = None) -> list[ConfigWarning]:
        """About the files as they are now. An error in them is for a start or reload to name."""
        try:
            return await asyncio.to_thread(config_warnings.find, self._config_path, served)
        except ZinoError:
            return []

    async def start(self) -> None:
        self.links = {name: self._link(name) for name in shares.chosen(self.settings)}
        if self._standalone:
            children = (link for link in self.links.values() if not link.address)
            await asyncio.gather(*(link.connect() for link in children))
        await self._announce()

    async def stop(self) -> None:
        await asyncio.gather(*(link.stop() for link in self.links.values()))

    async def reload(self) -> None:
        """Apply the files as they are now, or else raise and leave all as it was."""
        async with self._reloading:
            old, links = self.settings, self.links
            environments = {name: self._environment(name) for name in links}
            try:
                tools = tool_files.host_tools(self.folders)
                self.settings = self._successor(old)
                kept = {n: link for n, link in links.items() if self._suits(n, environments[n])}
                links = {n: kept.get(n) or self._link(n) for n in shares.chosen(self.settings)}
                await self._configure(links)
            except ZinoError as error:
                log.error("kept the old configuration: %s", error)
                self.settings = old
                _retire(links, keeping=self.links)
                await self._configure(self.links, strict=False)
                raise
            _retire(self.links, keeping=links)
            self.links, self.host_tools = links, tools
            self.own_rules = OwnRules(self.settings, self.folders)
            log.info("reloaded the configuration")
            self.next_reload.set()
            self.next_reload = asyncio.Event()
            await self._announce()

    def _successor(self, old: Settings) -> Settings:
        new = loader.load(self._config_path)
        for key in ("socket", "state_dir"):
            if getattr(new, key) != getattr(old, key):
                raise ZinoError("config", f"a change of `{key}` needs a restart, not a reload")
        return new

    def _suits(self, name: str, environment: dict[str, str]) -> bool:
        """A child's variables are fixed when it starts, so other secrets take another child."""
        address = self.settings.remote.get(name)
        if address or self.links[name].address:
            return address == self.links[name].address
        return not self._standalone or environment == self._environment(name)

    async def _configure(self, links: dict[str, Link], *, strict: bool = True) -> None:
        calls = (link.reconfigure() for link in links.values())
        for outcome in await asyncio.gather(*calls, return_exceptions=True):
            # A service that is down has no say: it is configured when it comes back.
            if strict and isinstance(outcome, ZinoError) and outcome.code != "unavailable":
                raise outcome

    async def _announce(self) -> None:
        for warning in await self.warnings():
            log.warning("%s", warning)
        model = self.settings.models.get("default")
        state = f"Using {model.model}" if model else "No model yet: run `sudo zino-cli setup`"
        lifecycle.notify(f"STATUS={state}")

    def _link(self, name: str) -> Link:
        dialer: Dialer = Activated(name)
        if address := self.settings.remote.get(name):
            dialer = Remote(name, address, self._config_path.parent)
        elif self._standalone:
            dialer = Child(name, lambda: self._environment(name))

        def share() -> ops.Configuration:
            return shares.share(self.settings, self.folders, name)

        handlers = self.handlers.get(name, {})
        return Link(name, dialer, handlers, share, lambda: self.settings.idle_seconds)

    def _environment(self, name: str) -> dict[str, str]:
        return shares.environment(self.settings, self.folders, name)


def _retire(links: dict[str, Link], keeping: dict[str, Link]) -> None:
    for link in set(links.values()) - set(keeping.values()):
        link.retire()
