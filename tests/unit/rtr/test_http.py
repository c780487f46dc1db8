"""The HTTP client, against servers that send exactly these bytes."""

import asyncio
import base64
import gzip

import pytest

from support.network import dead_url, private_authority
from support.scripted import Scripted
from zino_common.errors import ZinoError
from zino_rtr import http
from zino_rtr.failures import Failure

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}"
CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"


@pytest.fixture(autouse=True)
def nothing_outlives_its_loop(monkeypatch):
    monkeypatch.setattr(http, "_IDLE_SECONDS", 0)


def get(scripted, times=1, headers=None, url=str, tls=None, proxy=lambda _: "", ca_file=None):
    async def run():
        async with scripted.at(tls) as root:
            server = http.Server(url(root), proxy(root), ca_file, 30)
            try:
                return [await server.document(url(root), headers or {}) for _ in range(times)]
            except (Failure, ZinoError) as error:
                scripted.closed.set()
                return error
            finally:
                await asyncio.sleep(0.01)

    return asyncio.run(run())


def test_a_connection_is_used_again_and_closed_when_it_has_been_idle():
    scripted = Scripted(OK, OK, OK)
    assert (get(scripted, 3), scripted.connections) == ([{}] * 3, 1)


@pytest.mark.parametrize(
    "first",
    [
        (OK,),
        (OK + b"HTTP/1.1 408 Timeout\r\nContent-Length: 0\r\n\r\n",),
        OK.replace(b"OK\r\n", b"OK\r\nConnection: close\r\n"),
        (b"HTTP/1.0 200 OK\r\n\r\n{}",),
    ],
)
def test_a_connection_that_the_server_ends_is_replaced(first):
    scripted = Scripted(first, OK)
    assert (get(scripted, 2), scripted.connections) == ([{}] * 2, 2)


def test_a_new_connection_that_breaks_is_not_tried_again():
    scripted = Scripted((b"",), OK)
    assert (get(scripted).kind, len(scripted.heads)) == ("broken", 1)


@pytest.mark.parametrize(
    "reply",
    [
        b"SSH-2.0\r\n\r\n",
        OK[:-1],
        CHUNKED + b"2\r\n{}\r\n",
        OK.replace(b"OK\r\n", b"OK\r\nContent-Encoding: gzip\r\n"),
        OK.replace(b"OK\r\n", b"OK\r\nContent-Encoding: br\r\n"),
        b"HTTP/1.1 200 OK\r\nLong: " + b"x" * 200_000,
    ],
    ids=["not HTTP", "short", "no last chunk", "bad gzip", "unknown coding", "endless head"],
)
def test_a_malformed_response_is_a_broken_one(reply):
    assert get(Scripted((reply,))).kind == "broken"


def test_a_refusal_keeps_its_status_though_its_body_is_unreadable():
    refusal = OK.replace(b"200 OK\r\n", b"401 No\r\nContent-Encoding: br\r\n")
    assert get(Scripted((refusal,))).kind == "denied"


def test_no_compression_is_asked_for_and_a_made_up_encoding_is_none():
    scripted = Scripted(OK.replace(b"OK\r\n", b"OK\r\nContent-Encoding: UTF-8\r\n"))
    assert get(scripted) == [{}] and "Accept-Encoding: identity\r\n" in scripted.heads[0]


def test_what_came_before_a_bad_chunk_can_be_read():
    async def first_piece():
        async with (
            Scripted(CHUNKED + b"2\r\n{}\r\nnonsense\r\n").at() as root,
            http.Server(root, "", None, 30).request(root, {}, None) as response,
        ):
            return await anext(response.pieces())

    assert asyncio.run(first_piece()) == b"{}"


def test_interim_responses_and_compression_are_understood():
    body = gzip.compress(b"[1]")
    head = b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: %d\r\n\r\n" % len(body)
    assert get(Scripted(b"HTTP/1.1 103 Early Hints\r\n\r\n" + head + body)) == [[1]]


def test_a_stream_that_is_left_closes_its_connection():
    async def run():
        async with (
            scripted.at() as url,
            http.Server(url, "", None, 30).request(url, {}, None) as got,
        ):
            return await anext(got.pieces())

    scripted = Scripted(CHUNKED + b"1\r\na\r\n1\r\nb\r\n")
    assert asyncio.run(run()) == b"ab"


def test_the_url_and_the_headers_make_the_head():
    def url(root):
        return root.replace("//", "//me:p%40ss@") + "/caf\xe9 1/%2F?a=b c"

    scripted = Scripted(OK)
    get(scripted, headers={"user-agent": "mine", "authorization": "Bearer k"}, url=url)
    first, *fields = scripted.heads[0].splitlines()
    assert first == "GET /caf%C3%A9%201/%2F?a=b%20c HTTP/1.1"
    assert [field for field in fields if field.lower().startswith(("user", "auth"))] == [
        "user-agent: mine",
        f"Authorization: Basic {base64.b64encode(b'me:p@ss').decode()}",
    ]


def test_a_header_that_http_forbids_is_named_without_its_value():
    error = get(Scripted(), headers={"two words": "hush"})
    assert error.code == "config" and "two words" in error.message and "hush" not in error.message


def test_a_certificate_must_name_the_host(tmp_path):
    ca_file, tls = private_authority(tmp_path)
    by_name = {"url": lambda root: root.replace("127.0.0.1", "localhost")}
    assert get(Scripted(OK), tls=tls, ca_file=ca_file) == [{}]
    assert "Hostname mismatch" in get(Scripted(), tls=tls, ca_file=ca_file, **by_name).message
    assert "cannot use the ca_file" in get(Scripted(), tls=tls, ca_file="/missing").message


def test_a_proxy_may_speak_tls_and_its_refusal_is_told(tmp_path):
    ca_file, tls = private_authority(tmp_path)
    proxy = Scripted(b"HTTP/1.1 407 Who Goes There\r\nContent-Length: 0\r\n\r\n")
    with dead_url(silent=True) as url:
        failure = get(proxy, url=lambda _: url, tls=tls, proxy=str, ca_file=ca_file)
    assert proxy.heads[0].startswith(f"CONNECT {url.split('/')[2]} ")
    assert failure.kind == "unreachable" and "407 Who Goes There" in failure.message


def test_a_server_that_is_not_running_is_unreachable():
    with dead_url() as url, pytest.raises(Failure, match=r"unreachable \(Connection refused\)"):
        asyncio.run(http.Server(url, "", None, 30).document(url, {}))


@pytest.mark.parametrize("proxy", ["socks5://127.0.0.1:1", "http://", "http://127.0.0.1:port"])
def test_a_proxy_that_cannot_be_used_is_a_mistake_in_the_settings(proxy):
    with pytest.raises(ZinoError, match="the proxy must be"):
        http.Server("http://127.0.0.1:1", proxy, None, 30)
