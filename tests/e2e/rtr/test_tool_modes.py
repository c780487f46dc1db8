"""Tags and native calls, on the two wires that can continue a message."""

import base64
import json

import pytest

from support.model import Say, Think, bash, text_of
from support.routes import native_bash, shown

pytestmark = pytest.mark.parametrize("provider", ["openai", "anthropic"])
every_mode = pytest.mark.parametrize("mode", ["inline", "turns", "native"])

PNG = b"\x89PNG\r\n\x1a\n and so on"
USAGE = {
    "prompt_tokens": 1000,
    "completion_tokens": 10,
    "prompt_tokens_details": {"cached_tokens": 600, "cache_write_tokens": 100},
}


@every_mode
def test_a_turn_calls_a_tool_answers_and_becomes_history(routes, channel, provider, mode):
    model = routes.add(provider=provider, tool_mode=mode)
    call = (native_bash if mode == "native" else bash)("echo $((6 * 7007))")
    model.script(Say([Think("Hmm.", "sealed"), "Let me see.\n", call]), "It is large.")
    events = routes.events("Multiply.", channel_id=channel)
    assert (events[-1]["full_text"], events[-1]["tool_calls"]) == ("It is large.", 1)
    assert shown(events) == "Let me see.\nIt is large."
    assert shown(events, "reasoning") == "Hmm."

    first, second = model.requests
    native_role = "tool" if provider == "openai" else "user"
    role = {"inline": "assistant", "turns": "user", "native": native_role}[mode]
    assert model.messages[-1]["role"] == role
    assert "42042" in text_of(model.messages[-1])
    assert ("tools" in first) == (mode == "native")
    assert ("<tool_call>" in json.dumps(second)) == (mode != "native")
    assert ('"signature": "sealed"' in json.dumps(second)) == (mode == "native")
    assert not {"stop", "stop_sequences"} & set(first)

    model.script(Say([call]), "The same.")  # With an id that the history holds already.
    assert routes.answer("Again.", channel_id=channel) == "The same."
    assert sum("42042" in text_of(message) for message in model.messages) == 2
    assert len(model.requests) == 4


@every_mode
def test_native_calls_are_accepted_in_every_mode(routes, provider, mode):
    model = routes.add(provider=provider, tool_mode=mode)
    model.script(Say([native_bash("echo $((7 * 1111))", "a"), native_bash("expr 8 + 8880", "b")]))
    assert routes.ask()["tool_calls"] == 2
    told = "".join(map(text_of, model.messages))
    assert told.index("7777") < told.index("8888")


def test_settings_reach_the_server_and_a_request_overrides_them(routes, provider):
    settings = {"temperature": 0.5, "max_tokens": 99, "extra_body": {"top_k": 3}}
    model = routes.add(provider=provider, api_key="sk-1234", **settings)
    routes.answer()
    routes.answer(temperature=0, max_tokens=7)
    sent = [(body["temperature"], body["max_tokens"], body["top_k"]) for body in model.requests]
    assert sent == [(0.5, 99, 3), (0, 7, 3)]
    header = {"openai": ("Authorization", "Bearer sk-1234"), "anthropic": ("x-api-key", "sk-1234")}
    assert header[provider] in model.headers[0].items()


def test_a_reply_cut_by_the_output_limit_is_no_answer(routes, provider):
    routes.add(provider=provider).script(Say(["It is"], "length"))
    assert routes.ask()["stop_reason"] == "budget"


def test_a_stream_that_breaks_off_runs_nothing(routes, provider):
    routes.add(provider=provider).script(Say(["Well.", native_bash("true")], None))
    events = routes.events()
    assert events[-1]["code"] == "model_error"
    assert "tool_start" not in [event["type"] for event in events]


def test_each_kind_of_token_has_its_price(routes, provider):
    prices = {"input": 10, "output": 100, "cached_input": 1, "cache_write": 20}
    routes.add(provider=provider, prices=prices).script(Say(["Hi."], usage=USAGE))
    assert routes.ask()["usage"] == {
        "input_tokens": 1000,
        "output_tokens": 10,
        "cached_tokens": 600,
        "cache_write_tokens": 100,
        "cost": pytest.approx((300 * 10 + 600 + 100 * 20 + 10 * 100) / 1e6),
        "estimated": False,
        "unpriced_calls": 0,
    }


@pytest.mark.parametrize("usage", [None, {"prompt_tokens": 0, "completion_tokens": 0}])
def test_usage_that_the_server_does_not_count_is_estimated(routes, provider, usage):
    routes.add(provider=provider).script(Say(["word " * 60], usage=usage))
    usage = routes.ask()["usage"]
    assert (usage["estimated"], usage["output_tokens"], usage["cost"]) == (True, 100, None)
    assert usage["input_tokens"] > 100


def test_the_cli_sends_an_image(routes, provider, tmp_path):
    model = routes.add(provider=provider)
    (tmp_path / "cat.png").write_bytes(PNG)
    assert routes.zino.cli("--image", tmp_path / "cat.png", "What is it?").stdout == "OK.\n"
    encoded = base64.b64encode(PNG).decode()
    expected = {
        "openai": {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{encoded}"}},
        "anthropic": {
            "type": "image",
            "source": {"type": "base64", "media_type": "image/png", "data": encoded},
        },
    }
    assert model.messages[-1]["content"][0] == expected[provider]
