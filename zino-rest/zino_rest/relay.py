"""The ways in which a request is passed to the daemon, and its answer back."""

import base64
from dataclasses import dataclass
from pathlib import PurePosixPath
from urllib.parse import quote

from aiohttp import web

from zino_common import api
from zino_common.errors import ZinoError
from zino_common.text import decode_text
from zino_sdk.client.aio import subscribe
from zino_sdk.client.turn import Turn

from . import bodies
from .connection import connection_of
from .route import Call, Fields, Style

MAX_HOOK_BYTES = 256_000

_PICTURES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp"}


@dataclass
class History:
    turns: list[api.PastTurn]


@dataclass
class HookResult:
    run_id: str
    outcome: api.JobOutcome


async def _arguments(call: Call) -> Fields:
    body = None
    if call.route.has_json_body:
        body = await bodies.json_object(bodies.body(call.request, bodies.MAX_JSON_BYTES))
    return call.route.arguments(call.request, body)


async def _plain(call: Call) -> web.Response:
    return web.json_response(await call.client.call(call.route.op.name, **await _arguments(call)))


async def _history(call: Call) -> web.Response:
    with call.client.open(call.route.op.name, **await _arguments(call)) as request:
        turns = [turn async for turn in request]
        await request.result()
    return web.json_response({"turns": turns})


async def _start(call: Call) -> web.Response:
    if call.request.content_type != "multipart/form-data":
        arguments = await _arguments(call)
        if arguments.get("attachments"):
            advice = "send multipart/form-data: the part `turn`, then a part `file` for each"
            raise ZinoError("bad_request", f"attachments: their contents are missing; {advice}")
        turn = Turn.start(arguments)
        async for _ in subscribe(call.client, turn):
            pass
        return web.json_response({"turn_id": turn.answer.turn_id})
    form = bodies.Form(call.request)
    fields = await bodies.json_object(form.part("turn", bodies.MAX_JSON_BYTES))
    names = fields.get("attachments")
    count = len(names) if isinstance(names, list) else 0

    async def file(last: bool) -> bodies.Pieces:
        async for piece in form.part("file", api.MAX_FILE_BYTES):
            yield piece
        if last:  # The turn starts as this file ends, so a fault must show before.
            await form.end()

    if not count:
        await form.end()
    arguments = call.route.arguments(call.request, fields)
    with call.client.open(call.route.op.name, **arguments) as request:
        for number in range(count):
            await request.upload(file(number == count - 1))
        return web.json_response(await request.result())


async def _upload(call: Call) -> web.Response:
    content = bodies.body(call.request, api.MAX_FILE_BYTES)
    with call.client.open(call.route.op.name, **await _arguments(call)) as request:
        await request.upload(content)
        return web.json_response(await request.result())


async def _download(call: Call) -> web.StreamResponse:
    arguments = await _arguments(call)
    response = web.StreamResponse(headers=_file_headers(arguments.get("path", "")))
    try:
        with call.client.open(call.route.op.name, **arguments) as request:
            async for event in request:
                await response.prepare(call.request)
                await response.write(base64.b64decode(event["data"]))
            await request.result()
    except ZinoError:
        if not response.prepared:
            raise
        connection_of(call.request).drop()  # Or half a file would pass for the whole.
    return response


def _file_headers(path: str) -> dict[str, str]:
    """Only a picture that can hold no script is shown. All else is saved."""
    file = PurePosixPath(path)
    picture = _PICTURES.get(file.suffix.lower())
    name = quote(file.name, safe="", errors="replace")
    return {
        "Content-Type": f"image/{picture}" if picture else "application/octet-stream",
        "Content-Disposition": f"{'inline' if picture else 'attachment'}; filename*=UTF-8''{name}",
    }


async def _hook(call: Call) -> web.Response:
    """The sender chooses nothing but the input, and learns nothing of the result."""
    text = decode_text(await bodies.whole(bodies.body(call.request, MAX_HOOK_BYTES)), "the body")
    name = call.request.match_info["name"]
    run = await call.client.call(api.JOB_RUN.name, name=name, input=text or None, wait=False)
    return web.json_response(vars(HookResult(run["run_id"], run["outcome"])), status=HOOK.status)


PLAIN = Style(_plain)
HISTORY = Style(_history)
START = Style(_start, takes="form")
UPLOAD = Style(_upload, takes="bytes")
DOWNLOAD = Style(_download, gives="bytes")
HOOK = Style(_hook, takes="bytes", status=202)
