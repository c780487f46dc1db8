"""MCP servers, as the administrator's files in mcp/ define them."""

import re
from dataclasses import dataclass, field
from ipaddress import ip_network
from pathlib import Path
from typing import Literal

from zino_common.config import yamlfile
from zino_common.config.settings import Seconds
from zino_common.errors import ZinoError
from zino_common.typed import Invalid

from ..network import urls
from ..network.secrets import named_in
from ..tools.definitions import ExecutorLimits, check_variables

MAX_SERVERS = 32

_NAME = re.compile(r"(?!.*__|.*_$)[A-Za-z][A-Za-z0-9_-]{0,31}")
_ONLY_WITH = {
    "command": ("mounts", "environment", "secrets", "workspace", "network"),
    "url": ("headers", "private"),
}


@dataclass
class ServerDefinition:
    """It has one of `command` and `url`."""

    command: list[str] = field(default_factory=list)
    mounts: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    secrets: dict[str, str] = field(default_factory=dict)
    """Tool secrets, by the name of their environment variable."""
    workspace: bool = False
    network: Literal["proxy", "none"] = "none"
    url: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    private: list[str] = field(default_factory=list)
    """The private networks in which the URL's name may lie when ZINO lists the tools."""
    read_only: bool = False
    """The administrator's word, as a server's own hints prove nothing."""
    groups: list[str] = field(default_factory=list)
    limits: ExecutorLimits = field(default_factory=ExecutorLimits)
    idle_seconds: Seconds = 300
    enabled: bool = True

    @property
    def secret_names(self) -> list[str]:
        return [*self.secrets.values(), *named_in(*self.headers.values())]


def load(paths: list[Path]) -> dict[str, ServerDefinition]:
    servers = {}
    for path in paths:
        if not _NAME.fullmatch(path.stem):
            advice = "name it with up to 32 letters, digits, '-' and single '_' between them"
            raise ZinoError("config", f"{path}: {advice}")
        document = yamlfile.read(path)
        if document.is_switched_off:
            continue
        server = servers[path.stem] = document.decode(ServerDefinition)
        if len(servers) > MAX_SERVERS:
            raise ZinoError("config", f"{path}: at most {MAX_SERVERS} MCP servers can be enabled")
        try:
            _check(server, set(document.data))
        except Invalid as error:
            raise document.mistake(error) from None
    return servers


def _check(server: ServerDefinition, given: set[str]) -> None:
    if bool(server.command) == bool(server.url):
        raise Invalid("a server needs exactly one of `command` and `url`")
    other = "command" if server.url else "url"
    if misplaced := given.intersection(_ONLY_WITH[other]):
        raise Invalid(f"goes only with `{other}`; leave it out", (min(misplaced),))
    if server.secrets and server.workspace:
        problem = "a server with secrets can't have it, or it could load what the model wrote"
        raise Invalid(problem, ("workspace",))
    check_variables(server.environment, "environment")
    check_variables(server.secrets, "secrets")
    try:
        if server.url and (urls.parse(server.url).login or named_in(server.url)):
            raise Invalid("can't hold a login or a secret; use `headers`", ("url",))
        for network in server.private:
            ip_network(network)
    except ZinoError as error:
        raise Invalid(error.message, ("url",)) from None
    except ValueError as error:
        raise Invalid(f"{error}; write it as 10.0.0.0/8", ("private",)) from None
