import asyncio
import gzip
import ssl
import tracemalloc

import pytest

from support.network import private_authority
from support.site import Site
from zino_common.errors import ZinoError
from zino_exc.network import client
from zino_exc.tools.fetch import MAX_BYTES, fetch


def test_a_page_comes_as_text_after_the_call_and_its_host_are_permitted(daemon, site):
    page = gzip.compress(b"<title>T</title><script>x</script><a href=b>B</a>")
    url = site.page("/a", page, content_type="text/html", content_encoding="gzip")
    assert daemon.run(fetch, url=url + "?q=é #top").text == f"Title: T\n\n[B]({site.url}/b)"
    assert daemon.needs == ["call", f"host {site.target}"]
    assert site.seen[0].path == "/a?q=%C3%A9%20"


def test_the_user_is_shown_the_whole_request(daemon, site):
    url = site.page("/", lambda seen: seen.body, 201)
    output = daemon.run(fetch, url=url, headers={"X-A": "1"}, body='{"a": 1}')
    assert (output.ok, output.text) == (True, '[201 Created]\n{"a": 1}')
    assert daemon.details[0] == f'POST {url}\nx-a: 1\ncontent-type: application/json\n\n{{"a": 1}}'


def test_an_error_a_head_and_a_binary_are_each_told_as_such(daemon, site):
    missing = daemon.run(fetch, url=site.url)
    assert (missing.ok, missing.text) == (False, "[404 Not Found]\nNo.")
    url = site.page("/a", b"\x89PNG\0", content_type="image/png")
    assert "content-length: 5" in daemon.run(fetch, url=url, method="HEAD").text
    assert "no text (image/png, 5 bytes)" in daemon.run(fetch, url=url).text


def test_a_body_is_inflated_no_further_than_the_limit(daemon, site):
    url = site.page("/", gzip.compress(b"a" * 12 * MAX_BYTES, 4), content_encoding="gzip")
    tracemalloc.start()
    output = daemon.run(fetch, url=url)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(output.text), output.notes) == (MAX_BYTES, "[only the first 5 MiB were read]")
    assert peak < 6 * MAX_BYTES


@pytest.mark.parametrize("headers", [{"content_length": 100}, {"content_encoding": "gzip"}])
def test_a_broken_body_is_not_passed_off_as_whole(daemon, site, headers):
    with pytest.raises(ZinoError, match="broken or partial"):
        daemon.run(fetch, url=site.page("/", "short", **headers))


@pytest.mark.parametrize(("guard", "reason"), [("denied", "is denied"), ("unnamed", "loopback")])
def test_each_redirect_is_judged_anew(daemon, site, other, guard, reason):
    url = site.page("/", status=302, location=other.page("/b", "There."))
    assert daemon.run(fetch, url=url).text == f"[redirected to {other.url}/b]\nThere."
    getattr(daemon, guard).add(other.target)
    with pytest.raises(ZinoError, match=reason):
        daemon.run(fetch, url=url)
    assert len(other.seen) == 1


@pytest.mark.parametrize(("status", "then"), [(303, ("GET", b"")), (307, ("POST", b"a=1"))])
def test_a_redirect_keeps_the_method_only_if_it_says_so(daemon, site, status, then):
    daemon.run(fetch, url=site.page("/", status=status, location="/b"), body="a=1")
    assert (site.seen[1].method, site.seen[1].body) == then


@pytest.mark.parametrize(("location", "reason"), [("/", "more than 10"), ("file:///a", "no http")])
def test_redirects_end_and_stay_on_the_web(daemon, site, location, reason):
    with pytest.raises(ZinoError, match=reason):
        daemon.run(fetch, url=site.page("/", status=302, location=location))


@pytest.mark.parametrize(
    "arguments",
    [
        *(
            {"url": url}
            for url in ["file:///a", "a.test", "http://", "http://a.test:0", "http://["]
        ),
        {"url": "http://a.test@b.test/"},
        {"url": "http://{{secret:A}}.test/"},
        *({"headers": h} for h in [{"HOST": "b.test"}, {"X": "a\r\nHost: b.test"}, {"é": "a"}]),
    ],
    ids=str,
)
def test_a_malformed_request_reaches_nobody(daemon, arguments):
    with pytest.raises(ZinoError) as refused:
        daemon.run(fetch, **{"url": "http://a.test/", **arguments})
    assert refused.value.code == "bad_request"
    assert daemon.needs in ([], ["call"])


def test_https_needs_a_trusted_certificate_for_the_name_asked(daemon, dns, tmp_path, monkeypatch):
    authority, context = private_authority(tmp_path)
    dns.names["site.test"] = ["127.0.0.1"]
    with Site(context) as site:
        url = site.page("/", "Safe.")
        with pytest.raises(ZinoError, match="not trusted"):
            daemon.run(fetch, url=url)
        monkeypatch.setattr(client, "_tls", lambda: ssl.create_default_context(cafile=authority))
        assert daemon.run(fetch, url=url).text == "Safe."
        with pytest.raises(ZinoError, match="mismatch"):
            daemon.run(fetch, url=f"https://site.test:{site.port}/")


def test_reads_go_side_by_side_but_a_change_keeps_its_place(daemon, site):
    started, ended = {}, []

    async def one(number, method):
        call = daemon.call(url=site.url, method=method)

        async def start(_):
            started[number] = set(ended)

        call.start = start
        await fetch(call)
        ended.append(number)

    async def reply():
        await asyncio.gather(*map(one, range(4), ["GET", "GET", "PUT", "GET"]))

    asyncio.run(reply())
    assert started == {0: set(), 1: set(), 2: {0, 1}, 3: {0, 1, 2}}
