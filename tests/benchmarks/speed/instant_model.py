"""A model server that costs next to nothing, in a process of its own.

It speaks OpenAI's format. A POST to /script sets how it answers from then on, and returns what it
has seen since the last one.
"""

import asyncio
import json
import subprocess
import sys
import time
import urllib.request
from dataclasses import asdict, dataclass, field

WORDS = ["Hello,", " how", " can", " I", " help", " today?"]
ANSWER = "".join(WORDS)

_USAGE = {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}
_STREAM = (
    b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
)


@dataclass
class Script:
    commands: list = field(default_factory=list)
    """Each is asked for in a shell call of its own, before the answer."""
    expected: str = ""
    """What their output holds."""
    pause: float = 0
    """Seconds between words."""


@dataclass
class Seen:
    requests: int = 0
    last_bytes: int = 0
    outputs: int = 0
    """How often the last request held the expected output."""
    most_at_once: int = 0


class InstantModel:
    def __enter__(self):
        self._process = subprocess.Popen(
            [sys.executable, __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self._root = f"http://127.0.0.1:{int(self._process.stdout.readline())}"
        self.pid = self._process.pid
        self.url = f"{self._root}/v1"
        return self

    def __exit__(self, *_):
        self._process.communicate()

    def script(self, **script):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"{self._root}/script", json.dumps(script).encode()) as reply:
            return Seen(**json.load(reply))


def _chunk(data):
    return b"%x\r\n%s\r\n" % (len(data), data)


def _event(**fields):
    event = {"id": "1", "object": "chat.completion.chunk", "created": 0, "model": "mock", **fields}
    return _chunk(f"data: {json.dumps(event)}\n\n".encode())


def _events(deltas, finish):
    events = [_event(choices=[{"index": 0, "delta": delta}]) for delta in deltas]
    end = _event(choices=[{"index": 0, "delta": {}, "finish_reason": finish}])
    end += _event(choices=[], usage=_USAGE) + _chunk(b"data: [DONE]\n\n") + _chunk(b"")
    return [*events, end]


def _whole(value, status=b"200 OK"):
    data = json.dumps(value).encode()
    head = b"HTTP/1.1 %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    return head % (status, len(data)) + data


def _shell_call(body, command):
    """As the request asks for it: a Hermes block, or a call of the API's own to `exec`."""
    if b"<tool_call>" in body:
        call = json.dumps({"name": "bash", "arguments": {"command": command}})
        return _events([{"content": f"<tool_call>\n{call}\n</tool_call>"}], "stop")
    function = {"name": "exec", "arguments": json.dumps({"command": command})}
    call = {"index": 0, "id": f"call_{time.time_ns()}", "type": "function", "function": function}
    return _events([{"role": "assistant", "tool_calls": [call]}], "tool_calls")


class _Server:
    def __init__(self):
        self._script, self._seen, self._open = Script(), Seen(), 0
        self._answer = _events([{"content": word} for word in WORDS], "stop")

    async def attend(self, reader, writer):
        """asyncio sets TCP_NODELAY by itself."""
        try:
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).lower()
                length = head.partition(b"content-length:")[2].partition(b"\r")[0]
                body = await reader.readexactly(int(length or 0))
                path = head.split(b" ", 2)[1]
                if path == b"/v1/chat/completions":
                    await self._complete(body, writer)
                elif path == b"/script":
                    writer.write(_whole(asdict(self._seen)))
                    self._script, self._seen = Script(**json.loads(body)), Seen()
                else:
                    writer.write(_whole({"error": {"message": "no such page"}}, b"404 Not Found"))
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    async def _complete(self, body, writer):
        # Work in the background, such as consolidation, is offered no tool and is not scripted.
        is_turn = b"<tool_call>" in body or b'"tools"' in body
        script, seen = (self._script, self._seen) if is_turn else (Script(), Seen())
        seen.requests += 1
        seen.last_bytes = len(body)
        if script.expected:
            seen.outputs = body.count(script.expected.encode())
        if b'"stream":true' not in body and b'"stream": true' not in body:
            message = {"role": "assistant", "content": ANSWER}
            choice = {"index": 0, "message": message, "finish_reason": "stop"}
            writer.write(_whole({"id": "1", "choices": [choice], "usage": _USAGE}))
            return
        events = _shell_call(body, script.commands.pop(0)) if script.commands else self._answer
        if not script.pause:
            writer.write(_STREAM + b"".join(events))
            return
        self._open += 1
        seen.most_at_once = max(seen.most_at_once, self._open)
        writer.write(_STREAM)
        for event in events:
            await asyncio.sleep(script.pause)
            writer.write(event)
        self._open -= 1


async def _serve():
    server = await asyncio.start_server(_Server().attend, "127.0.0.1", 0, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    asyncio.run(_serve())
