"""ZINO and nanobot behind one interface, each with its defaults and a home of its own.

Both get a new connection for each turn, from the same thin client, and stream their answer.
"""

import asyncio
import json
import os
import pty
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from support.zino import Zino, eventually

from .instant_model import ANSWER, WORDS

_NANOBOT_ADDRESS = ("127.0.0.1", 8900)


async def _exchange(streams, request):
    reader, writer = streams
    writer.write(request)
    reply = await reader.read()
    writer.close()
    return reply


def _environment(home):
    return {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8"}


def _answered(command, home, env, stdin=subprocess.DEVNULL):
    done = subprocess.run(command, stdin=stdin, capture_output=True, text=True, cwd=home, env=env)
    assert done.returncode == 0 and ANSWER in done.stdout, done


class ZinoContender:
    name = "ZINO"

    def __init__(self, model, **settings):
        self.zino = Zino(model, **settings)
        self._home = self.zino.folder / "home"
        self._home.mkdir()
        self.zino.env = _environment(self._home) | {"ZINO_SOCKET": str(self.zino.socket)}
        self._cli = Path(sys.executable).with_name("zino-cli")

    def __enter__(self):
        self.pid = self.zino.start().process.pid
        return self

    def __exit__(self, *_):
        self.zino.remove()

    async def turn(self, message, channel):
        request = json.dumps({"message": message, "channel_id": channel}).encode() + b"\n"
        reply = await _exchange(await asyncio.open_unix_connection(self.zino.socket), request)
        done = json.loads(reply.splitlines()[-1])
        assert done.get("full_text") == ANSWER and done["stored"], done

    def one_shot(self):
        _answered([self._cli, "--channel", "one-shot", "hi"], self._home, self.zino.env)

    def hi_at_a_terminal(self):
        """There, zino-cli lends tools that need someone to ask."""
        pid, terminal = pty.fork()
        if pid == 0:
            os.chdir(self._home)
            os.execve(self._cli, [self._cli, "--channel", "terminal", "hi"], self.zino.env)
        assert os.waitpid(pid, 0)[1] == 0, os.read(terminal, 4096)
        os.close(terminal)

    def status(self):
        subprocess.run([self._cli, "status"], env=self.zino.env, capture_output=True, check=True)


class NanobotContender:
    name = "nanobot"

    def __init__(self, model, environment):
        self._program = environment / "bin/nanobot"
        self._folder = tempfile.TemporaryDirectory(prefix="nanobot-")
        self._home = Path(self._folder.name)
        self._env = _environment(self._home) | {"TIKTOKEN_CACHE_DIR": str(environment / "tiktoken")}
        settings = {
            "providers": {"custom": {"apiKey": "x", "apiBase": model.url}},
            "agents": {"defaults": {"provider": "custom", "model": "mock"}},
        }
        (self._home / ".nanobot").mkdir()
        (self._home / ".nanobot/config.json").write_text(json.dumps(settings))

    def __enter__(self):
        def listening():
            assert self._process.poll() is None, (self._home / "log").read_text()
            with socket.socket() as probe:
                return probe.connect_ex(_NANOBOT_ADDRESS) == 0

        with (self._home / "log").open("w") as log:
            self._process = subprocess.Popen(
                [self._program, "serve"], stdout=log, stderr=log, cwd=self._home, env=self._env
            )
        self.pid = self._process.pid
        eventually(listening)
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        self._folder.cleanup()

    async def turn(self, message, channel):
        messages = [{"role": "user", "content": message}]
        body = json.dumps({"messages": messages, "session_id": channel, "stream": True}).encode()
        head = (
            "POST /v1/chat/completions HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        streams = await asyncio.open_connection(*_NANOBOT_ADDRESS)
        reply = await _exchange(streams, head.encode() + body)
        assert WORDS[-1].strip().encode() in reply and b"[DONE]" in reply, reply

    def one_shot(self):
        _answered([self._program, "agent", "-m", "hi"], self._home, self._env)
