"""Which names this server answers to, and which sites' pages may call it."""

import ipaddress
import re
from dataclasses import dataclass

from aiohttp import web

from zino_common.errors import ZinoError, brief

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::[0-9]+)?")


@dataclass
class Sites:
    hosts: list[str]
    origins: list[str]

    def check(self, request: web.Request) -> None:
        host = request.headers.get("Host", "").lower()
        found = _HOST.fullmatch(host)
        if not (found and self._is_ours(found[1] or found[2])):
            advice = "if it is this server's name, start zino-rest with --allow-host"
            raise ZinoError("forbidden", f"the Host {brief(host)} is not allowed; {advice}")
        origin = request.headers.get("Origin")
        own = (f"http://{host}", f"https://{host}")
        if origin is not None and origin.lower() not in (*own, *self.origins):
            advice = "a proxy must pass Host on unchanged, and another site needs --allow-origin"
            raise ZinoError("forbidden", f"the Origin {brief(origin)} is not allowed; {advice}")

    def cors(self, request: web.Request) -> dict[str, str]:
        """The headers for a page of an allowed site. It can never use the cookie."""
        origin = request.headers.get("Origin", "")
        if origin.lower() not in self.origins:
            return {}
        asked = re.findall(
            r"[A-Za-z0-9-]+", request.headers.get("Access-Control-Request-Headers", "")
        )
        return {
            "Access-Control-Allow-Origin": origin,
            "Access-Control-Allow-Methods": "GET, POST, PUT, DELETE",
            "Access-Control-Allow-Headers": ", ".join(asked),
            "Access-Control-Expose-Headers": "*",
            "Vary": "Origin",
        }

    def _is_ours(self, name: str) -> bool:
        try:
            ipaddress.ip_address(name)  # Only a name can be pointed here by another site.
        except ValueError:
            return name == "localhost" or name in self.hosts
        return True
