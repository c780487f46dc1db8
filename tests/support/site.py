"""A web server on the loopback, whose pages the test sets."""

import contextlib
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Seen:
    method: str
    path: str
    headers: Message
    body: bytes


class Site(ThreadingHTTPServer):
    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.port = self.server_address[1]
        self.target = f"127.0.0.1:{self.port}"
        self.url = f"{'https' if tls else 'http'}://{self.target}"
        self.pages, self.seen = {}, []
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def page(self, path, body="", status=200, **headers):
        """Returns its URL. The body may be a function of the request."""
        self.pages[path] = status, headers, body
        return self.url + path

    def server_close(self):
        self.shutdown()
        super().server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def handle(self):
        with contextlib.suppress(OSError):
            super().handle()

    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(seen := Seen(self.command, self.path, self.headers, sent))
        status, headers, body = self.server.pages.get(self.path.partition("?")[0], (404, {}, "No."))
        body = body(seen) if callable(body) else body
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        for name, value in ({"content_length": len(body)} | headers).items():
            self.send_header(name.replace("_", "-").title(), value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)
        # As a careless server might, it ignores `Connection: close`, unless its body falls short.
        self.close_connection = "content_length" in headers

    do_HEAD = do_POST = do_PUT = do_GET

    def log_message(self, *_):
        pass
