"""The socket's public contract."""

import json
import socket
import threading

import jsonschema
import msgpack
import pytest

from support.model import Say, bash


def test_the_short_form_sends_only_its_own_events_after_a_half_close(zino):
    zino.model.script("<think>Hidden.</think>" + bash("true"), "Seen.")
    with zino.connect() as client:
        client.socket.sendall(b'{"message": "Hi."}')
        client.socket.shutdown(socket.SHUT_WR)
        events = list(client)
    assert {event["type"] for event in events} == {"chunk", "tool_start", "tool_done", "done"}
    assert "".join(event.get("delta", "") for event in events).strip() == "Seen."


@pytest.mark.parametrize(
    ("pack", "unpack"),
    [(msgpack.packb, msgpack.unpackb), (lambda value: json.dumps(value).encode(), json.loads)],
)
def test_replies_use_the_framing_of_the_request(zino, pack, unpack):
    body, events = pack({"message": "Hi."}), []
    with zino.connect() as client:
        client.socket.sendall(len(body).to_bytes(4, "big") + body)
        while header := client.file.read(4):
            events.append(unpack(client.file.read(int.from_bytes(header, "big"))))
    assert events[-1]["full_text"] == "OK."


def test_requests_on_one_connection_overtake_each_other_and_can_be_cancelled(zino):
    gate = threading.Event()
    zino.model.script(Say(["Begun.", gate]))
    with zino.connect() as client:
        turn = client.send(id="slow", op="turn.run", message="Hi.").until("chunk")
        assert {event["id"] for event in turn} == {"slow"}
        assert client.send(id=2, op="status").until("done")[-1]["id"] == 2
        end = client.send(id="slow", signal="cancel").until("done", "error")[-1]
    gate.set()
    assert (end["id"], end["code"]) == ("slow", "cancelled")


def test_describe_gives_schemas_that_real_replies_fit(zino):
    described = {op["op"]: op for op in zino.op("describe")["operations"]}
    assert {"memory.add", "memory.search", "describe"} <= described.keys()
    *events, done = zino.op_events("turn.run", message="Hi.")
    jsonschema.validate(done, described["turn.run"]["done"])
    jsonschema.validate(events, {"items": described["turn.run"]["events"], "minItems": 2})


def test_added_memories_are_found_in_their_project_alone(zino, channel):
    item = {"id": "a", "time": 1, "user": "My cat is Miso.", "assistant": "Noted."}
    assert zino.op("memory.add", project=channel, items=[item])["type"] == "done"
    (found,) = zino.op("memory.search", project=channel, query="cat", limit=3)["results"]
    assert (found["id"], found["user"], found["assistant"]) == ("a", item["user"], "Noted.")
    assert zino.op("memory.search", project=f"{channel}-2", query="cat")["results"] == []


def test_a_request_id_runs_once_whether_its_turn_is_running_or_finished(zino, channel):
    gate = threading.Event()
    zino.model.script(Say(["One", gate, " answer."]))
    with zino.connect() as first, zino.connect() as second:
        for client in (first, second):
            client.send(message="Hi.", request_id=channel).until("chunk")
        gate.set()
        done = list(first)[-1]
        assert list(second)[-1] == done == zino.ask("Hi.", request_id=channel)
    assert (done["full_text"], len(zino.model.requests)) == ("One answer.", 1)
