import asyncio
import contextlib
import socket
from types import SimpleNamespace

import pytest

from support.site import Site
from zino_common import ops
from zino_common.config.settings import Tools
from zino_common.errors import ZinoError
from zino_exc.network import outbound
from zino_exc.network.secrets import Secrets


@pytest.fixture(autouse=True)
def dns(monkeypatch):
    """All that resolves. Whatever guard fails, no real name is looked up, no other host reached."""
    dns = SimpleNamespace(names={}, asked=[], opened=[])
    really_open = outbound._open

    def resolve(name):
        dns.asked.append(name)
        if name not in dns.names:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return dns.names[name]

    async def open_on_loopback(address, port):
        dns.opened.append(str(address))
        assert str(address) == "127.0.0.1" and port > 1023
        return await really_open(address, port)

    monkeypatch.setattr(outbound, "resolve", resolve)
    monkeypatch.setattr(outbound, "_open", open_on_loopback)
    return dns


@pytest.fixture
def site():
    with Site() as site:
        yield site


@pytest.fixture
def other():
    with Site() as site:
        yield site


class Daemon:
    """Stands in for the daemon's policy, and for a running call."""

    def __init__(self):
        self.needs, self.details, self.denied, self.unnamed = [], [], set(), set()
        self.tools = Tools()

    async def permit(self, kind, subject="", *, detail=""):
        self.needs.append(f"{kind} {subject}".strip())
        self.details.append(detail)
        if {kind, subject} & self.denied:
            raise ZinoError("forbidden", f"{subject or kind} is denied")
        return ops.Permitted(private=[] if subject in self.unnamed else ["127.0.0.1/32"])

    async def host(self, target):
        return await self.permit("host", target)

    def call(self, **arguments):
        return SimpleNamespace(
            arguments=arguments,
            settings=ops.Configuration(tools=self.tools),
            secrets=Secrets(self.tools.secrets),
            ticket=SimpleNamespace(turn_id="turn"),
            deadline=SimpleNamespace(paused=contextlib.nullcontext),
            permit=self.permit,
            start=lambda _: asyncio.sleep(0),
        )

    def run(self, tool, **arguments):
        return asyncio.run(tool(self.call(**arguments)))


@pytest.fixture
def daemon():
    return Daemon()
