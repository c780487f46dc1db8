"""One model at one server: its settings, and what has been learnt about it since."""

import asyncio
import logging
import re
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

import httpx

from zino_common import api, variables
from zino_common.errors import ZinoError
from zino_common.presets import Preset, presets
from zino_common.settings import Model, Profile, ToolMode

from . import profiles
from .gate import Gate
from .health import Health
from .http import Server
from .wires import WIRES

log = logging.getLogger(__name__)

_LOGIN = re.compile(r"(?<=://)[^/@]*@")


@dataclass(frozen=True)
class Form:
    """How requests are put to a server, after what it has refused."""

    without: frozenset[str] = field(default_factory=frozenset)
    """Parameters, tool modes, `images`, `old images` and `thoughts`."""
    passing: frozenset[str] = field(default_factory=frozenset)
    """Those of them that were refused for one request's sake, and say nothing about the next."""
    output_limit: str | None = None

    def dropping(self, *names: str) -> "Form":
        return replace(self, without=self.without | set(names))

    def dropping_once(self, *names: str) -> "Form":
        return replace(self.dropping(*names), passing=self.passing | set(names))


class Route:
    def __init__(self, alias: str, settings: Model) -> None:
        self.alias = alias
        self.settings = settings
        self.provider = settings.provider
        self.preset = presets()[settings.provider]
        self.base_url = (settings.base_url or self.preset.base_url).rstrip("/")
        self._at_home = self.base_url == self.preset.base_url
        if settings.provider == "openai" and not self._at_home:
            self.preset = Preset(self.base_url)
        self.wire = WIRES[self.preset.wire]
        self.shown_url = _LOGIN.sub("", self.base_url)
        self.origin = f"{self.preset.wire} {self.shown_url} {settings.model}"
        self.gate = Gate(settings.max_concurrent, settings.requests_per_minute)
        self.health = Health()
        self.form = Form()
        self.told_window: int | None = None
        self.told_parameters: int | None = None
        self.empty_continuations = 0
        self.probe: asyncio.Task[bool] | None = None
        self.next_probe = 0.0
        self._server: Server | None = None

    @property
    def server(self) -> Server:
        if self._server is None:
            settings = self.settings
            proxy = variables.secret(settings.proxy or "", f"models.{self.alias}.proxy")
            try:
                self._server = Server(
                    self.base_url, proxy, settings.ca_file, settings.timeouts.connect
                )
            except (httpx.InvalidURL, UnicodeError):
                raise ZinoError("config", f"models.{self.alias}.base_url is no URL") from None
        return self._server

    def key(self) -> str:
        """A preset's usual key is sent only to the preset's own address."""
        reference, place = self.settings.api_key, f"models.{self.alias}.api_key"
        if reference is None and self._at_home and self.preset.key_name:
            reference = f"${{{self.preset.key_name}}}"
        key = variables.secret(reference or "", place)
        # Checked here, since httpx would quote a key that it cannot send.
        if not (key.isascii() and key.isprintable()):
            raise ZinoError(
                "config", f"{place} holds a line break or a stray character; set it again"
            )
        return key

    def headers(self) -> dict[str, str]:
        return self.wire.headers(self.key())

    def describe(self, problem: str) -> str:
        """For people and logs. Servers quote the key that they refuse, whole or by its ends."""
        if key := self.key():
            problem = re.sub(r"[\w-]*\*{3,}[\w-]*", "[key]", problem.replace(key, "[key]")[:2000])
        return f"the model at {self.shown_url} {problem[:1000]}"

    @property
    def window(self) -> int:
        known = [size for size in (self.settings.context_tokens, self.told_window) if size]
        return min(known, default=self.preset.context_tokens)

    @property
    def profile(self) -> Profile:
        if self.settings.profile != "auto":
            return self.settings.profile
        return profiles.choose(self.settings.model, self.told_parameters, self.window)

    @property
    def cache_marks(self) -> bool:
        return any(fnmatchcase(self.settings.model, pattern) for pattern in self.preset.cache_marks)

    def takes_images(self, form: Form) -> bool:
        chosen = self.settings.images
        return self.preset.images and "images" not in form.without if chosen is None else chosen

    def mode(self, form: Form) -> ToolMode:
        """The best that hasn't been refused. Any server takes `turns`."""
        chosen = self.settings.tool_mode
        led = chosen == "auto" and self.profile == "small" and self.preset.constrains
        if led and profiles.wants_turns(self.settings.model, self.told_parameters):
            return "turns"
        modes = self.preset.tool_modes if chosen == "auto" else [chosen]
        return next((mode for mode in modes if mode not in form.without), "turns")

    def can_prefill(self, form: Form) -> bool:
        able = "inline" in self.preset.tool_modes and "inline" not in form.without
        return able and self.mode(form) != "native"

    def remember(self, form: Form) -> None:
        """This form has worked. It adds to what other requests have learnt meanwhile."""
        if lacks := sorted(form.without - form.passing - self.form.without):
            log.info("model %s now goes without: %s", self.alias, ", ".join(lacks))
        limit = form.output_limit or self.form.output_limit
        self.form = replace(self.form.dropping(*lacks), output_limit=limit)

    def status(self) -> api.RouteStatus:
        return api.RouteStatus(
            self.alias,
            self.provider,
            self.settings.model,
            self.shown_url,
            self.mode(self.form),
            self.window,
            self.settings.fallback,
            self.health.state,
            self.health.problem,
            round(self.health.resting, 1),
            self.gate.running,
            self.gate.waiting,
            self.profile,
        )
