"""A server that refuses one form of a request gets a plainer one."""

import json

import pytest

from support.model import Say, Think, bash
from support.routes import native_bash, refusal

LOCAL = ("llama.cpp", "vllm")
IMAGES = [{"media_type": "image/png", "data": "AAAA"}]


@pytest.mark.parametrize(
    ("provider", "no", "mode"),
    [
        ("anthropic", refusal("This model does not support assistant message prefill."), "turns"),
        ("openrouter", refusal("Provider returned error"), "turns"),
        ("llama.cpp", refusal("Assistant response prefill is incompatible", 500), "turns"),
        ("vllm", refusal("continue_final_message is set but the message is missing"), "turns"),
    ],
)
def test_a_refused_continuation_runs_no_tool_again_and_is_remembered(routes, provider, no, mode):
    model = routes.add(provider=provider, tool_mode="auto" if provider in LOCAL else "inline")
    model.script(bash("echo once"), no, "Done.", bash("echo twice"), "Done again.")
    done = routes.ask()
    assert (done["full_text"], done["tool_calls"]) == ("Done.", 1)
    assert routes.status()["tool_mode"] == mode
    assert routes.answer() == "Done again."
    continued = [body["messages"][-1]["role"] == "assistant" for body in model.requests]
    assert continued == [False, True, False, False, False]


def test_a_template_that_closes_the_message_twice_running_is_remembered(routes):
    model = routes.add(provider="llama.cpp")
    for mode in ("inline", "turns"):
        model.script(bash("true"), Say([]), "Done.")
        assert routes.answer() == "Done."
        assert routes.status()["tool_mode"] == mode


def test_an_unknown_server_that_will_not_continue_gets_native_calls(routes):
    model = routes.add()
    counted = Say(["Done."], usage={"prompt_tokens": 4000, "completion_tokens": 2})
    model.script(bash("true"), refusal("The last message must be the user's."), counted)
    assert routes.answer() == "Done."
    assert ["tools" in body for body in model.requests] == [False, False, True]
    assert routes.status()["tool_mode"] == "native"


@pytest.mark.parametrize(
    "evidence",
    [{"model": "gpt-4o"}, {"model": "m"}],
    ids=["the table knows the model", "its list of models says so"],
)
def test_an_unknown_server_gets_native_calls_at_once_if_its_model_makes_them(routes, evidence):
    model = routes.add(**evidence)
    listed = [{"id": "m", "supported_parameters": ["tools"]}, {"id": "gpt-4o"}]
    model.pages["/v1/models"] = {"data": listed}
    model.default = Say(["OK."], usage=None)
    routes.answer()
    assert ["tools" in body for body in model.requests] == [True]
    assert routes.status()["prices"] is None


def test_an_unknown_server_that_drops_the_tools_without_a_word_is_taught_the_tags(routes):
    model = routes.add(model="gpt-4o")
    model.script("I have no tools.", bash("true"), "Done.")  # It counts 11 tokens of prompt.
    done = routes.ask()
    assert (done["full_text"], done["tool_calls"]) == ("Done.", 1)
    assert ["tools" in body for body in model.requests] == [True, False, False]


def test_a_continuation_that_repeats_the_message_runs_no_tool_again(routes):
    routes.add().script(bash("true"), lambda body: body["messages"][-1]["content"] + "Done.")
    done = routes.ask()
    assert (done["full_text"], done["tool_calls"]) == ("Done.", 1)


def test_a_model_without_native_calls_is_taught_the_tags(routes):
    model = routes.add(provider="openrouter", tool_mode="native")
    model.script(refusal("No endpoints found that support tool use", 404), bash("true"), "Done.")
    assert routes.ask()["tool_calls"] == 1
    assert "<tool_call>" in model.requests[1]["messages"][0]["content"]
    assert ["tools" in body for body in model.requests] == [True, False, False]


@pytest.mark.parametrize(
    ("name", "complaint"),
    [
        ("stream_options", "Unrecognized request argument supplied: stream_options"),
        ("temperature", "'temperature' does not support 0.5 with this model."),
        ("top_k", "top_k: Extra inputs are not permitted"),
    ],
)
def test_a_refused_parameter_is_left_out_from_then_on(routes, name, complaint):
    model = routes.add(temperature=0.5, extra_body={"top_k": 3})
    model.script(refusal(complaint))
    assert routes.answer() == routes.answer() == "OK."
    assert [name in body for body in model.requests] == [True, False, False]


def test_one_request_with_a_bad_temperature_leaves_the_configured_one_alone(routes):
    model = routes.add(provider="anthropic", temperature=0.5)
    model.script(refusal("temperature: range: 0..1"))
    assert routes.answer(temperature=1.5) == routes.answer() == "OK."
    assert [body.get("temperature") for body in model.requests] == [1.5, None, 0.5]


def test_the_output_limit_goes_by_the_name_that_the_server_wants(routes):
    model = routes.add(max_tokens=50)
    model.script(refusal("'max_tokens' is not supported. Use 'max_completion_tokens' instead."))
    assert routes.answer() == routes.answer() == "OK."
    assert [body.get("max_completion_tokens") for body in model.requests] == [None, 50, 50]
    assert "max_tokens" not in model.requests[-1]


def test_an_output_limit_that_is_too_high_is_not_renamed_to_one_that_is_ignored(routes):
    routes.add().script(refusal("Invalid max_tokens value, the valid range is [1, 8192]"))
    assert "valid range" in routes.ask(max_tokens=9000)["message"]


def test_a_downgrade_that_did_not_help_is_forgotten(routes):
    routes.add().script(bash("true"), refusal("No."), refusal("Still no."))
    assert "Still no." in routes.ask()["message"]
    assert routes.status()["tool_mode"] == "inline"


def test_thinking_whose_signature_no_longer_holds_is_left_out_for_that_request(routes):
    model = routes.add(provider="anthropic", extra_body={"thinking": {"type": "adaptive"}})
    call = Say([Think("Hmm.", "sealed"), native_bash("true")])
    no = "Invalid `signature` in `thinking` block. The block is bound to a different conversation."
    model.script(call, refusal(no), "Done.", call, "Done.")
    assert routes.answer() == routes.answer() == "Done."
    signed = ['"sealed"' in json.dumps(body) for body in model.requests]
    assert signed == [False, True, False, False, True]
    assert all("thinking" in body for body in model.requests)


def test_an_image_goes_to_the_first_model_that_takes_it(routes):
    routes.add("sighted").default = "A cat."
    blind = routes.add(fallback=["sighted"])
    blind.script(refusal("image input is not supported", 500))
    assert routes.answer(images=IMAGES) == "A cat."
    assert routes.answer() == "OK."


def test_a_broken_image_is_reported_and_spoils_neither_the_channel_nor_the_route(routes, channel):
    model = routes.add()
    no = refusal("You uploaded an unsupported image. Please make sure your image is valid.")
    model.default = lambda body: no if "AAAA" in json.dumps(body) else "OK."
    assert "your image is valid" in routes.ask(images=IMAGES, channel_id=channel)["message"]
    assert routes.answer(channel_id=channel) == "OK."
    assert routes.answer(images=[{"media_type": "image/png", "data": "BBBB"}]) == "OK."
