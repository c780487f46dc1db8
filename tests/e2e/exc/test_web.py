"""fetch, search and secrets through the real services, against servers on the loopback."""

import json
from types import SimpleNamespace

import pytest

from support.model import Model, bash, call
from support.site import Site
from support.zino import Zino

VALUE = "tok-the-tool-secret"
KEY = "{{secret:KEY}}"


@pytest.fixture(scope="module")
def web():
    with Site() as named, Site() as unnamed, Site() as searxng:
        secrets = {"KEY": {"value": "${TEST_KEY}", "hosts": [named.target]}}
        zino = Zino(
            Model(),
            env={"TEST_KEY": VALUE},
            tools={"search": [searxng.url], "secrets": secrets},
            policy={"rules": [{"action": "allow", "host": [named.target]}]},
        )
        yield SimpleNamespace(zino=zino.start(), named=named, unnamed=unnamed, searxng=searxng)
        zino.model.close()
        zino.remove()


def test_the_model_uses_a_secret_that_it_never_sees(web):
    assert f"{KEY} (for {web.named.target})" in web.zino.run_tool(
        call("describe_tool", name="fetch")
    )
    url = web.named.page("/echo", lambda seen: seen.headers["X-Key"])
    assert web.zino.run_tool(call("fetch", url=url, headers={"X-Key": KEY})) == KEY
    assert web.named.seen[-1].headers["X-Key"] == VALUE
    assert VALUE not in str(web.zino.model.requests) + web.zino.log


def test_a_sandbox_has_no_secret_and_its_output_is_masked_too(web):
    url = web.named.page("/leak", VALUE)
    code = f"from urllib.request import urlopen\nprint(urlopen({url!r}).read().decode())"
    assert web.zino.run_tool(call("python", code=code)) == KEY
    assert "KEY" not in web.zino.run_tool(bash("env"))


def test_a_redirect_does_not_reach_an_address_that_the_policy_does_not_name(web):
    url = web.named.page("/away", status=302, location=web.unnamed.url)
    assert web.unnamed.target in web.zino.run_tool(call("fetch", url=url))
    assert (web.named.seen[-1].path, web.unnamed.seen) == ("/away", [])


def test_search_is_offered_once_configured_and_opens_its_host_to_nothing_else(web, zino):
    url = web.searxng.page("/search", json.dumps({"results": [{"url": "u", "title": "Tea"}]}))
    assert web.zino.run_tool(call("search", query="tea")) == "1. Tea\nu"
    web.zino.run_tool(call("fetch", url=url))
    assert len(web.searxng.seen) == 1

    zino.ask("Hi.")
    assert "Search the web" in str(web.zino.model.requests[-1])
    assert "Search the web" not in str(zino.model.requests[-1])
