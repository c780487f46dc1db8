"""A scripted model server on loopback, which speaks OpenAI's format and Anthropic's.

One file that needs only the standard library, since it is copied into virtual machines.
"""

import contextlib
import itertools
import json
import re
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def call(name, /, **arguments):
    return f"<tool_call>\n{json.dumps({'name': name, 'arguments': arguments})}\n</tool_call>"


def bash(command):
    return call("bash", command=command)


@dataclass
class Think:
    text: str
    signature: str | None = None


@dataclass
class Native:
    name: str
    arguments: dict
    id: str = "native_1"


@dataclass
class Say:
    """A streamed reply, which breaks off if `finish` is None. It and `usage` are in OpenAI's terms.

    A piece is text, a Think, a Native, an OpenAI delta (dict), raw bytes, or an Event to wait for.
    """

    pieces: list
    finish: str | None = "stop"
    usage: dict | None = field(
        default_factory=lambda: {"prompt_tokens": 11, "completion_tokens": 7}
    )


@dataclass
class Refuse:
    status: int
    body: object
    headers: dict = field(default_factory=dict)


class HangUp:
    """Closes the connection without a word."""


class Model:
    """Gives the scripted replies in order, then `default`. A callable gets the request's body.

    `pages` holds the answers for other paths, which `visits` records in place of `requests`.
    A request that the real API would refuse is refused, and the reason is kept in `faults`.
    """

    def __init__(self, tls=None, listener=None, port=0):
        self.reset()
        self._server = _Server(("127.0.0.1", port), _Handler, bind_and_activate=False)
        if listener:  # An unbound socket of another network namespace.
            self._server.socket.close()
            self._server.socket = listener
        self._server.server_bind()
        self._server.server_activate()
        self._server.model = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def script(self, *replies):
        self._replies.extend(replies)

    def reset(self):
        self.requests, self.headers, self.paths, self.faults = [], [], [], []
        self.pages, self.visits = {}, []
        self.default = "OK."
        self._replies = deque()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    @property
    def messages(self):
        """Those of the latest request."""
        return self.requests[-1]["messages"]

    @property
    def last_result(self):
        """What the model was last told in a <tool_response> block."""
        block = text_of(self.messages[-1]).rpartition("<tool_response>\n")[2]
        return block.partition("\n</tool_response>")[0]

    def reply_to(self, path, body, headers, wire):
        self.paths.append(path)
        self.headers.append(headers)
        self.requests.append(body)
        if fault := next(wire.faults(body, headers), None):
            self.faults.append(fault)
            return Refuse(400, {"error": {"type": "invalid_request_error", "message": fault}})
        reply = self._replies.popleft() if self._replies else self.default
        reply = reply(body) if callable(reply) else reply
        if isinstance(reply, str):
            return Say([reply[start : start + 7] for start in range(0, len(reply), 7)])
        return reply

    def page(self, path, body):
        self.visits.append((path, body))
        page = self.pages.get(path, Refuse(404, {"error": {"message": "no such page"}}))
        return page(body) if callable(page) else page


def text_of(message):
    """In either format, with any native results that it holds."""
    return "".join(block.get("text") or block.get("content") or "" for block in _blocks(message))


def _blocks(message):
    content = message["content"] or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


class _OpenAI:
    def __init__(self):
        self._calls = itertools.count()

    def faults(self, body, headers):
        awaited = set()
        for message in body["messages"]:
            if message["role"] == "tool":
                if message["tool_call_id"] not in awaited:
                    yield "a tool message must answer a call"
                awaited.discard(message["tool_call_id"])
                continue
            if awaited:
                break
            awaited = {call["id"] for call in message.get("tool_calls", [])}
        if awaited:
            yield "every call must be followed by a tool message"
        if [message["role"] for message in body["messages"][-2:]] == ["assistant"] * 2:
            yield "cannot have 2 or more assistant messages at the end of the list"
        if body.get("tools") == []:
            yield "tools: empty array"

    def begin(self, reply):
        return ()

    def piece(self, piece):
        match piece:
            case str():
                yield self._delta({"content": piece})
            case Think(text, signature):
                detail = {"type": "reasoning.text", "index": 0}
                for half in _halves(text):
                    details = {"reasoning_details": [detail | {"text": half}]} if signature else {}
                    yield self._delta({"reasoning": half, **details})
                if signature:
                    yield self._delta({"reasoning_details": [detail | {"signature": signature}]})
            case Native(name, arguments, call_id):
                index = next(self._calls)
                opening = {"index": index, "id": call_id, "function": {"name": name}}
                yield self._delta({"tool_calls": [opening]})
                for half in _halves(json.dumps(arguments)):
                    more = {"index": index, "function": {"arguments": half}}
                    yield self._delta({"tool_calls": [more]})
            case _:
                yield self._delta(piece)

    def end(self, reply):
        yield self._delta({}, finish_reason=reply.finish)
        if reply.usage:
            yield self._event({"choices": [], "usage": reply.usage})
        yield b"data: [DONE]\n\n"

    def _delta(self, delta, **more):
        return self._event({"choices": [{"index": 0, "delta": delta, **more}]})

    def _event(self, value):
        return f"data: {json.dumps(value)}\n\n".encode()


class _Anthropic:
    def __init__(self):
        self._index = -1
        self._open = None

    def faults(self, body, headers):
        messages = body["messages"]
        if "anthropic-version" not in headers:
            yield "anthropic-version: header is required"
        if "max_tokens" not in body:
            yield "max_tokens: Field required"
        for name in {"stream_options", "max_completion_tokens"} & set(body):
            yield f"{name}: Extra inputs are not permitted"
        if any(m["role"] != ("user", "assistant")[n % 2] for n, m in enumerate(messages)):
            yield "roles must alternate, from user"
        if messages[-1]["role"] == "assistant" and text_of(messages[-1])[-1:].isspace():
            yield "final assistant content cannot end with trailing whitespace"
        if json.dumps(body).count('"cache_control"') > 4:
            yield "a maximum of 4 blocks with cache_control may be provided"
        awaited, used = [], []
        for blocks in map(_blocks, messages):
            if not blocks or any(b["type"] == "text" and not b["text"].strip() for b in blocks):
                yield "content must be non-empty"
            if any(b["type"] == "thinking" and not b.get("signature") for b in blocks):
                yield "thinking.signature: Field required"
            results = [b["tool_use_id"] for b in blocks if b["type"] == "tool_result"]
            leading = [b.get("tool_use_id") for b in blocks[: len(awaited)]]
            if sorted(results) != sorted(awaited) or leading != results:
                yield "each tool_use must have its tool_result first in the next message"
            awaited = [b["id"] for b in blocks if b["type"] == "tool_use"]
            used += awaited
        if awaited:
            yield "the last tool_use has no tool_result"
        if len(set(used)) < len(used) or not all(re.fullmatch(r"[\w-]+", id) for id in used):
            yield "tool_use ids must be unique, and of letters, digits, _ and -"

    def begin(self, reply):
        message = {"role": "assistant", "content": []}
        if reply.usage:
            details = reply.usage.get("prompt_tokens_details", {})
            read, written = details.get("cached_tokens", 0), details.get("cache_write_tokens", 0)
            message["usage"] = {
                "input_tokens": reply.usage["prompt_tokens"] - read - written,
                "cache_read_input_tokens": read,
                "cache_creation_input_tokens": written,
                "output_tokens": 1,
            }
        yield self._event("message_start", message=message)
        yield self._event("ping")

    def piece(self, piece):
        match piece:
            case str():
                if self._open != "text":
                    yield from self._start("text", text="")
                yield self._delta("text_delta", text=piece)
            case Think(text, signature):
                yield from self._start("thinking", thinking="", signature="")
                yield from (self._delta("thinking_delta", thinking=h) for h in _halves(text))
                yield self._delta("signature_delta", signature=signature or "signed")
            case Native(name, arguments, call_id):
                yield from self._start("tool_use", id=call_id, name=name, input={})
                for half in _halves(json.dumps(arguments)):
                    yield self._delta("input_json_delta", partial_json=half)
            case _:
                yield from self._start(piece["type"], **piece)

    def end(self, reply):
        stop = "tool_use" if self._open == "tool_use" else "end_turn"
        reason = {"stop": stop, "length": "max_tokens"}.get(reply.finish, reply.finish)
        usage = reply.usage and {"output_tokens": reply.usage["completion_tokens"]}
        yield from self._stop()
        yield self._event("message_delta", delta={"stop_reason": reason}, usage=usage)
        yield self._event("message_stop")

    def _start(self, kind, **block):
        yield from self._stop()
        self._index, self._open = self._index + 1, kind
        block["type"] = kind
        yield self._event("content_block_start", index=self._index, content_block=block)

    def _stop(self):
        if self._open:
            yield self._event("content_block_stop", index=self._index)

    def _delta(self, kind, **delta):
        return self._event("content_block_delta", index=self._index, delta={"type": kind, **delta})

    def _event(self, kind, **fields):
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        # ZINO cuts streams on purpose, and may be killed in mid-request.
        with contextlib.suppress(OSError, json.JSONDecodeError):
            super().handle()

    def do_GET(self):
        self._answer(self.server.model.page(self.path, None))

    def do_POST(self):
        model = self.server.model
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.endswith(("/chat/completions", "/v1/messages")):
            wire = _Anthropic() if self.path.endswith("/messages") else _OpenAI()
            self._answer(model.reply_to(self.path, body, dict(self.headers), wire), wire)
        else:
            self._answer(model.page(self.path, body))

    def _answer(self, reply, wire=None):
        match reply:
            case Say():
                self._stream(reply, wire)
            case HangUp():
                self.close_connection = True
            case Refuse(status, body, headers):
                self._whole(status, body, headers)
            case _:
                self._whole(200, reply, {"Content-Type": "application/json"})

    def _whole(self, status, body, headers):
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(data)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def _stream(self, reply, wire):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        self._send(wire.begin(reply))
        for piece in reply.pieces:
            if isinstance(piece, threading.Event):
                piece.wait(60)
            else:
                self._send([piece] if isinstance(piece, bytes) else wire.piece(piece))
        self._send([*(wire.end(reply) if reply.finish else ()), b""])

    def _send(self, chunks):
        for data in chunks:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def log_message(self, *_):
        pass
