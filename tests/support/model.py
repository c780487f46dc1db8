"""A scripted OpenAI-compatible server on loopback."""

import contextlib
import json
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def call(name, **arguments):
    return f"<tool_call>\n{json.dumps({'name': name, 'arguments': arguments})}\n</tool_call>"


def bash(command):
    return call("bash", command=command)


@dataclass
class Say:
    """A streamed reply. A piece is text, a delta (dict), raw bytes, or an Event to wait for."""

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


class Model:
    """Gives the scripted replies in order, then `default`. A callable gets the request's body."""

    def __init__(self):
        self.requests = []
        self.headers = []
        self.default = "OK."
        self._replies = deque()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def script(self, *replies):
        self._replies.extend(replies)

    def reset(self):
        self.requests, self.headers, self.default = [], [], "OK."
        self._replies.clear()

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
        block = self.messages[-1]["content"].rpartition("<tool_response>\n")[2]
        return block.partition("\n</tool_response>")[0]

    def reply_to(self, body, headers):
        self.headers.append(headers)
        self.requests.append(body)
        reply = self._replies.popleft() if self._replies else self.default
        reply = reply(body) if callable(reply) else reply
        if isinstance(reply, str):
            return Say([reply[start : start + 7] for start in range(0, len(reply), 7)])
        return reply


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(ConnectionError):  # ZINO cuts streams on purpose.
            super().handle()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = self.server.model.reply_to(body, dict(self.headers))
        if isinstance(reply, Refuse):
            self._refuse(reply)
        else:
            self._stream(reply)

    def _refuse(self, reply):
        data = (reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode()
        self.send_response(reply.status)
        for name, value in {**reply.headers, "Content-Length": len(data)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def _stream(self, reply):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for piece in reply.pieces:
            if isinstance(piece, threading.Event):
                piece.wait(60)
            elif isinstance(piece, bytes):
                self._chunk(piece)
            else:
                delta = {"content": piece} if isinstance(piece, str) else piece
                self._event({"choices": [{"index": 0, "delta": delta}]})
        if reply.finish:
            self._event({"choices": [{"index": 0, "delta": {}, "finish_reason": reply.finish}]})
            if reply.usage:
                self._event({"choices": [], "usage": reply.usage})
            self._chunk(b"data: [DONE]\n\n")
        self._chunk(b"")

    def _event(self, value):
        self._chunk(f"data: {json.dumps(value)}\n\n".encode())

    def _chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def log_message(self, *_):
        pass
