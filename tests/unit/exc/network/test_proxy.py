import asyncio
import socket

import pytest

from zino_exc.network import proxy


async def connected(permit):
    ours, theirs = socket.socketpair()
    streams = await asyncio.open_connection(sock=theirs)
    serving = asyncio.create_task(proxy.serve(*streams, permit))
    return *await asyncio.open_connection(sock=ours), serving


def through(daemon, sent):
    """All that comes back, and the refusal that the proxy reports."""

    async def talk():
        reader, writer, serving = await connected(daemon.host)
        writer.write(sent.encode())
        answer = await reader.read()
        writer.close()
        return answer.decode(), await serving

    return asyncio.run(talk())


def get(target):
    return f"GET http://{target}/ HTTP/1.1\r\nHost: {target}\r\n\r\n"


def connect(target):
    return f"CONNECT {target} HTTP/1.0\r\n\r\n"


def test_a_request_reaches_the_permitted_host_under_that_name(daemon, dns, site):
    dns.names["site.test"] = ["127.0.0.1"]
    site.page("/a", lambda seen: seen.body * 50_000)
    head = f"POST http://SITE.test.:{site.port}/a?b=1 HTTP/1.1\r\nHost: elsewhere.test\r\n"
    head += "Proxy-Authorization: x\r\nUpgrade: h2c\r\nContent-Length: 4\r\n\r\n"
    answer, refusal = through(daemon, head + "ping")
    assert answer.startswith("HTTP/1.1 200") and answer.endswith("\r\n\r\n" + "ping" * 50_000)
    assert (refusal, daemon.needs) == (None, [f"host site.test:{site.port}"])
    [seen] = site.seen
    assert (seen.path, seen.headers.get_all("Host")) == ("/a?b=1", [f"site.test:{site.port}"])
    assert not {"Proxy-Authorization", "Upgrade"} & set(seen.headers)
    assert (dns.asked, dns.opened) == (["site.test"], ["127.0.0.1"])


def test_no_second_request_rides_on_a_connection(daemon, site, other):
    answer, _ = through(daemon, get(site.target) + get(other.target))
    assert answer.count("HTTP/1.1") == 1 and "Connection: close" in answer
    assert (len(site.seen), other.seen) == (1, [])


def test_a_tunnel_carries_bytes_both_ways_and_outlives_a_half_close(daemon, site):
    site.page("/", "pong")

    async def talk():
        reader, writer, serving = await connected(daemon.host)
        writer.write(f"{connect(site.target)}GET / HTTP/1.1\r\n\r\n".encode())
        writer.write_eof()
        return await reader.read(), await serving

    answer, refusal = asyncio.run(talk())
    assert answer.startswith(b"HTTP/1.1 200 Connected\r\n") and answer.endswith(b"pong")
    assert refusal is None


@pytest.mark.parametrize("form", [get, connect])
def test_a_denied_name_is_not_even_resolved(daemon, dns, form):
    daemon.denied.add("host")
    answer, refusal = through(daemon, form("data.site.test:8080"))
    assert refusal == "data.site.test:8080 is denied"
    assert answer.startswith("HTTP/1.1 403") and refusal in answer
    assert dns.asked == []


@pytest.mark.parametrize("form", [get, connect])
@pytest.mark.parametrize("address", ["127.0.0.1", "::ffff:127.0.0.1"])
def test_a_permitted_name_does_not_lead_to_an_unnamed_address(daemon, dns, site, form, address):
    dns.names["site.test"] = [address]
    daemon.unnamed.add(f"site.test:{site.port}")
    answer, refusal = through(daemon, form(f"site.test:{site.port}"))
    assert answer.startswith("HTTP/1.1 403")
    assert "loopback" in refusal and f'{{action: allow, host: ["{site.target}"]}}' in refusal
    assert dns.opened == []


def test_of_a_names_addresses_only_the_allowed_are_tried(daemon, dns, site):
    dns.names["site.test"] = ["127.0.0.2", "127.0.0.1"]
    through(daemon, get(f"site.test:{site.port}"))
    assert (dns.opened, len(site.seen)) == (["127.0.0.1"], 1)


@pytest.mark.parametrize(
    "sent",
    [
        "nonsense\r\n\r\n",
        "GET / HTTP/1.1\r\nHost: site.test\r\n\r\n",
        "GET https://site.test/ HTTP/1.0\r\n\r\n",
        "GET http://site.test/ HTTP/1.0\r\nX: " + "x" * 100_000,
        *map(connect, ["site.test", "site.test:0", "127.0.0.1:99999", "0x7f.1:80", "a/b:80"]),
        get("2130706433"),
        get("[::1"),
    ],
    ids=lambda sent: sent[:30],
)
def test_a_malformed_request_is_refused_before_anyone_is_asked(daemon, sent):
    assert through(daemon, sent)[0].startswith("HTTP/1.1 400")
    assert daemon.needs == []


def test_a_name_that_does_not_resolve_is_a_bad_gateway(daemon):
    answer, refusal = through(daemon, connect("none.test:443"))
    assert answer.startswith("HTTP/1.1 502") and "cannot resolve none.test" in answer
    assert refusal is None


def test_silence_ends_a_connection(daemon, site, monkeypatch):
    monkeypatch.setattr(proxy, "IDLE_SECONDS", 0.05)
    assert through(daemon, connect(site.target))[0].startswith("HTTP/1.1 200")
    monkeypatch.setattr(proxy, "HEAD_SECONDS", 0.05)
    assert through(daemon, "GET ")[0].startswith("HTTP/1.1 400")


def test_one_sandbox_cannot_take_all_connections(daemon, site, monkeypatch):
    monkeypatch.setattr(proxy, "MAX_CONNECTIONS_EACH", 1)

    async def crowd():
        first, second = await connected(daemon.host), await connected(daemon.host)
        assert (await second[0].read()).startswith(b"HTTP/1.1 503")
        anothers = await connected(lambda target: daemon.host(target))
        for reader, writer, _ in (first, anothers):
            writer.write(connect(site.target).encode())
            assert (await reader.readline()).startswith(b"HTTP/1.1 200")

    asyncio.run(crowd())
    assert not proxy._connections
