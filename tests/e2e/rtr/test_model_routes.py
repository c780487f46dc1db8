"""Choosing a model, reaching it, its limits, and what it has cost."""

import base64
import json
import threading

import pytest

from support.model import Say, bash
from support.network import Proxy, private_authority
from support.routes import refusal
from support.zino import eventually


def test_the_cli_chooses_a_model_by_alias_or_by_provider(routes):
    other = routes.add("other", provider="vllm", model="listed", api_key="sk-1234")
    default = routes.add()
    for name in ("other", "vllm/org/unlisted"):
        assert routes.zino.cli("--model", name, "Hello.").stdout == "OK.\n"
    assert [body["model"] for body in other.requests] == ["listed", "org/unlisted"]
    assert other.headers[1]["Authorization"] == "Bearer sk-1234"
    assert default.requests == []


def test_a_misspelt_alias_is_told_the_right_one(routes):
    routes.add()
    error = routes.ask(model="defualt")
    assert error["code"] == "no_model"
    assert "default" in error["message"]


def test_utility_is_the_default_until_it_is_configured(routes):
    routes.add().default = "Dear."
    assert routes.answer(model="utility") == "Dear."
    routes.add("utility").default = "Cheap."
    assert routes.answer(model="utility") == "Cheap."


def test_the_cli_shows_routes_and_health(routes):
    routes.add("backup", provider="anthropic", model="b")
    routes.add(model="a", fallback=["backup"]).script(refusal("On fire.", 500))
    routes.answer()
    listing = routes.zino.cli("models").stdout
    rows = [" ".join(line.split()) for line in listing.splitlines()]
    assert "default openai a capable inline 32768 unknown failing backup" in rows
    assert "backup anthropic b capable native 200000 unknown ok" in rows
    assert "On fire." in listing


def test_the_cli_shows_spend_by_channel_and_model(routes, channel):
    routes.add("free", model="free")
    routes.add(model="dear", prices={"input": 1000, "output": 2000})
    for model in ("default", "default", "free"):
        routes.answer(channel_id=channel, model=model)
    table = routes.zino.cli("usage", "--by", "channel", "--by", "model").stdout
    assert [line.split()[1:] for line in table.splitlines() if channel in line] == [
        ["dear", "2", "22", "0", "14", "0.0500"],
        ["free", "1", "11", "0", "7", "unknown"],
    ]
    rows = json.loads(routes.zino.cli("usage", "--json").stdout)["rows"]
    assert {bool(row["day"] and row["user"]) for row in rows} == {True}


def test_a_stream_that_is_cut_after_a_call_is_billed_by_estimate(routes):
    # Held open, or the server's own count might arrive before the cut does.
    end = threading.Event()
    routes.add().script(Say([bash("true"), "\nAnd it will say that all is well.", end]), "Done.")
    usage = routes.ask()["usage"]
    end.set()
    assert usage["estimated"]
    assert usage["input_tokens"] > 100


def test_requests_beyond_the_limit_wait_their_turn(routes):
    model, go_on = routes.add(max_concurrent=1), threading.Event()
    model.script(Say(["First.", go_on]), "Second.")
    with routes.zino.connect() as first, routes.zino.connect() as second:
        first.send(message="One.").until("chunk")
        second.send(message="Two.")
        eventually(lambda: routes.status()["waiting"] == 1)
        assert (routes.status()["running"], len(model.requests)) == (1, 1)
        go_on.set()
        assert second.until("done")[-1]["full_text"] == "Second."


def test_a_request_beyond_the_rate_waits_and_can_be_cancelled(routes):
    model = routes.add(requests_per_minute=0.1)
    routes.answer()
    with routes.zino.connect() as connection:
        connection.send(message="Again.")
        eventually(lambda: routes.status()["waiting"] == 1)
    eventually(lambda: routes.status()["waiting"] == 0)
    assert len(model.requests) == 1


def test_a_private_authority_is_trusted_only_when_it_is_named(routes, tmp_path):
    ca_file, tls = private_authority(tmp_path)
    routes.add("trusting", tls=tls, ca_file=ca_file)
    wary = routes.add(tls=tls)
    assert routes.answer(model="trusting") == "OK."
    assert "`ca_file`" in routes.ask()["message"]
    assert wary.requests == []


@pytest.mark.parametrize("method", ["POST", "CONNECT"])
def test_a_proxy_is_used_with_its_login(routes, tmp_path, method):
    ca_file, tls = private_authority(tmp_path) if method == "CONNECT" else (None, None)
    model = routes.add("direct", tls=tls)
    with Proxy(model) as proxy:
        routes.add(base_url=model.url, ca_file=ca_file, proxy=f"http://me:pass@{proxy.address}")
        assert routes.answer() == "OK."
    assert proxy.heads[-1].startswith(method)
    assert base64.b64encode(b"me:pass").decode() in proxy.heads[-1]
