"""OpenAI's own client against zino-rest."""

import json
import threading

import openai
import pytest

from support.model import Refuse, Say, Think, bash, text_of
from support.zino import eventually

HELLO = [{"role": "user", "content": "Hello."}]
PIXEL = "data:image/png;base64,iVBORw0KGgo="


@pytest.fixture
def client(rest):
    with openai.OpenAI(base_url=f"{rest.url}/v1", api_key=rest.token) as client:
        yield client


@pytest.fixture
def complete(client):
    return lambda **fields: client.chat.completions.create(
        **{"model": "default", "messages": HELLO, **fields}
    )


def streamed_text(chunks):
    return "".join(chunk.choices[0].delta.content or "" for chunk in chunks if chunk.choices)


def test_the_models_are_the_agents(client, rest):
    agents = [role["name"] for role in rest.zino.op("role.list", kind="agent")["roles"]]
    assert [model.id for model in client.models.list()] == agents
    assert client.models.retrieve("default").id == "default"
    with pytest.raises(openai.NotFoundError):
        client.models.retrieve("gpt-4")


def test_a_completion_has_the_answer_and_usage_and_passes_its_settings_on(complete, model):
    model.script("Hi there.")
    done = complete(temperature=0.25, max_completion_tokens=77, top_p=1, n=1, tools=[])
    assert (done.choices[0].message.content, done.choices[0].finish_reason) == ("Hi there.", "stop")
    assert (done.usage.prompt_tokens, done.usage.total_tokens) == (11, 18)
    assert (model.requests[0]["temperature"], model.requests[0]["max_tokens"]) == (0.25, 77)


def test_a_stream_goes_through_a_tool_call_and_ends_with_usage(complete, model):
    model.script(Say([Think("Hm."), "Let me see.", bash("echo 42")]), "It is 42.")
    chunks = list(complete(stream=True, stream_options={"include_usage": True}))
    assert streamed_text(chunks) == "Let me see.\n\nIt is 42."
    assert chunks[0].choices[0].delta.role == "assistant"
    assert chunks[-2].choices[0].finish_reason == "stop"
    assert (chunks[-1].choices, chunks[-1].usage.total_tokens) == ([], 36)
    assert len({chunk.id for chunk in chunks}) == 1


def test_a_cut_answer_ends_with_length(complete, model):
    model.script(Say(["It was"], finish="length"))
    assert complete().choices[0].finish_reason == "length"


def test_the_clients_history_counts_only_without_a_channel(complete, model, channel):
    messages = [
        {"role": "system", "content": [{"type": "text", "text": "Speak like a pirate."}]},
        {"role": "user", "content": "My cat is Mungo."},
        {"role": "assistant", "content": "Arr."},
        {"role": "user", "content": "Who is my cat?"},
    ]
    complete(messages=messages)
    assert "Speak like a pirate." in text_of(model.messages[0])
    assert "Mungo" in json.dumps(model.messages)
    complete(messages=messages, extra_headers={"X-Zino-Channel": channel})
    assert "Mungo" not in json.dumps(model.messages)
    complete(extra_headers={"X-Zino-Channel": channel})
    assert "Who is my cat?" in json.dumps(model.messages)


def test_an_image_reaches_the_model(complete, model):
    part = {"type": "image_url", "image_url": {"url": PIXEL, "detail": "low"}}
    complete(messages=[{"role": "user", "content": [part]}])
    assert PIXEL in json.dumps(model.messages[-1])


@pytest.mark.parametrize("stream", [False, True])
def test_only_an_answer_that_fits_the_schema_is_sent(complete, model, stream):
    model.script('{"n": "many"}', '```json\n{"n": 3}\n```')
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
    wanted = {"type": "json_schema", "json_schema": {"name": "count", "schema": schema}}
    done = complete(response_format=wanted, stream=stream)
    assert json.loads(streamed_text(done) if stream else done.choices[0].message.content) == {
        "n": 3
    }


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"tools": [{"type": "function", "function": {"name": "f"}}]}, "its own tools"),
        ({"n": 2, "stream": True}, "one answer"),
        ({"stop": ["x"]}, "stop:"),
        ({"temperature": 3}, "temperature"),
        ({"messages": []}, "the last must be the user's"),
        ({"messages": [{"role": "tool", "content": "x"}]}, "messages[0].role"),
        ({"messages": [{"role": "user", "content": [{"type": "file"}]}]}, "content[0].type"),
        (
            {
                "messages": [
                    {
                        "role": "user",
                        "content": [{"type": "image_url", "image_url": {"url": "a.png"}}],
                    }
                ]
            },
            "no address is fetched",
        ),
        ({"model": "gpt-4"}, "gpt-4"),
        ({"model": "gpt-4", "stream": True}, "gpt-4"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(complete, model, fields, named):
    with pytest.raises((openai.BadRequestError, openai.NotFoundError)) as refused:
        complete(**fields)
    assert named in refused.value.body["message"]
    assert not model.requests


def test_a_failed_turn_is_not_sent_again(complete, model):
    model.script(bash("true"), Refuse(401, {"error": {"message": "no way"}}))
    with pytest.raises(openai.InternalServerError) as failed:
        complete()
    assert (failed.value.code, len(model.requests)) == ("model_error", 2)


def test_a_failure_in_mid_stream_is_raised(complete, model):
    model.script("Well. " + bash("true"), Refuse(401, {"error": {"message": "no way"}}))
    chunks = complete(stream=True)
    with pytest.raises(openai.APIError, match="no way"):
        list(chunks)


@pytest.mark.parametrize("stream", [False, True])
def test_hanging_up_cancels_the_turn(rest, model, channel, stream):
    held = threading.Event()
    model.script(Say(["Once upon a time ", held, "the end."]))
    body = json.dumps({"messages": HELLO, "stream": stream})
    head = f"Host: localhost\r\nAuthorization: Bearer {rest.token}\r\nX-Zino-Channel: {channel}"
    sent = f"POST /v1/chat/completions HTTP/1.1\r\n{head}\r\nContent-Length: {len(body)}\r\n\r\n"
    with rest.zino.connect() as watch:
        watch.send(id=1, op="channel.watch", channel_id=channel).until("watching")
        with rest.raw((sent + body).encode()):
            eventually(lambda: model.requests)
        assert watch.until("ended")[-1]["answer"]["stop_reason"] == "cancelled"
    held.set()
