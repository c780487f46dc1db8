import contextlib
from types import SimpleNamespace

import httpx
import pytest

from evals.repair import relay as relay_module
from evals.repair.relay import relaying
from support.model import HangUp, Model, Refuse

REQUEST = {"model": "m", "stream": True, "messages": [{"role": "user", "content": "Hi."}]}


@pytest.fixture
def server():
    with contextlib.closing(Model()) as server:
        yield server


@pytest.fixture
def relay(server, monkeypatch):
    monkeypatch.setattr(relay_module, "_PORT", 0)
    this_machine = SimpleNamespace(in_network=lambda make: make())
    with relaying(this_machine, {"base_url": server.url, "model": "m"}) as relay:
        yield relay


def ask(relay):
    with contextlib.suppress(httpx.RemoteProtocolError):
        httpx.post(f"{relay.settings['base_url']}/chat/completions", json=REQUEST, trust_env=False)


@pytest.mark.parametrize(
    ("replies", "outage"),
    [
        (["Hello.", Refuse(401, {})], "answers 401"),
        (["Hello.", Refuse(503, {})], "answers 503"),
        (["Hello.", HangUp()], "can't be reached"),
        ([Refuse(500, {}), Refuse(400, {})], "answers 400"),
        (["Hello.", Refuse(400, {})], None),
        ([Refuse(429, {}), "Hello."], None),
        ([HangUp(), "Hello."], None),
    ],
)
def test_a_server_that_fails_is_told_from_a_request_that_does(server, relay, replies, outage):
    server.script(*replies)
    for _ in replies:
        ask(relay)
    assert relay.requests == [REQUEST["messages"]] * len(replies)
    assert outage in relay.outage if outage else relay.outage is None
