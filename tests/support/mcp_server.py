"""A small MCP server with faults: a program for stdio, or `serve_http` for streamable HTTP."""

import json
import os
import sys
import time
from pathlib import Path

TOOLS = {name: f"Does {name}." for name in ("echo", "who", "die", "hang", "flood", "refuse")}
SCHEMA = {"type": "object", "properties": {"text": {"type": "string"}}}


def answers(message, folder, identity, secret):
    """The messages that answer one. What the tools are is read from tools.json, in two pages."""
    method, params = message.get("method"), message.get("params", {})
    if method is None or "id" not in message:
        return
    if method == "initialize":
        result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
    elif method == "tools/list":
        tools = list(json.loads((folder / "tools.json").read_text()).items())
        place = int(params.get("cursor", 0))
        pages = [tools[:1], tools[1:]]
        page = [{"name": n, "description": d, "inputSchema": SCHEMA} for n, d in pages[place]]
        result = {"tools": page} | ({} if place else {"nextCursor": "1"})
    elif (name := params["name"]) == "die":
        raise EOFError
    elif name == "refuse":
        yield {"id": message["id"], "error": {"code": -32602, "message": "not today"}}
        return
    else:
        yield {"method": "notifications/message", "params": {"data": "working"}}
        yield {"id": message["id"], "method": "ping"}
        if name == "hang":
            yield None
        said = {"who": f"{identity} {secret}", "flood": "x" * 9_000_000 * (name == "flood")}
        text = said.get(name) or params["arguments"].get("text", "")
        result = {"content": [{"type": "text", "text": text}]}
        if name == "replay":
            result = json.loads((folder / text).read_text())
    yield {"id": message["id"], "result": result}


def serve_stdio(folder):
    print("A banner that is no message.", flush=True)
    identity = os.urandom(8).hex()
    try:
        for line in sys.stdin:
            for answer in answers(json.loads(line), folder, identity, os.environ.get("KEY")):
                print(json.dumps(answer), flush=True) if answer else time.sleep(600)
    except EOFError:
        sys.exit("out of luck")


def serve_http(folder):
    """On the loopback. The path /events answers with event streams, and any other with JSON."""
    import threading
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

    class Handler(BaseHTTPRequestHandler):
        def do_DELETE(self):
            server.sessions.discard(self.headers["Mcp-Session-Id"])
            self.head(204)

        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            session = self.headers["Mcp-Session-Id"]
            server.methods.append(message.get("method"))
            if message.get("method") == "initialize":
                server.sessions.add(session := os.urandom(8).hex())
            elif session not in server.sessions or not self.headers["Mcp-Protocol-Version"]:
                return self.head(404)
            try:
                said = list(answers(message, folder, session, self.headers["X-Key"]))
                if None in said:
                    return self.rfile.read()
                return self.answer(list(map(json.dumps, said)), session)
            except (EOFError, ConnectionError):
                return None

        def answer(self, said, session):
            if not said:
                self.head(202)
            elif self.path == "/events":
                self.head(200, {"Content-Type": "text/event-stream", "Mcp-Session-Id": session})
                self.wfile.write("".join(f"data: {each}\r\n\r\n" for each in ["", *said]).encode())
            else:
                self.head(200, {"Content-Type": "application/json", "Mcp-Session-Id": session})
                self.wfile.write(said[-1].encode())

        def head(self, status, headers=None):
            self.send_response(status)
            for header in (headers or {}).items():
                self.send_header(*header)
            self.end_headers()

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.sessions, server.methods = set(), []
    server.target = f"127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


if __name__ == "__main__":
    serve_stdio(Path(__file__).parent)
