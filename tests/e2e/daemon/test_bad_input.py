"""A bad client is told why, and harms nobody else."""

import contextlib
import json
import threading

import pytest

from support.model import Say

BAD_REQUESTS = {
    "not valid JSON": b'{"message": \n',
    "message: is required": b"{}\n",
    "message: must be a string": b'{"message": ["Hi."]}\n',
    "message: must be some text": b'{"message": " "}\n',
    "channel_id: must be a string": b'{"message": "Hi.", "channel_id": 7}\n',
    "control characters": b'{"message": "Hi.", "channel_id": "a\\u0000"}\n',
    "did you mean 'channel_id'": b'{"message": "Hi.", "channel": "a"}\n',
    "nested": b'{"message": ' + b"[" * 100_000 + b"\n",
    "16 MiB": b'{"message": "' + b"x" * 17_000_000,
}


@pytest.fixture(autouse=True)
def unharmed(zino):
    yield
    assert zino.ask("Still there?")["type"] == "done"
    assert "Traceback" not in zino.log


@pytest.mark.parametrize("cause", BAD_REQUESTS)
def test_a_bad_request_gets_one_error_that_names_the_cause(zino, cause):
    with zino.connect() as client:
        client.socket.sendall(BAD_REQUESTS[cause])
        (event,) = client
    assert event["type"] == "error" and cause in event["message"]


@pytest.mark.parametrize(
    ("data", "cause"), [(b"hello\n", "start with '{'"), (b"\0\0\0\2[]", "is a map, not list")]
)
def test_a_bad_frame_gets_a_framed_error(zino, data, cause):
    with zino.connect() as client:
        client.socket.sendall(data)
        assert cause in json.loads(client.file.read()[4:])["message"]


def test_a_full_form_connection_outlives_its_bad_requests(zino):
    with zino.connect() as client:
        for request, cause in [
            ({"id": 1, "op": "statsu"}, "did you mean 'status'"),
            ({"id": 1, "op": "tool.execute"}, "no operation"),
            ({"id": 1, "op": []}, "op: must name"),
            ({"id": [], "op": "status"}, "id: must be"),
            ({"id": 1, "op": "status", "timeout": "soon"}, "timeout: must be"),
            ({"id": 1, "op": "memory.add", "items": [1]}, "items[0]: must be a map"),
        ]:
            assert cause in client.send(**request).until("error", "done")[-1]["message"]
        client.socket.sendall(b"{broken\n")
        kinds = [event["type"] for event in client.send(id=1, op="status").until("done")]
        assert kinds == ["error", "done"]


def test_an_oversized_frame_ends_a_connection_that_has_open_requests(zino):
    gate = threading.Event()
    zino.model.script(Say(["Begun.", gate]))
    with zino.connect() as client:
        client.send(id=1, op="turn.run", message="Hi.").until("chunk")
        client.socket.sendall(BAD_REQUESTS["16 MiB"])
        assert list(client)[-1]["code"] == "too_large"
    gate.set()


def test_clients_that_stall_vanish_or_never_read_hold_up_nobody(zino, channel):
    zino.model.script(Say(["Begun."] + ["word " * 10_000] * 15))
    with zino.connect() as stalled, zino.connect() as deaf, zino.connect() as flooding:
        stalled.socket.sendall(b'{"message": "Hi')
        with zino.connect() as vanishing:
            vanishing.socket.sendall(b"\0\0\1\0{")
        flooding.socket.settimeout(0.2)
        with contextlib.suppress(TimeoutError):
            flooding.socket.sendall(b'{"id": 1, "op": "describe"}\n' * 50_000)
        deaf.send(message="Hi.", request_id=channel).until("chunk")
        assert len(zino.ask("Hi.", request_id=channel)["full_text"]) > 700_000
