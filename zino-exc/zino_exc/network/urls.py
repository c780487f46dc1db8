"""A URL, parsed once, so that the host that is judged is the host that is reached."""

from dataclasses import dataclass
from urllib.parse import quote, unquote, urlsplit

from zino_common.errors import ZinoError, brief
from zino_common.policy import hosts

_PORTS = {"http": 80, "https": 443}
_LEFT_ALONE = "!$%&'()*+,/:;=?@[]"


@dataclass(frozen=True)
class Url:
    scheme: str
    host: str
    port: int
    path: str
    """With the query."""
    login: str = ""
    """USER:PASSWORD."""

    @property
    def target(self) -> str:
        return hosts.normal(self.host, self.port)

    @property
    def authority(self) -> str:
        return self.target.removesuffix(f":{_PORTS[self.scheme]}")

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.authority}"

    def __str__(self) -> str:
        return self.origin + self.path


def parse(text: str) -> Url:
    try:
        parts = urlsplit(text.strip())
        port = _PORTS[parts.scheme] if parts.port is None else parts.port
        path = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        path = quote(path, _LEFT_ALONE)
        if parts.scheme not in _PORTS or not parts.hostname or not port:
            raise ValueError
    except (ValueError, KeyError):
        raise ZinoError("bad_request", f"{brief(text)} is no http:// or https:// URL") from None
    host = hosts.split(hosts.normal(parts.hostname, port))[0]
    login = unquote(f"{parts.username}:{parts.password or ''}") if parts.username else ""
    return Url(parts.scheme, host, port, path, login)
