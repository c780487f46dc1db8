"""The ways in which providers differ."""

import json

import pytest

from support.model import Refuse, Say, Think, bash
from support.routes import data, native_bash, shown

TRUE = '{"command": "true"}'


def piece(arguments=TRUE, name="bash", **fields):
    return {"tool_calls": [{"function": {"name": name, "arguments": arguments}, **fields}]}


@pytest.mark.parametrize(
    ("provider", "path", "in_body", "in_message"),
    [
        ("openai", "/v1", {}, {}),
        ("llama.cpp", "/v1", {}, {}),
        ("ollama", "/v1", {}, {}),
        ("openrouter", "/v1", {}, {}),
        ("vllm", "/v1", {"continue_final_message": True, "add_generation_prompt": False}, {}),
        ("deepseek", "/beta", {}, {"prefix": True}),
    ],
)
def test_each_server_is_asked_to_continue_in_its_own_way(
    routes, provider, path, in_body, in_message
):
    model = routes.add(provider=provider, max_tokens=50, tool_mode="inline")
    model.script(bash("true"), "Done.")
    assert routes.answer() == "Done."
    first, second = model.requests
    assert model.paths == ["/v1/chat/completions", f"{path}/chat/completions"]
    assert {key: second[key] for key in second.keys() - first.keys()} == in_body
    assert model.messages[-1] | {"content": ""} == {
        "role": "assistant",
        "content": "",
        **in_message,
    }
    assert (first["max_tokens"], first["stream_options"]) == (50, {"include_usage": True})


def test_a_presets_usual_key_goes_to_no_other_address(routes):
    model = routes.add(provider="anthropic")
    routes.answer()
    assert "sk-for-anthropic-alone" not in json.dumps(model.headers)


def test_anthropic_gets_its_thinking_back_unchanged(routes):
    model, redacted = routes.add(provider="anthropic"), {"type": "redacted_thinking", "data": "x"}
    model.script(Say([Think("Hmm.", "sealed"), redacted, native_bash("true", "toolu_1")]))
    routes.answer()
    assert model.messages[-2]["content"] == [
        {"type": "thinking", "thinking": "Hmm.", "signature": "sealed"},
        redacted,
        {"type": "tool_use", "id": "toolu_1", "name": "bash", "input": {"command": "true"}},
    ]


def test_anthropic_has_cache_marks_where_this_request_and_the_last_end(routes):
    model = routes.add(provider="anthropic")
    model.script(*[Say([native_bash("true")])] * 4)
    routes.answer()
    marked = ["cache_control" in message["content"][-1] for message in model.messages]
    assert marked == [False] * 6 + [True, False, True]
    assert "cache_control" in model.requests[-1]["system"][-1]


def test_anthropic_running_out_of_window_is_no_answer(routes):
    routes.add(provider="anthropic").script(Say(["It is"], "model_context_window_exceeded"))
    assert routes.ask()["stop_reason"] == "budget"


@pytest.mark.parametrize(("name", "marks"), [("anthropic/a", 2), ("qwen/q", 2), ("openai/o", 0)])
def test_openrouter_has_cache_marks_for_the_models_that_need_them(routes, name, marks):
    model = routes.add(provider="openrouter", model=name)
    routes.answer()
    assert json.dumps(model.requests).count("cache_control") == marks


def test_openrouter_gets_its_reasoning_details_back_whole(routes):
    model = routes.add(provider="openrouter", tool_mode="native")
    model.script(Say([Think("Hmm.", "sealed"), native_bash("true")]))
    routes.answer()
    whole = {"type": "reasoning.text", "index": 0, "text": "Hmm.", "signature": "sealed"}
    assert model.messages[-2]["reasoning_details"] == [whole]


def test_deepseek_gets_reasoning_content_with_every_assistant_message(routes, channel):
    model = routes.add(provider="deepseek", tool_mode="native")
    routes.answer(channel_id=channel)
    model.script(Say([{"reasoning_content": "Hmm."}, native_bash("true")]))
    assert shown(routes.events(channel_id=channel), "reasoning") == "Hmm."
    said = [m["reasoning_content"] for m in model.messages if m["role"] == "assistant"]
    assert said == ["", "Hmm."]


def test_gemini_gets_its_signature_back_and_a_stand_in_for_anothers_call(routes, channel):
    routes.add("other").script(bash("true"))
    model, signed = routes.add(provider="gemini"), {"google": {"thought_signature": "sealed"}}
    routes.answer(model="other", channel_id=channel)
    model.script(Say([piece(id="", extra_content=signed)]))
    routes.answer(channel_id=channel)
    calls = [call for message in model.messages for call in message.get("tool_calls", [])]
    signatures = [call["extra_content"]["google"]["thought_signature"] for call in calls]
    assert signatures == ["skip_thought_signature_validator", "sealed"]


@pytest.mark.parametrize(
    ("told", "read"),
    [
        ({"cost": 0.25}, {"cost": 0.25}),
        ({"prompt_cache_hit_tokens": 8}, {"cached_tokens": 8}),
        ({"total_tokens": 100}, {"output_tokens": 90}),
    ],
    ids=["openrouter's cost", "deepseek's cache", "gemini's thinking"],
)
def test_usage_is_read_in_each_dialect(routes, told, read):
    model = routes.add(prices={"input": 1, "output": 1})
    model.script(Say(["Hi."], usage={"prompt_tokens": 10, "completion_tokens": 2, **told}))
    assert read.items() <= routes.ask()["usage"].items()


@pytest.mark.parametrize(
    "pieces",
    [
        [piece(id="a"), piece(id="b")],
        [piece(id="a", index=0), piece(id="b", index=0)],
        [piece(id="", index=0), piece(id="", index=0)],
        [piece({"command": "true"}, index=0), piece({"command": "true"}, index=1)],
        [piece("{", index=0), piece(index=1), piece(TRUE[1:], None, index=0)],
    ],
    ids=["no index", "always 0", "empty ids", "objects", "interleaved"],
)
def test_native_calls_are_told_apart(routes, pieces):
    routes.add(tool_mode="native").script(Say(pieces, "stop"))
    assert routes.ask()["tool_calls"] == 2


def test_a_truncated_native_call_does_not_run_whatever_the_finish_reason(routes):
    model = routes.add(tool_mode="native")
    model.script(Say([piece('{"command": "rm -r /tmp/a', id="a")], "tool_calls"))
    assert routes.ask()["tool_calls"] == 0
    assert "not run" in model.messages[-1]["content"]


def test_keep_alives_and_empty_choices_are_passed_over(routes):
    ping = b"event: ping\ndata: {}\n\n"
    routes.add().script(Say([b": PROCESSING\n\n", data({"choices": []}), "Hi", ping, "."]))
    assert routes.answer() == "Hi."


def test_a_server_that_does_not_stream_is_understood(routes):
    routes.add().script({"choices": [{"message": {"content": "Hi."}, "finish_reason": "stop"}]})
    assert routes.answer() == "Hi."


@pytest.mark.parametrize(
    ("provider", "reply", "said"),
    [
        ("vllm", Say(["Hi", data({"error": {"message": "Died."}}), b"data: [DONE]\n\n"]), "Died."),
        ("anthropic", Say(["Hi", b'event: error\ndata: {"error": "Full."}\n\n']), "Full."),
        ("openrouter", Say(["Hi"], "error"), "before the reply was complete"),
        ("vllm", Say(["Hi"], "abort"), "before the reply was complete"),
        ("deepseek", Say(["Hi"], "insufficient_system_resource"), "before the reply was complete"),
        ("openai", Say(["Hi"], "content_filter"), "content filter"),
        ("anthropic", Say(["Hi"], "refusal"), "content filter"),
    ],
)
def test_a_reply_that_fails_after_http_200_is_no_answer(routes, provider, reply, said):
    routes.add(provider=provider).script(reply)
    assert said in routes.ask()["message"]


@pytest.mark.parametrize(
    ("provider", "pages", "found"),
    [
        ("anthropic", {"/v1/models/m": {"id": "m", "max_input_tokens": 9000}}, "anthropic"),
        (
            "openrouter",
            {"/v1/models": {"data": [{"id": "m", "context_length": 9000}, {"id": "n"}]}},
            "openrouter",
        ),
        (
            "openai",
            {"/v1/models": {"data": [{"id": "m", "owned_by": "vllm", "max_model_len": 9000}]}},
            "vllm",
        ),
        (
            "openai",
            {
                "/v1/models": {"data": [{"id": "m.gguf", "owned_by": "llamacpp"}]},
                "/props": {"default_generation_settings": {"n_ctx": 9000}},
            },
            "llama.cpp",
        ),
        (
            "ollama",
            {
                "/api/show": {"capabilities": ["completion"]},
                "/api/ps": {"models": [{"name": "m:latest", "context_length": 9000}]},
            },
            "ollama",
        ),
    ],
)
def test_the_window_is_learnt_from_the_server(routes, provider, pages, found):
    routes.add(provider=provider, model="m").pages = pages
    routes.answer()
    assert (routes.status()["provider"], routes.status()["context_tokens"]) == (found, 9000)


@pytest.mark.parametrize(
    "reading",
    [
        Refuse(400, {"error": "the input length exceeds the context length"}),
        {"prompt_eval_count": 4096},
    ],
    ids=["refuses", "truncates"],
)
def test_ollama_is_never_sent_a_prompt_that_it_would_truncate(routes, reading):
    model = routes.add(provider="ollama")
    model.pages["/api/chat"] = reading
    assert routes.ask("word " * 5000)["code"] == "context_overflow"
    assert model.requests == []


def test_an_ollama_that_fails_while_reading_a_long_prompt_is_not_taken_for_an_overflow(routes):
    model = routes.add(provider="ollama", retries=0)
    model.pages["/api/chat"] = Refuse(500, {"error": "the runner has stopped"})
    assert routes.ask("word " * 5000)["code"] == "model_error"


def test_a_server_that_was_too_busy_to_tell_its_window_is_asked_again(routes):
    model = routes.add(model="m")
    model.pages["/v1/models"] = Refuse(429, "later")
    routes.answer()
    model.pages["/v1/models"] = {"data": [{"id": "m", "max_model_len": 9000}]}
    routes.answer()
    assert routes.status()["context_tokens"] == 9000


@pytest.mark.parametrize(
    ("name", "shown"), [("big:120b-cloud", {}), ("big", {"remote_host": "https://ollama.com:443"})]
)
def test_an_ollama_cloud_model_has_its_real_window_and_no_known_price(routes, name, shown):
    model = routes.add(provider="ollama", model=name)
    about = {"capabilities": ["tools"], "model_info": {"gptoss.context_length": 131_072}}
    model.pages = {"/api/show": about | shown, "/api/ps": {"models": []}}
    routes.status()  # Before anything is known.
    routes.answer("word " * 5000)
    status = routes.status()
    assert (status["context_tokens"], status["tool_mode"], status["prices"]) == (
        131_072,
        "native",
        None,
    )
    assert "/api/chat" not in [path for path, _ in model.visits]


def test_a_web_page_in_place_of_a_reply_points_to_the_address(routes):
    routes.add().script(Refuse(200, "<html>", {"Content-Type": "text/html"}))
    assert "Check the address" in routes.ask()["message"]


def test_headers_are_sent_and_their_secrets_are_never_shown(make_zino):
    headers = {"authorization": "Token ${GATE_KEY}", "X-Title": "mine"}
    settings = {"headers": headers, "api_key": "${GATE_KEY}"}
    zino = make_zino(env={"GATE_KEY": "gate-1234567"}, model_settings=settings).start()
    zino.model.script(Refuse(400, {"error": {"message": "Not for gate-1234567."}}))
    assert "Not for [key]." in zino.ask("Hi.")["message"]
    sent = {name.lower(): value for name, value in zino.model.headers[0].items()}
    assert (sent["authorization"], sent["x-title"]) == ("Token gate-1234567", "mine")
    listed = zino.cli("config", "show", "--config", zino.config)
    assert "Token ${GATE_KEY}" in listed.stdout and "mine" not in listed.stdout
    assert "gate-1234567" not in listed.stdout and listed.stderr == ""


def test_a_gateways_model_is_neither_free_for_anothers_sake_nor_priced_in_unknown_units(routes):
    own = {"id": "m", "owned_by": "acme", "pricing": {"prompt": 0.3, "completion": 1}}
    routes.add(model="m").pages["/v1/models"] = {"data": [own, {"id": "n", "owned_by": "vllm"}]}
    assert routes.ask()["usage"]["unpriced_calls"] == 1
    assert routes.status()["provider"] == "openai"


def test_lm_studio_is_asked_for_the_window_again_once_it_has_loaded_the_model(routes):
    model, entry = routes.add(provider="lmstudio", model="m"), {"key": "m", "loaded_instances": []}
    model.pages["/api/v1/models"] = {"models": [entry]}
    routes.answer()
    entry["loaded_instances"].append({"id": "m", "config": {"context_length": 50_000}})
    routes.answer()
    assert routes.status()["context_tokens"] == 50_000


def test_config_show_hides_what_a_header_or_a_query_may_hold(make_zino):
    headers = {"X-Gate": "one-s3cret", "X-B": "${H:-two-s3cret}", "Cookie": "a=three-s3cret ${H}"}
    url = "http://127.0.0.1:1/v1?api-version=1&key=four-s3cret"
    zino = make_zino(model_settings={"headers": headers, "base_url": url})
    listed = zino.cli("config", "show", "--config", zino.config)
    assert "s3cret" not in listed.stdout + listed.stderr and "api-version=1" in listed.stdout
