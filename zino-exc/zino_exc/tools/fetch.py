"""The fetch tool."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace
from functools import partial
from urllib.parse import quote, urljoin

from zino_common.errors import ZinoError, brief
from zino_common.wire.http import Response

from ..network import client, page_text, urls
from ..network.masking import Masker
from ..network.secrets import Secrets, named_in
from .invocation import Invocation
from .output import Output

MAX_BYTES = 5 * 1024 * 1024
MAX_REDIRECTS = 10
_REDIRECTS = (301, 302, 303, 307, 308)
_READING = ("GET", "HEAD")
_FOR_ANY_HOST = ("accept", "accept-language", "content-type", "user-agent")
_FORM = "application/x-www-form-urlencoded"

# A page is held and parsed in memory, on threads that the other tools need too.
_parsing = asyncio.Semaphore(2)
_in_flight: dict[str | None, list[tuple[bool, asyncio.Event]]] = {}


@dataclass(frozen=True)
class _Request:
    """With its placeholders still in it, but for the URL, which a server may have chosen."""

    method: str
    url: urls.Url
    headers: dict[str, str]
    body: str

    def __str__(self) -> str:
        lines = [f"{self.method} {self.url}", *(f"{k}: {v}" for k, v in self.headers.items())]
        return "\n\n".join(filter(None, ["\n".join(lines), self.body]))


async def fetch(call: Invocation) -> Output:
    request = _asked_for(call)
    secrets = call.secrets
    names = named_in(request.url.path, *request.headers.values(), request.body)
    async with _in_order(call, changes=request.method not in _READING):
        await call.permit("call", detail=str(request))
        for name in names:
            secrets.check(name, request.url)
        for name in names:
            await call.permit("secret", name)
        await call.start(f"{request.method} {request.url}")
        path = secrets.fill(request.url.path, request.url, partial(quote, safe=":"))
        return await _follow(call, replace(request, url=replace(request.url, path=path)), secrets)


def _asked_for(call: Invocation) -> _Request:
    url, body = urls.parse(call.arguments["url"]), call.arguments.get("body", "")
    if url.login:
        advice = "send the header `Authorization: Basic USER:PASSWORD`, which is then encoded"
        raise ZinoError("bad_request", f"a URL can't hold a login; {advice}")
    headers = {name.lower(): value for name, value in call.arguments.get("headers", {}).items()}
    if body:
        guess = "application/json" if body.lstrip().startswith(("{", "[")) else _FORM
        headers.setdefault("content-type", guess)
    return _Request(call.arguments.get("method", "POST" if body else "GET"), url, headers, body)


@contextlib.asynccontextmanager
async def _in_order(call: Invocation, *, changes: bool) -> AsyncIterator[None]:
    """A reply's fetches all start at once, but one that changes something must keep its place."""
    line = _in_flight.setdefault(call.ticket.turn_id, [])
    ahead = [done for other_changes, done in line if changes or other_changes]
    line.append(place := (changes, asyncio.Event()))
    try:
        with call.deadline.paused():
            for done in ahead:
                await done.wait()
        yield
    finally:
        place[1].set()
        line.remove(place)
        if not line:
            del _in_flight[call.ticket.turn_id]


async def _follow(call: Invocation, request: _Request, secrets: Secrets) -> Output:
    permit, asked = partial(call.permit, "host"), request.url
    for _ in range(MAX_REDIRECTS + 1):
        headers, body = _filled(request, secrets)
        async with client.request(request.method, request.url, headers, body, permit) as response:
            if response.status not in _REDIRECTS or "location" not in response.headers:
                shown = await _shown(request, response, secrets.masker)
                if request.url != asked:
                    shown.text = f"[redirected to {request.url}]\n{shown.text}"
                return shown
        request = _redirected(request, response, secrets.masker)
    raise ZinoError("unavailable", f"{asked.origin} redirects more than {MAX_REDIRECTS} times")


def _filled(request: _Request, secrets: Secrets) -> tuple[dict[str, str], bytes]:
    headers = {name: secrets.fill(value, request.url) for name, value in request.headers.items()}
    kind = page_text.media_type(headers.get("content-type", ""))

    def encode(value: str) -> str:
        if kind.endswith("json"):
            return json.dumps(value)[1:-1]
        return quote(value, "") if kind == _FORM else value

    body = secrets.fill(request.body, request.url, encode).encode(errors="replace")
    return client.with_login_encoded(headers), body


def _redirected(request: _Request, response: Response, masker: Masker) -> _Request:
    location = response.headers["location"]
    try:
        url = replace(urls.parse(urljoin(str(request.url), location)), login="")
    except (ValueError, ZinoError):
        problem = f"redirects to {brief(masker.text(location))}, which is no http(s) URL"
        raise ZinoError("unavailable", f"{request.url.origin} {problem}") from None
    to_get = response.status == 303 or (response.status < 303 and request.method == "POST")
    if to_get and request.method != "HEAD":
        headers = {k: v for k, v in request.headers.items() if k != "content-type"}
        request = replace(request, method="GET", headers=headers, body="")
    if url.origin == request.url.origin:
        return replace(request, url=url)
    if named_in(request.body) or masker.text(location) != location:
        problem = f"redirects to {masker.text(location)}, and a secret would go along"
        raise ZinoError("forbidden", f"{request.url.origin} {problem}; it was not followed")
    kept = {k: v for k, v in request.headers.items() if k in _FOR_ANY_HOST and not named_in(v)}
    return replace(request, url=url, headers=kept)


async def _shown(request: _Request, response: Response, masker: Masker) -> Output:
    ok = response.status < 400
    status = f"[{response.status} {response.reason}".strip() + "]"
    if request.method == "HEAD":
        return Output("\n".join([status, *(f"{k}: {v}" for k, v in response.headers.items())]), ok)
    content_type = response.headers.get("content-type", "")
    body, cut = await response.read(MAX_BYTES)

    def as_text() -> str | None:
        if (text := page_text.decoded(body, content_type)) is None:
            return None
        # Before the markup is read, which changes white space and so could hide a value.
        text = masker.text(text)
        if cut:  # The cut may have left the beginning of one.
            text = text[: max(len(text) - masker.longest, 0)]
        if not page_text.is_html(text, content_type):
            return text
        return page_text.from_html(text, masker.text(str(request.url)))

    async with _parsing:
        text = await asyncio.to_thread(as_text)
    if text is None:
        size = f"{'over ' if cut else ''}{len(body):,} bytes"
        kind = page_text.media_type(content_type) or "no type"
        return Output(f"{status} This is no text ({kind}, {size}). Download it with bash.", False)
    if response.status != 200 or not text.strip():
        text = f"{status}\n{text.strip() or '[no text]'}"
    return Output(text, ok, notes=f"[only the first {MAX_BYTES >> 20} MiB were read]" * cut)
