"""Calls and connections, over real socket pairs."""

import asyncio
import contextlib
import functools
from dataclasses import dataclass, replace

import pytest

from zino_common.errors import ZinoError
from zino_common.wire import connection, transport
from zino_common.wire.connection import Connection
from zino_common.wire.framing import Framing, encode
from zino_common.wire.operation import Op
from zino_common.wire.peer import WINDOW, Peer


@dataclass
class Number:
    value: int


@dataclass
class Tick:
    value: int
    type: str = "tick"


SUM = Op("sum", Number, Number)
COUNT = Op("count", Number, Number, events=Tick)
SPLIT = Op("split", str, list[str])
HANG = Op("hang", Number, Number, events=Tick)


class Service:
    def __init__(self):
        self.emitted = 0
        self.cancelled = asyncio.Event()
        self.handlers = {SUM: self.sum, COUNT: self.count, HANG: self.hang, SPLIT: self.split}

    async def split(self, request, text):
        return text.split()

    async def sum(self, request, n):
        if n.value < 0:
            raise ValueError("private")
        return Number(n.value and n.value + (await request.call(SUM, Number(n.value - 1))).value)

    async def count(self, request, n):
        for value in range(n.value):
            await request.emit(Tick(value))
            self.emitted += 1
        return n

    async def hang(self, request, _):
        try:
            await request.emit(Tick(0))
            await asyncio.Future()
        finally:
            self.cancelled.set()


def in_a_loop(test):
    return functools.wraps(test)(lambda **fixtures: asyncio.run(test(**fixtures)))


@contextlib.asynccontextmanager
async def linked():
    service = Service()
    ends = [Connection(await transport.adopt(end), trusted=True) for end in transport.pair()]
    peers = [Peer(end, service.handlers, "the service") for end in ends]
    running = asyncio.gather(*(peer.run() for peer in peers))
    yield peers[0], service
    peers[0].close()
    await running


@in_a_loop
async def test_calls_nest_in_both_directions_at_once():
    async with linked() as (peer, _):
        sums = await asyncio.gather(*(peer.call(SUM, Number(n)) for n in range(6)))
        assert [total.value for total in sums] == [0, 1, 3, 6, 10, 15]


@in_a_loop
async def test_an_argument_and_a_result_may_be_plain_values_and_are_checked():
    async with linked() as (peer, _):
        assert await peer.call(SPLIT, "a b") == ["a", "b"]
        assert await peer.call(SPLIT, "") == []
        with pytest.raises(ZinoError, match="must be a string, not 7"):
            await peer.call(SPLIT, 7)


@in_a_loop
async def test_an_unread_stream_holds_up_only_itself():
    async with linked() as (peer, service):
        with peer.stream(COUNT, Number(1000)) as stream:
            assert await peer.call(SUM, Number(3)) == Number(6)
            assert service.emitted == WINDOW
            assert [tick.value async for tick in stream] == list(range(1000))


@in_a_loop
async def test_a_stream_read_one_event_at_a_time_keeps_flowing():
    async with linked() as (peer, _):
        with peer.stream(COUNT, Number(300)) as stream:
            assert [(await anext(aiter(stream))).value for _ in range(300)] == list(range(300))


@in_a_loop
async def test_leaving_a_stream_cancels_its_handler():
    async with linked() as (peer, service):
        with peer.stream(HANG, Number(0)) as stream:
            await anext(aiter(stream))
            assert not service.cancelled.is_set()
        await service.cancelled.wait()


@in_a_loop
async def test_a_deadline_ends_both_sides():
    async with linked() as (peer, service):
        with pytest.raises(ZinoError) as caught:
            await peer.call(replace(HANG, seconds=0.3), Number(0))
        assert caught.value.code == "timeout"
        await service.cancelled.wait()


@in_a_loop
async def test_a_lost_connection_fails_its_calls_by_name():
    async with linked() as (peer, _):
        with peer.stream(HANG, Number(0)) as stream, pytest.raises(ZinoError, match="the service"):
            peer.connection.abort()
            await stream.result()


@in_a_loop
async def test_a_bug_fails_one_call_and_its_details_stay_in_the_log(caplog):
    async with linked() as (peer, _):
        with pytest.raises(ZinoError, match="ValueError") as caught:
            await peer.call(SUM, Number(-1))
        assert "private" in caplog.text and "private" not in caught.value.message
        assert await peer.call(SUM, Number(1)) == Number(1)


@pytest.mark.parametrize("sent", [b"", b'{"mess', b'{}\n{"mess', b"\0\0\0\x09{"])
@in_a_loop
async def test_a_client_that_stalls_is_timed_out(monkeypatch, sent):
    monkeypatch.setattr(connection, "STALL_SECONDS", 0.05)
    ours, client = transport.pair()
    with client, pytest.raises(ZinoError, match="no whole request"):
        client.sendall(sent)
        async for _ in Connection(await transport.adopt(ours), trusted=False).messages():
            pass


@in_a_loop
async def test_a_client_that_never_reads_is_dropped_and_counts_as_gone(monkeypatch):
    monkeypatch.setattr(connection, "STALL_SECONDS", 0.05)
    ours, client = transport.pair()
    with client:
        link = Connection(streams := await transport.adopt(ours), trusted=False)
        gone = asyncio.create_task(transport.hangup(streams[1]))
        link.send({"text": "x" * 4_000_000})
        await link.drain()
        await asyncio.wait_for(gone, 30)


@in_a_loop
async def test_calls_that_came_before_the_peer_ran_are_served_with_those_after():
    ends = [Connection(await transport.adopt(end), trusted=True) for end in transport.pair()]
    caller, served = (Peer(end, Service().handlers, "the service") for end in ends)
    running = [asyncio.create_task(caller.run())]
    early = asyncio.create_task(caller.call(SUM, Number(0)))
    await asyncio.sleep(0.05)
    running.append(asyncio.create_task(served.run()))
    assert (await early, await caller.call(SUM, Number(2))) == (Number(0), Number(3))
    caller.close()
    await asyncio.gather(*running)


@in_a_loop
async def test_a_service_that_sends_no_frame_is_dropped(caplog):
    ours, service = transport.pair()
    with service:
        peer = Peer(Connection(await transport.adopt(ours), trusted=True), {}, "the service")
        running = asyncio.create_task(peer.run())
        with peer.stream(COUNT, Number(1)) as stream, pytest.raises(ZinoError, match="lost"):
            service.sendall(encode({"id": 1, "type": "tick", "value": 0}, Framing.MSGPACK))
            await anext(aiter(stream))
            service.sendall(b"Traceback")
            await stream.result()
        await running
    assert "dropping the service: the frame is too large" in caplog.text
