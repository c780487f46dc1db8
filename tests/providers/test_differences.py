"""What only some providers do, against the strict stand-ins."""

import json
import shutil
import threading

import pytest

from support import mcp_server
from support.model import Native, Refuse, Say, Think
from support.routes import refusal, shown
from support.sample_files import encoded, png, pngs_in
from support.targets import STAND_INS, Target
from zino_rtr.facts import from_table

BASH = Say([Think("Hmm."), "Let me see.", Native("bash", {"command": "echo $((6 * 7007))"})])
EACH_WIRE = pytest.mark.parametrize("name", ["azure", "anthropic", "vertex", "gemini"])


def lent(name, **properties):
    parameters = {"type": "object", "properties": properties}
    return {"name": name, "description": "Does it.", "parameters": parameters}


def test_every_tool_on_offer_is_declared_and_none_is_listed_again(stand_in, zino, channel):
    zino.ask("Hi.", channel_id=channel)
    tags = zino.model.messages[0]["content"]
    target = stand_in("anthropic")
    target.answer("Hi.", channel_id=channel)
    request = target.server.requests[0]
    names = [tool["name"] for tool in request["tools"]]
    listed = [
        line[2:].partition("(")[0]
        for line in tags.split("# More tools")[1].split("#")[0].splitlines()
        if line.startswith("- ")
    ]
    assert len(listed) > 20 and set(listed) < set(names)
    assert "More tools" not in json.dumps(request["system"])


def test_responses_carries_reasoning_from_step_to_step_and_stores_nothing(stand_in):
    target = stand_in("azure")
    target.script(BASH, BASH, "Done.")
    assert shown(target.turn("Go."), "reasoning") == "Hmm.Hmm."
    last = target.server.requests[-1]
    step = ["reasoning", "message", "function_call", "function_call_output"]
    assert [item["type"] for item in last["input"]] == ["message", *step, *step]
    assert last["store"] is False and last["input"][2]["phase"] == "commentary"


def test_a_reply_that_fills_its_limit_is_no_answer_though_responses_calls_it_complete(stand_in):
    target = stand_in("azure")
    target.script("word" * 20)
    assert target.turn("Go.", max_tokens=20)[-1]["stop_reason"] == "budget"


def test_openais_newer_models_get_cache_marks_in_the_history(stand_in, channel):
    target = stand_in("openai")
    for _ in range(4):
        target.answer("Hi.", channel_id=channel)
    asked = [item for item in target.server.requests[-1]["input"] if item["role"] == "user"]
    assert ["prompt_cache_breakpoint" in i["content"][-1] for i in asked] == [
        False,
        True,
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("model", "option"),
    [("gpt-6-luna", "responses_only_tools"), ("gpt-5.5-pro", "responses_only")],
)
def test_a_server_that_wants_responses_is_followed_there(stand_in, model, option):
    target = stand_in("openai-chat", model=model, **{option: True})
    target.script(BASH, "Done.")
    assert target.answer("Go.")["tool_calls"] == 1
    assert target.server.paths == ["/v1/chat/completions", "/v1/responses", "/v1/responses"]
    assert (target.status()["wire"], target.status()["tool_mode"]) == ("responses", "native")
    target.server.faults.clear()


@pytest.mark.parametrize(
    ("name", "end"), [("groq", "/chat/completions"), ("openai-chat", "/responses/")]
)
def test_the_whole_url_of_a_request_will_do_as_base_url(stand_in, name, end):
    target = stand_in(name)
    target.configure(base_url=target.server.url + end)
    target.answer("Hi.")
    assert target.server.paths[0].endswith(end.rstrip("/"))


@pytest.mark.parametrize("name", STAND_INS)
def test_a_wrong_address_and_an_empty_account_each_get_their_remedy(stand_in, name):
    target = stand_in(name, credit=name == "lmstudio")
    if name != "lmstudio":
        assert "Check the credit" in target.turn("Hi.")[-1]["message"]
    target.configure(base_url=f"http://127.0.0.1:{target.server.port}/wrong")
    assert "Check the address: models.default.base_url" in target.turn("Hi.")[-1]["message"]


@pytest.mark.parametrize(
    ("name", "reason", "said"),
    [
        ("gemini", "function_call_filter: MALFORMED_FUNCTION_CALL", None),
        ("gemini", "content_filter: PROHIBITED_CONTENT", "content filter"),
        ("vertex", "MALFORMED_FUNCTION_CALL", None),
        ("vertex", "SAFETY", "content filter"),
        ("azure", "server_error", None),
        ("azure", "content_filter", "content filter"),
        ("anthropic", "pause_turn", None),
        ("mistral", "never heard of", None),
    ],
)
def test_an_abnormal_end_is_tried_again_or_else_reported(stand_in, name, reason, said):
    target = stand_in(name)
    target.configure(retries=1)
    target.script(Say([], reason), "Now it works.")
    last = target.turn("Hi.")[-1]
    assert said in last["message"] if said else last["full_text"] == "Now it works."


@EACH_WIRE
def test_a_refused_schema_costs_that_tool_alone(stand_in, name):
    target = stand_in(name, refuses_schema=lambda schema: "cursed" in json.dumps(schema))
    tools = [lent("odd", cursed={"type": "string"}), lent("plain")]
    arguments = '{"cursed": "x"}' if name == "gemini" else {"cursed": "x"}
    relayed = Native("call_tool", {"name": "odd", "arguments": arguments})
    target.script(Say([Native("plain", {}), relayed]), "Done.")
    ran = []
    target.answer("Go.", tools, lambda *call: ran.append(call) or "Fine.")
    assert ran == [("plain", {}), ("odd", {"cursed": "x"})]
    assert len(target.server.faults) == 1 and target.status()["tool_mode"] == "native"
    assert "refuses the schema of odd" in target.zino.cli("models").stdout
    target.server.faults.clear()


def test_mistrals_list_of_parts_is_text_and_thinking(stand_in):
    target = stand_in("mistral")
    target.configure(reasoning_effort="high")
    target.script(BASH, Say([Think("So."), "It is large."]))
    events = target.turn("Go.")
    assert (shown(events, "reasoning"), events[-1]["full_text"]) == ("Hmm.So.", "It is large.")
    assert [part["type"] for part in target.server.messages[-2]["content"]] == ["thinking", "text"]


@pytest.mark.parametrize("name", ["mistral", "vertex", "azure", "anthropic"])
def test_another_providers_turn_and_an_unanswered_one_are_taken_as_history(stand_in, channel, name):
    other = stand_in("openrouter")
    other.script(BASH, BASH, "Done.", BASH)
    other.answer("Go.", channel_id=channel)
    assert other.turn("Again.", channel_id=channel, max_iterations=1)[-1]["tool_calls"] == 1
    target = stand_in(name)
    target.script(BASH, "Done.")
    target.answer("Once more.", channel_id=channel, project=other.project)
    assert json.dumps(target.server.requests[-1]).count("42042") == 4


@pytest.mark.parametrize("name", ["gemini", "deepseek", "vertex", "azure", "anthropic"])
def test_a_fallback_takes_over_in_mid_turn(stand_in, name):
    target, first = stand_in(name, wants_reasoning=False), stand_in("groq")
    models = {"default": first.settings | {"fallback": ["next"]}, "next": target.settings}
    first.zino.configure(models=models)
    first.zino.op("config.reload")
    first.script(BASH, Say([], "error"))
    target.script(BASH, "Done.")
    assert first.answer("Go.")["tool_calls"] == 2


@pytest.mark.parametrize("name", ["azure", "anthropic"])
def test_a_thought_that_shows_nothing_is_no_stall(stand_in, name):
    target, silence = stand_in(name), threading.Event()
    target.configure(timeouts={"stall": 0.2})
    opening = {
        "azure": {"type": "response.output_item.added", "item": {"type": "reasoning"}},
        "anthropic": {
            "type": "content_block_start",
            "index": 9,
            "content_block": {"type": "thinking"},
        },
    }
    threading.Timer(1.5, silence.set).start()
    target.script(
        Say(["Well.", f"data: {json.dumps(opening[name])}\n\n".encode(), silence, " Yes."])
    )
    assert target.answer("Hi.")["full_text"] == "Well. Yes."


@pytest.mark.parametrize(
    "name", ["anthropic", "openrouter", "gemini", "mistral", "groq", "lmstudio"]
)
def test_the_providers_listing_goes_before_the_table(stand_in, name):
    target = stand_in(name, window=77_000)
    target.answer("Hi.")
    assert target.status()["context_tokens"] == 77_000


@pytest.mark.parametrize(
    ("name", "source"), [("openrouter", "provider"), ("xai", "provider"), ("lmstudio", "local")]
)
def test_a_price_comes_from_the_provider_if_it_tells(stand_in, name, source):
    status = stand_in(name, price=(3, 7, 0.5, 4)).status()
    expected = (3, 7, 0.5) if source == "provider" else (0, 0, None)
    assert tuple(status["prices"][key] for key in ("input", "output", "cached_input")) == expected
    assert status["prices_from"] == source


def test_cost_and_a_money_limit_work_with_no_prices_set(stand_in):
    target = stand_in("anthropic")
    usage, prices = (
        target.answer("Hi.")["usage"],
        from_table("anthropic", "claude-haiku-5-5").prices,
    )
    assert usage["cache_write_tokens"] == usage["input_tokens"]
    expected = usage["input_tokens"] * prices.cache_write + usage["output_tokens"] * prices.output
    assert usage["cost"] == pytest.approx(expected / 1e6)
    try:
        target.zino.configure(limits={"turn_cost": usage["cost"] / 2})
        target.configure()
        assert "turn_cost" in target.turn("Hi.")[-1]["limit"]
    finally:
        target.zino.configure(limits={})


def test_a_long_prompt_has_its_own_rates(stand_in):
    target = stand_in("groq")
    for above, rate in ((10**6, 1), (100, 5)):
        longer = {"above": above, "input": 5, "output": 0}
        target.configure(prices={"input": 1, "output": 0, "long_prompt": longer})
        usage = target.answer("Hi.")["usage"]
        assert usage["cost"] == pytest.approx(usage["input_tokens"] * rate / 1e6)


@pytest.mark.parametrize("name", ["mistral", "groq", "azure"], ids=["told", "refused", "responses"])
def test_a_model_that_cannot_see_is_told_of_a_results_image(stand_in, channel, tmp_path, name):
    target = stand_in(name, vision=False, model="blind")
    (tmp_path / "a.png").write_bytes(png())
    target.zino.cli("files", "put", channel, "a.png", tmp_path / "a.png")
    target.script(Say([Native("read", {"path": "a.png"})]), "I can't see it.")
    target.answer("Look.", channel_id=channel)
    last = target.server.requests[-1]
    assert pngs_in(last) == [] and "can't see images" in json.dumps(last)
    assert len(target.server.faults) == (name != "mistral")
    target.server.faults.clear()


@pytest.mark.parametrize(
    ("name", "sent"),
    [
        ("azure", {"reasoning": {"effort": "medium", "summary": "auto"}}),
        ("groq", {"reasoning_effort": "medium"}),
        ("openrouter", {"reasoning": {"effort": "medium"}}),
        ("anthropic", {"output_config": {"effort": "medium"}}),
        (
            "vertex",
            {
                "generationConfig": {
                    "thinkingConfig": {"includeThoughts": True, "thinkingLevel": "MEDIUM"}
                }
            },
        ),
    ],
)
def test_each_wire_translates_the_effort(stand_in, name, sent):
    target = stand_in(name)
    target.configure(reasoning_effort="medium")
    target.answer("Hi.")
    assert {key: target.server.requests[0][key] for key in sent} == sent


@pytest.mark.parametrize("name", ["azure", "groq", "mistral"])
def test_a_model_that_does_not_reason_goes_without_the_effort(stand_in, name):
    target = stand_in(name, model="plain", thinking=None)
    target.configure(reasoning_effort="high")
    target.script(Say([Native("bash", {"command": "true"})]))
    assert target.answer("Hi.")["tool_calls"] == 1
    assert "effort" not in json.dumps(target.server.requests[-1])
    target.server.faults.clear()


def test_an_organisation_that_gets_no_summaries_still_sends_its_reasoning_back(stand_in):
    target = stand_in("azure")
    message = "Your organization must be verified to generate reasoning summaries."
    target.script(Refuse(400, {"error": {"message": message, "param": "reasoning.summary"}}), BASH)
    assert target.answer("Go.")["tool_calls"] == 1
    last = target.server.requests[-1]
    assert "reasoning" not in last and last["input"][1]["summary"] == []


@pytest.mark.parametrize(
    "no",
    [
        refusal("The requested model 'gpt-6-luna' is not supported with the Responses API."),
        refusal("You have insufficient permissions. Missing scopes: api.responses.write.", 401),
    ],
    ids=["model", "key"],
)
def test_what_only_chat_completions_serve_is_sent_there_but_never_back_again(stand_in, no):
    target = stand_in("azure")
    target.script(no, refusal("To use function tools, use /v1/responses."), no)
    assert target.turn("Hi.")[-1]["code"] == "model_error"
    target.answer("Hi.")
    assert [path.rpartition("/")[2] for path in target.server.paths] == [
        "responses",
        "completions",
    ] * 2


def test_the_effort_and_limit_of_an_extra_body_follow_to_responses(stand_in):
    target = stand_in("openai-chat", model="gpt-6-luna", responses_only_tools=True)
    target.configure(extra_body={"reasoning_effort": "high", "max_completion_tokens": 500})
    target.answer("Hi.")
    _, sent = target.server.requests
    assert (sent["reasoning"]["effort"], sent["max_output_tokens"]) == ("high", 500)
    target.server.faults.clear()


@pytest.mark.parametrize("name", STAND_INS)
def test_each_providers_word_for_a_prompt_that_is_too_long_is_known(stand_in, name):
    target = stand_in(name)
    target.answer("Hi.")
    target.server.window = 6000
    assert target.turn("word " * 8000, tools=[])[-1]["code"] == "context_overflow"
    target.server.faults.clear()


@pytest.mark.parametrize("text", ["It broke.", ""])
@pytest.mark.parametrize("images", [[{"media_type": "image/png", "data": encoded(png())}], []])
def test_claude_takes_a_failed_result_with_an_image_or_with_nothing(stand_in, text, images):
    target = stand_in("anthropic")
    target.script(Say([Native("shot", {})]))
    with target.zino.connect() as client:
        client.send(id=1, op="turn.run", message="Go.", lend={"tools": [lent("shot")]})
        handle = client.until("tool_call")[-1]["handle"]
        target.zino.op("tool.result", handle=handle, ok=False, text=text, images=images)
        assert client.until("done", "error")[-1]["full_text"] == "OK."
    assert len(pngs_in(target.server.requests[-1])) == len(images)


@pytest.mark.parametrize(
    ("complaint", "counts"),
    [
        ("Total number of images exceeds the maximum allowed of 2.", [0, 1, 2, 3, 1, 1]),
        ("Could not process image.", [0, 1, 2, 3, 1, 0, 4, 1]),
    ],
    ids=["too many", "the third is broken"],
)
def test_a_refusal_of_images_costs_the_newest_only_if_it_is_at_fault(
    stand_in, channel, tmp_path, complaint, counts
):
    target, reads = stand_in("mistral"), []
    for number in range(4):
        (tmp_path / "a.png").write_bytes(png(number))
        target.zino.cli("files", "put", channel, f"{number}.png", tmp_path / "a.png")
        reads.append(Say([Native("read", {"path": f"{number}.png"})]))
    replies = iter([*reads, "Seen."])

    def reply(body):
        bad = len(pngs_in(body)) > 2 if "number" in complaint else png(2) in pngs_in(body)
        return refusal(complaint) if bad else next(replies)

    target.server.default = reply
    target.answer("Look.", channel_id=channel)
    assert [len(pngs_in(body)) for body in target.server.requests] == counts
    assert pngs_in(target.server.requests[-1]) == [png(3)]


def test_a_real_mcp_servers_many_tools_are_judged_and_run_as_themselves(make_zino, tmp_path):
    (tmp_path / "tools.json").write_text(json.dumps({f"t{n}": "Echoes." for n in range(200)}))
    command = ["python3", "-IS", str(shutil.copy(mcp_server.__file__, tmp_path))]
    files = {"mcp/big.yaml": json.dumps({"command": command, "mounts": [str(tmp_path)]})}
    zino = make_zino(files=files, policy={"rules": [{"action": "deny", "tool": "big__t9"}]}).start()
    target = Target.stand_in(zino, "anthropic")
    (server,) = zino.op("mcp.list")["servers"]
    assert (server["problem"], len(server["tools"])) == (None, 200)
    relayed = [{"name": f"big__t{n}", "arguments": {"text": f"word{n}"}} for n in (7, 9)]
    target.script(Say([Think("Hmm."), *(Native("call_tool", each) for each in relayed)]))
    target.answer("Go.")
    target.close()
    first, second = target.server.requests
    assert len(first["tools"]) < 40 and first["tools"] == second["tools"]
    allowed, denied = (block["content"] for block in second["messages"][-1]["content"])
    assert "word7" in allowed and denied.startswith("Not run")
    assert "big__t7" in zino.cli("audit").stdout


@EACH_WIRE
def test_the_cli_shows_each_wires_prompt_as_text(stand_in, channel, name):
    target = stand_in(name)
    target.script(BASH, "It is\nlarge.")
    target.answer("Go.", channel_id=channel)
    printed = target.zino.cli("context", "-c", channel, "And\nnow?").stdout
    settings, rest = printed.split("--- system ---")
    assert "Go." not in settings and "\n# Environment\n" in rest
    assert all(text in rest for text in ("42042", "It is\nlarge.", "--- user ---", "And\nnow?"))
