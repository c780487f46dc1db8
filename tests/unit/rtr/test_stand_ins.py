"""The providers' own SDKs accept what the stand-ins say, and invalid requests are refused."""

import json
import time

import anthropic
import groq
import httpx
import openai
import pytest
from google import genai
from mistralai.client import Mistral

from support.model import Native, Say, Think
from support.providers import SERVICES, serve

SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}}
ARGUMENTS = {"path": "notes.txt"}
REPLY = Say([Think("Look first."), "One ", "moment.", Native("read", ARGUMENTS)])
HI = {"role": "user", "content": "Hi"}
LONG = "word " * 1200
MARK = {"cache_control": {"type": "ephemeral"}}
FUNCTION = {"name": "read", "parameters": SCHEMA}
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
STRICT = {"max_retries": 0, "_strict_response_validation": True}


@pytest.fixture
def start(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("MISTRAL_SDK_TELEMETRY", "false")
    started = []

    def start(name, **options):
        started.append(serve(name, **options))
        return started[-1]

    yield start
    for provider in started:
        provider.close()


@pytest.fixture(scope="module")
def post():
    with httpx.Client(trust_env=False) as client:

        def post(p, path, body, key=None):
            key = key or p.key or "none"
            headers = {"authorization": f"Bearer {key}", "x-goog-api-key": key}
            headers["anthropic-version"] = "2023-06-01"
            if "Content" not in path:
                body = {"model": p.model, "stream": True} | body
            return client.post(p.url + path, json=body, headers=headers)

        yield post


def events(response):
    assert response.status_code == 200, response.text
    return [json.loads(line[6:]) for line in response.text.splitlines() if line[:7] == "data: {"]


def claude(p, messages, **more):
    root = p.url.removesuffix("/v1") if p.prefix else f"{p.url}/anthropic"
    request = {"max_tokens": 2000, "tools": [{"name": "read", "input_schema": SCHEMA}]} | more
    with (
        anthropic.Anthropic(base_url=root, api_key=p.key, **STRICT) as client,
        client.messages.stream(model=p.model, messages=messages, **request) as stream,
    ):
        return stream.get_final_message()


def with_result(message):
    blocks = [block.to_dict() for block in message.content]
    result = {"type": "tool_result", "tool_use_id": blocks[-1]["id"], "content": "text"}
    return [HI, {"role": "assistant", "content": blocks}, {"role": "user", "content": [result]}]


@pytest.mark.parametrize("name", ["anthropic", "bedrock"])
def test_anthropics_sdk_makes_a_call_and_returns_its_result(start, name):
    p = start(name)
    p.script(REPLY)
    message = claude(p, [HI], thinking={"type": "adaptive", "display": "summarized"})
    thinking, text, call = message.content
    assert (thinking.thinking, text.text, call.input) == ("Look first.", "One moment.", ARGUMENTS)
    assert message.stop_reason == "tool_use"
    assert claude(p, with_result(message)).content[0].text == "OK."
    assert not p.faults


def test_anthropics_sdk_reads_the_listing(start):
    p = start("anthropic", window=123_000, thinking="budget")
    client = anthropic.Anthropic(base_url=p.url.removesuffix("/v1"), api_key=p.key, **STRICT)
    card = client.models.retrieve(p.model)
    assert (card.max_input_tokens, card.capabilities.thinking.types.enabled.supported) == (
        123_000,
        True,
    )
    assert list(client.models.list()) == [card]


def test_a_signature_is_bound_to_all_before_it_but_marks(start):
    p = start("anthropic")
    p.script(Say([Think("a"), "Well.", Think("b"), Native("read", ARGUMENTS)]))
    _, said, result = history = with_result(claude(p, [HI]))
    first, text, second, call = said["content"]
    marked = {"role": "user", "content": [{"type": "text", "text": "Hi", **MARK}]}
    claude(p, [marked, said, result])
    for messages, more in [
        (history, {"system": "New."}),
        (history, {"tools": []}),
        ([HI | {"content": "Ho"}, said, result], {}),
        ([HI, said | {"content": [first, second, text, call]}, result], {}),
        ([HI, said | {"content": [first | {"thinking": "c"}, text, second, call]}, result], {}),
        ([HI, said | {"content": [text, second, call]}, result], {}),
    ]:
        with pytest.raises(anthropic.BadRequestError, match="Invalid `signature`"):
            claude(p, messages, **more)
    p.whole_chain = False
    claude(p, [HI, said | {"content": [text, second, call]}, result])


@pytest.mark.parametrize(("added", "hit"), [(19, True), (20, False)])
def test_a_mark_looks_back_twenty_blocks(start, post, added, hit):
    p = start("anthropic")
    blocks = [{"type": "text", "text": text} for text in [LONG, *["more"] * added]]
    for content in ([blocks[0] | MARK], [*blocks[:-1], blocks[-1] | MARK]):
        post(p, "/messages", {"max_tokens": 9, "messages": [HI | {"content": content}]})
    assert p.usages[0]["written"] == p.usages[0]["input"]
    assert p.usages[1]["cached"] == hit * p.usages[0]["written"]


def test_a_change_of_thinking_voids_only_the_cached_messages(start, post):
    p = start("anthropic")
    content = [{"type": "text", "text": LONG, **MARK}]
    body = {"max_tokens": 9, "system": content, "messages": [HI | {"content": content}]}
    for kind in ("adaptive", "disabled"):
        post(p, "/messages", body | {"thinking": {"type": kind}})
    assert p.usages[1]["cached"] == pytest.approx(p.usages[1]["input"] / 2, abs=1)


@pytest.mark.parametrize("eager", [True, False])
def test_claudes_arguments_are_held_back_unless_eager(start, post, eager):
    p = start("anthropic", pace=0.001)
    p.script(Say([Native("read", ARGUMENTS)]))
    tool = {"name": "read", "input_schema": SCHEMA, "eager_input_streaming": eager}
    got = events(post(p, "/messages", {"max_tokens": 99, "messages": [HI], "tools": [tool]}))
    assert [each["type"] for each in got].count("ping") == (1 if eager else 3)


def test_a_reply_is_cut_at_max_tokens(start):
    p = start("anthropic")
    p.script(LONG)
    message = claude(p, [HI], max_tokens=10)
    assert (message.stop_reason, message.content[0].text) == ("max_tokens", LONG[:40])


def test_five_hundred_blocks_are_checked_quickly(start, post):
    p, history = start("anthropic"), [HI]
    for n in range(250):
        call = {"type": "tool_use", "id": f"c{n}", "name": "read", "input": ARGUMENTS}
        result = {"type": "tool_result", "tool_use_id": f"c{n}", "content": "text"}
        history += [{"role": "assistant", "content": [call]}, HI | {"content": [result]}]
    began = time.process_time()
    events(post(p, "/messages", {"max_tokens": 9, "messages": history}))
    assert time.process_time() - began < 1


def respond(p, items):
    url = p.url if p.prefix else f"{p.url}/openai/v1"
    request = {"tools": [{"type": "function", "strict": False, **FUNCTION}], "store": False}
    request |= {"model": p.model, "input": items, "reasoning": {"summary": "auto"}}
    with openai.OpenAI(base_url=url, api_key=p.key, **STRICT) as client:
        *_, last = client.responses.create(stream=True, **request)
    return [item.to_dict() for item in last.response.output]


def output_of(call):
    return {"type": "function_call_output", "call_id": call["call_id"], "output": "text"}


@pytest.mark.parametrize("name", ["openai", "azure", "bedrock"])
def test_openais_sdk_makes_a_call_through_responses(start, name):
    p = start(name, model="openai.gpt-5.5")
    p.script(REPLY)
    reasoning, message, call = items = respond(p, [HI])
    assert reasoning["summary"][0]["text"] == "Look first."
    assert (message["phase"], json.loads(call["arguments"])) == ("commentary", ARGUMENTS)
    assert respond(p, [HI, *items, output_of(call)])[0]["phase"] == "final_answer"
    assert not p.faults


def test_reasoning_items_must_come_back_whole(start):
    p = start("openai")
    p.script(REPLY)
    reasoning, message, call = respond(p, [HI])
    for items, words in [
        ([reasoning | {"encrypted_content": None}, call], "not persisted"),
        ([reasoning | {"encrypted_content": "gAAAAA"}, call], "could not be verified"),
        ([message, call], "without its required 'reasoning' item"),
    ]:
        with pytest.raises(openai.APIStatusError, match=words):
            respond(p, [HI, *items, output_of(call)])
    del call["id"]
    respond(p, [HI, call, output_of(call)])
    assert "wasn't sent back" in p.faults[-1]


def test_the_automatic_cache_reads_a_shared_prefix(start):
    p = start("openai")
    for text in (LONG, LONG + "more", "more" + LONG):
        respond(p, [HI | {"content": text}])
    assert [usage["cached"] for usage in p.usages] == [0, 1536, 0]


def assemble(deltas):
    """The message that a client makes of a chat stream."""
    message, calls, details = {"role": "assistant"}, [], {}
    for delta in deltas:
        for key in ("content", "reasoning", "reasoning_content"):
            if isinstance(delta.get(key), str):
                message[key] = message.get(key, "") + delta[key]
        for detail in delta.get("reasoning_details", []):
            details |= detail | {"text": details.get("text", "") + detail.get("text", "")}
            message["reasoning_details"] = [details]
        for call in delta.get("tool_calls") or []:
            if call.get("id"):
                calls.append({key: value for key, value in call.items() if key != "index"})
            else:
                calls[-1]["function"]["arguments"] += call["function"]["arguments"]
    return message | ({"tool_calls": calls} if calls else {})


def converse(name, p, messages):
    request = {"model": p.model, "messages": messages, **chat_tool()}
    if name == "mistral":
        with Mistral(api_key=p.key, server_url=p.url.removesuffix("/v1")) as client:
            assert client.models.list().data[0].max_context_length == p.window
            chunks = [each.data.model_dump() for each in client.chat.stream(**request)]
    else:
        if name == "groq":
            client = groq.Groq(api_key=p.key, base_url=p.url.removesuffix(p.prefix), **STRICT)
        else:
            # These two depart from OpenAI's types, as the real ones do.
            strict = {"_strict_response_validation": name not in ("azure", "gemini")}
            client = openai.OpenAI(api_key=p.key or "none", base_url=p.url, **STRICT | strict)
        with client:
            assert p.model in client.models.with_raw_response.list().http_response.text
            chunks = [c.to_dict() for c in client.chat.completions.create(stream=True, **request)]
    return [choice["delta"] for chunk in chunks for choice in chunk["choices"]]


@pytest.mark.parametrize("name", sorted(SERVICES.keys() - {"anthropic", "bedrock", "vertex"}))
def test_an_sdk_makes_a_call_through_chat_completions(start, name):
    p = start(name)
    p.script(REPLY)
    deltas = converse(name, p, [HI])
    assert ("Look" in str(deltas)) == (name not in ("openai", "azure", "gemini"))
    message = assemble(deltas)
    [call] = message["tool_calls"]
    assert message["content"] == "One moment."
    assert json.loads(call["function"]["arguments"]) == ARGUMENTS
    result = {"role": "tool", "tool_call_id": call["id"], "content": "text"}
    assert assemble(converse(name, p, [HI, message, result]))["content"] == "OK."
    assert not p.faults


def test_claude_through_openrouter_is_bound_and_cached(start):
    p = start("openrouter")
    p.script(Say([Think("a"), "Yes."]))
    system = {"role": "system", "content": [{"type": "text", "text": LONG, **MARK}]}
    message = assemble(converse("openrouter", p, [system, HI]))
    converse("openrouter", p, [system, HI, message, HI])
    assert p.usages[1]["cached"] == p.usages[0]["written"] > 0
    with pytest.raises(openai.BadRequestError, match="Provider returned error"):
        converse("openrouter", p, [HI, message, HI])
    assert "bound to a different conversation" in p.faults[0]


def test_googles_sdk_makes_a_call_and_returns_its_result(start):
    p = start("vertex")
    p.script(REPLY, "OK.", Say([Native("write", {})]))
    options = {"base_url": p.url.removesuffix("/v1"), "api_version": "v1"}
    functions = [FUNCTION, {"name": "list", "parameters_json_schema": SCHEMA}]
    config = {"tools": [{"function_declarations": functions}], "system_instruction": "Be brief."}
    config["thinking_config"] = {"include_thoughts": True, "thinking_level": "low"}
    with genai.Client(vertexai=True, api_key=p.key, http_options=options) as client:
        chat = client.chats.create(model=p.model, config=config)
        said = [part for chunk in chat.send_message_stream("Hi") for part in chunk.parts]
        assert "".join(part.text for part in said if part.thought) == "Look first."
        assert [part.function_call.args for part in said if part.function_call] == [ARGUMENTS]
        result = genai.types.Part.from_function_response(name="read", response={"output": "text"})
        assert "".join(chunk.text for chunk in chat.send_message_stream(result)) == "OK."
        assert not p.faults
        *_, last = chat.send_message_stream("Write.")
    assert last.candidates[0].finish_reason == "UNEXPECTED_TOOL_CALL"
    assert len(p.faults) == 1


def test_googles_sdk_reads_the_listing(start):
    p = start("gemini")
    options = {"base_url": p.url.removesuffix(p.prefix)}
    with genai.Client(vertexai=False, api_key=p.key, http_options=options) as client:
        assert client.models.get(model=p.model).input_token_limit == p.window


@pytest.mark.parametrize("name", SERVICES)
def test_a_wrong_key_or_model_or_no_credit_is_refused(start, post, name):
    p = start(name, key="right")
    path, model = next(iter(p.formats)).removeprefix(p.prefix), {"model": p.model}
    assert post(p, path, model, key="wrong").status_code in (400, 401)
    assert post(p, path.replace(p.model, "x"), {"model": "x"}).status_code in (400, 404)
    p.credit = False
    assert post(p, path, model).is_client_error
    assert not p.faults


def claude_tool(**schema):
    return {"tools": [{"name": "read", "input_schema": SCHEMA | schema}]}


def chat_tool(count=1, **schema):
    function = FUNCTION | {"parameters": SCHEMA | schema}
    return {"tools": [{"type": "function", "function": function}] * count}


def chat_call(id="abcdefghi", content="text"):
    call = {"id": id, "type": "function", "function": {"name": "read", "arguments": "{}"}}
    result = {"role": "tool", "tool_call_id": id, "content": content}
    return [HI, {"role": "assistant", "tool_calls": [call]}, result]


def blocks(*content):
    return {"messages": [HI | {"content": list(content)}]}


MESSAGES = "/messages", {"max_tokens": 2000, "messages": [HI]}
RESPONSES = "/responses", {"store": False, "input": [HI]}
CHAT = "/chat/completions", {"messages": [HI]}
TEXT = {"type": "text", "text": "a"}
BUDGET = {"thinking": {"type": "enabled", "budget_tokens": 1024}}
ASK = {"role": "user", "parts": [{"text": "Hi"}]}
NATIVE = (
    "/publishers/google/models/gemini-3.5-flash:streamGenerateContent?alt=sse",
    {"contents": [ASK]},
)
CALLED = {"role": "model", "parts": [{"functionCall": {"name": "read", "args": {}}}]}
ANSWERED = {"role": "user", "parts": [{"functionResponse": {"name": "read", "response": {}}}]}
CONSTANT = {
    "functionDeclarations": [{"name": "a", "parameters": {"properties": {"b": {"const": 1}}}}]
}
REFUSALS = [
    ("vertex", {}, NATIVE, {"contents": [ASK, CALLED, ANSWERED]}, "missing a thought_signature"),
    ("vertex", {}, NATIVE, {"contents": [ASK, CALLED, ASK]}, "number of function response parts"),
    ("vertex", {}, NATIVE, {"tools": [CONSTANT]}, "parameters.properties.b': Cannot find field"),
    ("gemini", {}, CHAT, {"messages": chat_call()}, "missing a thought_signature"),
    ("gemini", {}, CHAT, {"store": False}, "Unknown name"),
    ("mistral", {}, CHAT, {"stream_options": {}}, "extra_forbidden"),
    ("mistral", {}, CHAT, blocks(TEXT | MARK), "extra_forbidden"),
    ("mistral", {}, CHAT, {"messages": chat_call("call_1")}, "with a length of 9"),
    ("mistral", {}, CHAT, {"messages": [*chat_call(), HI]}, "role 'user' after role 'tool'"),
    ("groq", {}, CHAT, {"messages": [HI | {"x": 1}]}, "property 'x' is unsupported"),
    ("deepseek", {}, CHAT, {"messages": chat_call(), **chat_tool()}, "must be passed back"),
    ("xai", {}, CHAT, {"stop": ["a"]}, "not supported on this model: stop"),
    ("openrouter", {}, CHAT, chat_tool(anyOf=[{}]), "Provider returned error"),
    ("lmstudio", {"window": 99}, CHAT, {"messages": [HI | {"content": LONG}]}, "context length"),
    ("anthropic", {}, MESSAGES, blocks(TEXT | {"x": 1}), "messages.0.content.0.x: Extra inputs"),
    ("anthropic", {}, MESSAGES, blocks(*[TEXT | MARK] * 5), "A maximum of 4"),
    ("anthropic", {}, MESSAGES, blocks({"type": "tool_result", "tool_use_id": "a"}), "unexpected"),
    ("anthropic", {}, MESSAGES, claude_tool(anyOf=[{}]), "tools.0.custom.input_schema: "),
    ("anthropic", {}, MESSAGES, claude_tool(properties={"$a": {}}), "Property keys"),
    ("anthropic", {}, MESSAGES, claude_tool(required=True), "draft 2020-12"),
    ("anthropic", {"refuses_schema": bool}, MESSAGES, claude_tool(), "draft 2020-12"),
    ("anthropic", {}, MESSAGES, BUDGET, "thinking.type.enabled"),
    ("anthropic", {}, MESSAGES, {"temperature": 0.2}, "deprecated"),
    ("anthropic", {"thinking": "budget"}, MESSAGES, {"thinking": {"type": "adaptive"}}, "adaptive"),
    ("anthropic", {}, MESSAGES, {"messages": [HI, HI | {"role": "assistant"}]}, "prefill"),
    ("anthropic", {"max_output": 99}, MESSAGES, {}, "2000 > 99"),
    ("anthropic", {"window": 99}, MESSAGES, {"system": LONG}, "prompt is too long"),
    ("openai", {}, RESPONSES, {"input": [HI | {"x": 1}]}, "Unknown parameter: 'input[0].x'"),
    ("openai", {}, RESPONSES, {"input": [output_of({"call_id": "a"})]}, "No tool call found"),
    ("openai", {}, RESPONSES, {"reasoning": {"effort": "minimal"}}, "Unsupported value"),
    ("openai", {"window": 99}, RESPONSES, {"input": LONG}, "context_length_exceeded"),
    ("openai", {}, CHAT, chat_tool(129), "array too long"),
    ("openai", {}, CHAT, chat_tool(properties={"a": {"type": "array"}}), "missing items"),
    ("openai", {}, CHAT, chat_tool(anyOf=[{}]), "tools[0].function.parameters"),
    ("openai", {}, CHAT, {"max_tokens": 9}, "max_completion_tokens"),
    ("openai", {}, CHAT, {"messages": chat_call()[:2]}, "must be followed by tool messages"),
    ("openai", {}, CHAT, {"messages": chat_call(content=[IMAGE])}, "only allowed for messages"),
    ("openai", {"responses_only_tools": True}, CHAT, chat_tool(), "use /v1/responses"),
    ("openai", {"responses_only": True}, CHAT, {}, "only supported in v1/responses"),
]


@pytest.mark.parametrize(("name", "options", "base", "change", "words"), REFUSALS)
def test_an_invalid_request_is_refused(start, post, name, options, base, change, words):
    p = start(name, **options)
    response = post(p, base[0], base[1] | change)
    assert response.is_client_error
    assert words in response.text
    assert len(p.faults) == 1
