"""The bridge's HTTP client, against servers that send exactly these bytes."""

import asyncio
import traceback

import pytest

from support.network import private_authority
from support.scripted import Scripted
from zino_bridge import http
from zino_bridge.service import Trouble


def reply(status, body=b"", header="X: y"):
    return f"HTTP/1.1 {status} .\r\n{header}\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body


def call(server, tls=None, ca_file=None, seconds=30):
    async def run():
        async with server.at(tls) as url:
            client = http.Client(url, ca_file, token="sesame")
            answer = await client.call("GET", "/sesame", None, seconds)
            if answer.status != 200:
                raise client.refusal(answer, answer.document.get("error"))
            return answer.document

    return asyncio.run(run())


@pytest.mark.parametrize(
    ("sent", "said", "lasting"),
    [
        (reply(403, b'{"error": "not sesame\\u001b"}'), r"403 \(not \[hidden\]\\x1b\)", True),
        (reply(404, b"<html>sesame"), "404; is `url` right", False),
        (reply(302, header="Location: http://127.0.0.1:1/"), "it redirects", False),
        (reply(413), "413", True),
        ((b"sesame\r\n\r\n",), "not HTTP", False),
        ((reply(200, b"{}")[:-1],), "lost the connection", False),
        pytest.param(reply(200, bytes(http.MAX_DOCUMENT + 1)), "than 8 MiB", False, id="large"),
    ],
)
def test_a_failure_is_explained_without_the_token(sent, said, lasting):
    with pytest.raises(Trouble, match=said) as caught:
        call(Scripted(sent))
    assert caught.value.lasting == lasting
    assert "sesame" not in "".join(traceback.format_exception(caught.value, limit=0))


def test_a_connection_that_died_in_silence_is_given_up():
    with pytest.raises(Trouble, match="silent for too long"):
        call(Scripted(b""), seconds=0.01)


def test_half_a_surrogate_pair_becomes_storable():
    assert call(Scripted(reply(200, b'{"a": "\\ud83d \\ud83d\\ude00"}'))) == {"a": "? 😀"}


def test_what_is_nested_too_deeply_spoils_nothing_else():
    document = http.decoded(b'{"a": "[\\"[", "b": ' + b"[" * 5000 + b"]" * 5000 + b', "c": [1]}')
    assert (document["a"], document["c"]) == ('["[', [1]) and "[None]" in str(document["b"])


def test_a_private_authority_is_trusted_only_if_it_is_named(tmp_path):
    ca_file, tls = private_authority(tmp_path)
    assert call(Scripted(reply(200, b'{"a": 1}')), tls, ca_file) == {"a": 1}
    with pytest.raises(Trouble, match="set `ca_file`"):
        call(Scripted(), tls)


def test_a_file_is_followed_to_another_server_without_the_token_and_only_up_to_a_size(tmp_path):
    ca_file, tls = private_authority(tmp_path)
    store, path = Scripted(reply(200, b"four"), reply(200, b"large")), tmp_path / "file"

    async def run():
        async with store.at(tls) as elsewhere:
            moved = reply(307, header=f"Location: {elsewhere}/a?b")
            async with Scripted(moved, moved).at() as url:
                client = http.Client(url, ca_file, token="sesame")
                await client.download("/a", str(path), 4)
                assert path.read_bytes() == b"four" and "sesame" not in store.heads[0]
                with pytest.raises(Trouble, match="larger than"):
                    await client.download("/a", str(path), 4)

    asyncio.run(run())


def test_the_environments_proxy_gets_a_tunnel_and_no_token(monkeypatch):
    proxy = Scripted(reply(403))

    async def run():
        async with proxy.at() as url:
            monkeypatch.setenv("https_proxy", url)
            monkeypatch.setenv("no_proxy", "other.invalid")
            await http.Client("https://chat.invalid", None, token="sesame").call("GET", "/sesame")

    with pytest.raises(Trouble, match="the proxy answered 403"):
        asyncio.run(run())
    assert proxy.heads[0].startswith("CONNECT chat.invalid:443") and "sesame" not in proxy.heads[0]


@pytest.mark.parametrize(
    ("url", "token"),
    [
        ("chat.invalid", "a"),
        ("http://a:sesame@127.0.0.1:1", "a"),
        ("http://127.0.0.1:1", "sesame\n"),
    ],
)
def test_bad_settings_are_refused_at_once(url, token):
    with pytest.raises(Trouble) as caught:
        http.Client(url, None, token=token)
    assert caught.value.lasting and "sesame" not in str(caught.value)
