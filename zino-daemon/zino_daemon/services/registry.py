"""Which services there are, and what share of the configuration each is given."""

import asyncio
import importlib
import importlib.util
import logging
import os
from fnmatch import fnmatchcase
from pathlib import Path

from zino_common import clock, files, ops
from zino_common.config import variables
from zino_common.config.presets import presets
from zino_common.config.settings import SERVICES, Memory, Model, ServiceName, Settings
from zino_common.config_file import config_warnings, loader
from zino_common.errors import ZinoError
from zino_common.policy.rule_warnings import Doubt, Known
from zino_common.service import lifecycle
from zino_common.service.dialers import Activated, Child, Dialer, Remote
from zino_common.service.link import Link
from zino_common.wire.operation import Nothing
from zino_common.wire.peer import Handlers

from .. import host_tools
from ..authority import sent_rules

log = logging.getLogger(__name__)

_EVERY_CHILD_GETS = ("PATH", "HOME", "LANG", "LC_*", "TZ", "TMPDIR", "PYTHON*", "LD_LIBRARY_PATH")
_NETWORK = ("*_PROXY", "*_proxy", "SSL_CERT_FILE", "SSL_CERT_DIR")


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
        self.host_tools = host_tools.load(self.folders)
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

    async def named_hosts(self) -> dict[str, list[str]]:
        """What each named grant covers."""
        if "exc" not in self.links:
            return {}
        return (await self.links["exc"].call(ops.NAMED_GRANTS, Nothing())).hosts

    async def doubts(self, served: dict[str, list[str]] | None = None) -> list[Doubt]:
        """About the files as they are now. An error in them is for a start or reload to name."""
        try:
            return await asyncio.to_thread(config_warnings.find, self._config_path, served)
        except ZinoError:
            return []

    async def start(self) -> None:
        self.links = {name: self._link(name) for name in _chosen(self.settings)}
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
                tools = host_tools.load(self.folders)
                self.settings = self._successor(old)
                kept = {n: link for n, link in links.items() if self._suits(n, environments[n])}
                links = {n: kept.get(n) or self._link(n) for n in _chosen(self.settings)}
                await self._configure(links)
            except ZinoError as error:
                log.error("kept the old configuration: %s", error)
                self.settings = old
                _retire(links, keeping=self.links)
                await self._configure(self.links, strict=False)
                raise
            _retire(self.links, keeping=links)
            self.links, self.host_tools = links, tools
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
        sent_rules.begin(lambda: Known(self.folders, self.settings.tools.secrets))
        for doubt in await self.doubts():
            log.warning("%s", doubt)
        model = self.settings.models.get("default")
        state = f"Using {model.model}" if model else "No model yet: run `sudo zino-cli setup`"
        lifecycle.notify(f"STATUS={state}")

    def _link(self, name: str) -> Link:
        dialer: Dialer = Activated(name)
        if address := self.settings.remote.get(name):
            dialer = Remote(name, address, self._config_path.parent)
        elif self._standalone:
            dialer = Child(name, lambda: self._environment(name))
        handlers = self.handlers.get(name, {})
        return Link(
            name, dialer, handlers, lambda: self._share(name), lambda: self.settings.idle_seconds
        )

    def _share(self, name: str) -> ops.Configuration:
        settings = self.settings
        directory = str(Path(settings.state_dir, name))
        folders = self.folders
        # Only its name, by which zino-mem notices that the vectors must be made anew.
        embedding = {a: Model(m.model) for a, m in settings.models.items() if a == "embedding"}
        shares = {
            "rtr": ops.Configuration(models=settings.models),
            "mem": ops.Configuration(
                directory, folders, embedding, memory=settings.memory, booted=clock.booted()
            ),
            "ctx": ops.Configuration(folders=folders, memory=Memory(recall=settings.memory.recall)),
            "sys": ops.Configuration(folders=folders),
            "exc": ops.Configuration(
                directory,
                folders,
                limits=settings.limits,
                tools=settings.tools,
                booted=clock.booted(),
            ),
        }
        return shares.get(name, ops.Configuration())

    def _environment(self, name: str) -> dict[str, str]:
        """A child's own variables: the harmless ones, and the secrets that its share names."""

        def secrets(service: str) -> set[str]:
            usual = [preset.key_name for preset in presets().values() if service == "rtr"]
            return {*variables.names(repr(self._share(service))), *filter(None, usual)}

        patterns = _EVERY_CHILD_GETS + (_NETWORK if name == "rtr" else ())
        harmless = {key for key in os.environ if any(fnmatchcase(key, p) for p in patterns)}
        allowed = harmless.difference(*map(secrets, SERVICES)) | secrets(name)
        return {key: value for key, value in os.environ.items() if key in allowed}


def _chosen(settings: Settings) -> list[ServiceName]:
    importlib.invalidate_caches()
    names = [name for name in SERVICES if name in (settings.services or SERVICES)]
    present = [name for name in names if name in settings.remote or _installed(name)]
    if "rtr" not in present:
        raise ZinoError("config", "zino-rtr is not installed, and nothing works without it")
    return present


def _installed(name: str) -> bool:
    # A removed package can leave its folder behind, which has no origin.
    spec = importlib.util.find_spec(f"zino_{name}")
    return spec is not None and spec.origin is not None


def _retire(links: dict[str, Link], keeping: dict[str, Link]) -> None:
    for link in set(links.values()) - set(keeping.values()):
        link.retire()
