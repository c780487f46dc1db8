"""What holds only at a preset's own address, which no test may contact."""

import json

import anthropic
import groq
import openai
import pytest

from zino_common import ops
from zino_common.config.settings import Model
from zino_common.prompt.parts import Exchange, Prompt, Tool
from zino_common.wire import dialer
from zino_rtr.prepared import PreparedRequest
from zino_rtr.quirks import Quirks
from zino_rtr.route import Route

AZURE = "https://mine.openai.azure.com"
MANTLE = "https://bedrock-mantle.eu-west-1.api.aws"
VERTEX = "https://aiplatform.googleapis.com/v1/publishers/google/models"


def drafted(model="m", **settings):
    prompt = Prompt([], [Tool("t", "Does it.", {"type": "object"})], [Exchange("Hi.")])
    route = Route("default", Model(model, **settings))
    return PreparedRequest(ops.Generate(ops.ModelChoice(), prompt), route, route.quirks)


def test_openai_itself_gets_native_calls_on_responses_and_its_usual_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-usual")

    def traits(**settings):
        route = drafted(**settings).route
        return route.mode(route.quirks), route.credentials.key(), route.wire(route.quirks)

    assert (
        traits()
        == traits(base_url="https://eu.api.openai.com/v1")
        == ("native", "sk-usual", "responses")
    )
    for url in (
        "http://127.0.0.1:1/v1",
        "https://api.openai.com.example/v1",
        "http://api.openai.com/v1",
    ):
        assert traits(base_url=url) == ("inline", "", "openai")


def test_an_extra_body_for_chat_completions_keeps_openai_there():
    prepared = drafted(extra_body={"seed": 1}, max_tokens=50)
    assert prepared.url.endswith("/chat/completions")
    assert (prepared.body["seed"], prepared.body["max_completion_tokens"]) == (1, 50)
    assert drafted(extra_body={"service_tier": "flex", "seed": None}).url.endswith("/responses")


def test_the_presets_have_the_addresses_of_the_providers_own_sdks(monkeypatch):
    for name in ("OPENAI", "ANTHROPIC", "GROQ"):
        monkeypatch.delenv(f"{name}_BASE_URL", raising=False)
    expected = {
        "openai": openai.OpenAI(api_key="k").base_url.join("responses"),
        "anthropic": anthropic.Anthropic(api_key="k").base_url.join("/v1/messages"),
        "groq": groq.Groq(api_key="k").base_url.join("/openai/v1/chat/completions"),
    }
    assert {name: drafted(provider=name).url for name in expected} == {
        name: str(url) for name, url in expected.items()
    }


@pytest.mark.parametrize(
    ("provider", "base_url", "model", "url", "header"),
    [
        ("azure", AZURE, "m", f"{AZURE}/openai/v1/responses", "api-key"),
        (
            "azure",
            f"{AZURE}/openai/deployments/m/chat/completions?api-version=2024-10-21",
            "m",
            f"{AZURE}/openai/deployments/m/chat/completions?api-version=2024-10-21",
            "api-key",
        ),
        ("bedrock", MANTLE, "anthropic.c", f"{MANTLE}/anthropic/v1/messages", "Authorization"),
        (
            "bedrock",
            f"{MANTLE}/v1",
            "anthropic.c",
            f"{MANTLE}/anthropic/v1/messages",
            "Authorization",
        ),
        ("bedrock", MANTLE, "openai.gpt-6", f"{MANTLE}/openai/v1/responses", "Authorization"),
        ("bedrock", MANTLE, "openai.gpt-oss-20b", f"{MANTLE}/v1/chat/completions", "Authorization"),
        ("vertex", None, "google/m", f"{VERTEX}/m:streamGenerateContent?alt=sse", "x-goog-api-key"),
    ],
)
def test_a_cloud_gets_its_usual_key_at_the_path_for_the_model(
    monkeypatch, provider, base_url, model, url, header
):
    prepared = drafted(model, provider=provider, base_url=base_url)
    monkeypatch.setenv(prepared.route.preset.key_name, "usual")
    assert prepared.url == url
    assert prepared.route.headers()[header].removeprefix("Bearer ") == "usual"


@pytest.mark.parametrize(
    ("host", "proxied"),
    [("10.1.2.3", False), ("[fd00::1]", False), ("own.example", False), ("11.0.0.1", True)],
)
def test_no_proxy_may_hold_ranges(monkeypatch, host, proxied):
    monkeypatch.setenv("http_proxy", "http://127.0.0.1:1")
    monkeypatch.setenv("no_proxy", "own.example, 10.0.0.0/8,fd00::/8")
    assert bool(dialer._proxy_from_environment(dialer.Origin(f"http://{host}:8000"))) == proxied


def test_requests_that_run_together_do_not_undo_each_others_lessons():
    route = Route("default", Model("gpt"))
    route.remember(Quirks().dropping("native"))
    route.remember(Quirks().dropping("temperature").dropping_once("thoughts"))
    assert route.quirks == Quirks().dropping("native", "temperature")


def test_the_tools_that_are_kept_encoded_are_those_of_the_request_in_hand():
    for provider in ("openai", "openai", "anthropic", "gemini", "groq", "openai"):
        prepared = drafted(provider=provider, extra_body={"metadata": {"note": "café"}})
        whole = json.dumps(prepared.body, ensure_ascii=False, separators=(",", ":"))
        assert "tools" in prepared.body and prepared.encoded()[0] == whole.encode()
