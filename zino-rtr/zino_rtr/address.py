"""Works out where a model's requests go, and in which wire format, from its settings."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from urllib.parse import urlsplit, urlunsplit

from zino_common.config.presets import Preset, presets
from zino_common.config.settings import Model
from zino_common.errors import ZinoError

from .wires import WIRES

_LOGIN = re.compile(r"(?<=://)[^/@]*@")


@dataclass(frozen=True)
class Address:
    preset: Preset
    base_url: str
    query: str
    """With its question mark, if there is one. Azure's older URLs need `api-version`."""
    wire: str
    official: bool
    """Whether it is the provider's own."""

    @property
    def shown(self) -> str:
        return _LOGIN.sub("", self.base_url)

    def with_query(self, url: str) -> str:
        return url + (self.query.replace("?", "&", 1) if "?" in url else self.query)


def matches(name: str, patterns: list[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def resolve(alias: str, settings: Model) -> Address:
    preset = presets()[settings.provider]
    if not (url := settings.base_url or preset.base_url):
        raise ZinoError("no_model", f"{settings.provider} needs an alias with its `base_url`")
    try:
        scheme, host, path, query, _ = urlsplit(url)
    except ValueError:
        raise ZinoError("config", f"models.{alias}.base_url is no URL") from None
    # People paste the whole URL of a request, which also tells its format.
    path = path.rstrip("/")
    named = next((name for name, wire in WIRES.items() if path.endswith(wire.path)), None)
    path = path.removesuffix(WIRES[named].path) if named else path
    official = f"{scheme}://{host}{path}" == preset.base_url or (
        scheme == "https" and matches(host, [urlsplit(preset.base_url).netloc, *preset.hosts])
    )
    if settings.provider == "openai" and not official:
        preset = Preset()
    family = next(
        (each for each in preset.families if matches(settings.model, each.models)), preset
    )
    wire = settings.wire or named or family.wire
    if not (settings.wire or named):
        # Fields that were written for chat completions keep their meaning only there.
        fields = {key for key, value in settings.extra_body.items() if value is not None}
        wire = "openai" if fields & WIRES[wire].chat_only else wire
    if not path or (not named and path in (each.path for each in preset.families)):
        path = family.path
    base_url = urlunsplit((scheme, host, path, "", ""))
    return Address(preset, base_url, query and f"?{query}", wire, official)
