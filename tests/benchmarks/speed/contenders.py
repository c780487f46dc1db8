"""ZINO and its peers behind one interface, each with its defaults and a home of its own.

All get a new connection for each turn, from the same thin client, and stream their answer.
"""

import asyncio
import json
import os
import pty
import socket
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path
from urllib.parse import urlsplit

from support import CHECKOUT, FIRST_RELEASE
from support.zino import Zino, eventually

from . import processes
from .instant_model import ANSWER, WORDS

MEASURED = CHECKOUT / ".venv/measured"
NANOBOT = Path(os.environ.get("NANOBOT", CHECKOUT / ".venv/nanobot")).absolute()
_NANOBOT_ADDRESS = ("127.0.0.1", 8900)


async def _exchange(family, address, request):
    """All that the server sends before it closes. asyncio's streams would cost twice as much."""
    loop, pieces = asyncio.get_running_loop(), []
    closed = loop.create_future()

    def receive():
        try:
            pieces.append(connection.recv(65536))
        except OSError as error:
            pieces.append(repr(error).encode())
        if not pieces[-1] and not closed.done():
            closed.set_result(None)

    with socket.socket(family) as connection:
        connection.connect(address)
        connection.sendall(request)
        loop.add_reader(connection.fileno(), receive)
        try:
            await closed
        finally:
            loop.remove_reader(connection.fileno())
    return b"".join(pieces)


async def _socket_turn(path, message, channel):
    request = json.dumps({"message": message, "channel_id": channel}).encode() + b"\n"
    done = json.loads((await _exchange(socket.AF_UNIX, str(path), request)).splitlines()[-1])
    assert done.get("full_text") == ANSWER and done["stored"], done


def _environment(home):
    return {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8"}


def _answered(command, home, env, stdin=subprocess.DEVNULL):
    done = subprocess.run(command, stdin=stdin, capture_output=True, text=True, cwd=home, env=env)
    assert done.returncode == 0 and ANSWER in done.stdout, done


class _Contender:
    def await_storing(self):
        """Returns once each turn that was answered is stored and can be recalled."""

    def check_history(self):
        """Fails unless each turn that was answered is in its channel's history."""

    def settled_cpu(self):
        """Each program's seconds so far, once they have all but stopped growing."""
        self.await_storing()
        now = processes.cpu_by_program(self.pid)
        for _ in range(50):
            time.sleep(0.2)
            before, now = now, processes.cpu_by_program(self.pid)
            if now.total() - before.total() < 0.002:
                break
        return now


class OurZino(_Contender):
    name = "ZINO"
    programs = MEASURED / "bin"

    def __init__(self, model, **settings):
        self.zino = Zino(model, **settings)
        self.home = self.zino.folder / "home"
        self.home.mkdir()
        self.zino.env = _environment(self.home) | {"ZINO_SOCKET": str(self.zino.socket)}
        self.zino.use(self.programs / "python")
        self._cli = self.programs / "zino-cli"
        self._answered = Counter()

    def __enter__(self):
        self.pid = self.zino.start().process.pid
        return self

    def __exit__(self, *_):
        self.zino.remove()

    async def turn(self, message, channel):
        await _socket_turn(self.zino.socket, message, channel)
        self._answered[channel] += 1

    def turn_here(self, message, name):
        """In the folder of that name at home, and the channel of that name."""
        command = [self._cli, "--here", "--channel", name, message]
        _answered(command, self.home / name, self.zino.env)
        self._answered[name] += 1

    def await_storing(self):
        def all_are_listed():
            listed = self.zino.op("channel.list")["channels"]
            return self._answered <= Counter({each["channel_id"]: each["turns"] for each in listed})

        eventually(all_are_listed)
        # A search first indexes what is new.
        assert self.zino.op("memory.search", query="zebra")["type"] == "done"

    def check_history(self):
        for channel, count in self._answered.items():
            *turns, _ = self.zino.op_events("channel.history", channel_id=channel, limit=1000)
            assert [turn["full_text"] for turn in turns] == [ANSWER] * count, (channel, turns)

    def one_shot(self):
        _answered([self._cli, "--channel", "one-shot", "hi"], self.home, self.zino.env)
        self._answered["one-shot"] += 1

    def hi_at_a_terminal(self):
        """There, zino-cli lends tools that need someone to ask."""
        pid, terminal = pty.fork()
        if pid == 0:
            os.chdir(self.home)
            os.execve(self._cli, [self._cli, "--channel", "terminal", "hi"], self.zino.env)
        assert os.waitpid(pid, 0)[1] == 0, os.read(terminal, 4096)
        os.close(terminal)

    def status(self):
        subprocess.run([self._cli, "status"], env=self.zino.env, capture_output=True, check=True)


class FirstRelease(OurZino):
    name = "the first release"
    programs = FIRST_RELEASE / "bin"


class _OwnProcess(_Contender):
    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        self._folder.cleanup()


class Skeleton(_OwnProcess):
    name = "the skeleton"

    def __init__(self, model):
        self._folder = tempfile.TemporaryDirectory()
        self._socket = Path(self._folder.name, "socket")
        script, port = Path(__file__).with_name("skeleton.py"), str(urlsplit(model.url).port)
        self._command = [MEASURED / "bin/python", script, self._folder.name, port]

    def __enter__(self):
        self._process = subprocess.Popen(self._command, env=_environment(self._folder.name))
        self.pid = self._process.pid
        eventually(self._socket.exists)
        return self

    async def turn(self, message, channel):
        await _socket_turn(self._socket, message, channel)


class Nanobot(_OwnProcess):
    name = "nanobot"

    def __init__(self, model):
        self._program = NANOBOT / "bin/nanobot"
        self._folder = tempfile.TemporaryDirectory(prefix="nanobot-")
        self._home = Path(self._folder.name)
        self._env = _environment(self._home) | {"TIKTOKEN_CACHE_DIR": str(NANOBOT / "tiktoken")}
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

    async def turn(self, message, channel):
        messages = [{"role": "user", "content": message}]
        body = json.dumps({"messages": messages, "session_id": channel, "stream": True}).encode()
        head = (
            "POST /v1/chat/completions HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        reply = await _exchange(socket.AF_INET, _NANOBOT_ADDRESS, head.encode() + body)
        assert WORDS[-1].strip().encode() in reply and b"[DONE]" in reply, reply

    def one_shot(self):
        _answered([self._program, "agent", "-m", "hi"], self._home, self._env)
