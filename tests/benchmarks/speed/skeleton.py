"""The floor: a turn's processes, calls, commits and programs, with none of ZINO's code.

Plain asyncio and msgpack, and handlers that do nothing but pass the turn on. Nothing is checked,
rendered, recalled or confined. Run as `skeleton.py FOLDER MODEL_PORT`.
"""

import asyncio
import itertools
import json
import os
import socket
import sqlite3
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import msgpack

SERVICES = ("sys", "mem", "ctx", "agr", "rtr", "exc")
FRONT = "<tool_call>".ljust(4000, ".")
"""As long as ZINO's system prompt, and the tag tells the model how to write a call."""


class Link(asyncio.Protocol):
    def __init__(self, handlers):
        self._handlers, self._waiting, self._tasks = handlers, {}, set()
        self._ids, self._unpacker = itertools.count(), msgpack.Unpacker()

    def connection_made(self, transport):
        self._transport = transport

    def connection_lost(self, error):
        os._exit(0)

    def data_received(self, data):
        self._unpacker.feed(data)
        for number, op, value in self._unpacker:
            if op is None:
                self._waiting.pop(number).set_result(value)
            else:
                self._tasks.add(task := asyncio.create_task(self._serve(number, op, value)))
                task.add_done_callback(self._tasks.discard)

    async def _serve(self, number, op, value):
        self._transport.write(msgpack.packb([number, None, await self._handlers[op](self, value)]))

    def call(self, op, value):
        number = next(self._ids)
        self._waiting[number] = asyncio.get_running_loop().create_future()
        self._transport.write(msgpack.packb([number, op, value]))
        return self._waiting[number]


class Log:
    def __init__(self, path):
        self._thread = ThreadPoolExecutor(1)
        self._db = sqlite3.connect(path, check_same_thread=False, isolation_level=None)
        self._db.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE t(x)"
        )

    def commit(self, text):
        run = asyncio.get_running_loop().run_in_executor
        return run(self._thread, self._db.execute, "INSERT INTO t VALUES (?)", (text,))


async def connect(end, handlers):
    loop = asyncio.get_running_loop()
    return (await loop.create_connection(lambda: Link(handlers), sock=end))[1]


def run_program(arguments):
    with tempfile.TemporaryFile(dir="/dev/shm") as output:
        redirection = [(os.POSIX_SPAWN_DUP2, output.fileno(), 1)]
        os.waitpid(
            os.posix_spawnp(arguments[0], arguments, os.environ, file_actions=redirection), 0
        )
        return os.pread(output.fileno(), 4096, 0).decode()


async def service(name, end, folder, port):
    if name == "rtr":
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
    memory = Log(f"{folder}/memory.db") if name == "mem" else None

    async def echo(link, value):
        return value

    async def store(link, text):
        await memory.commit(text)

    async def step(link, steps):
        return await link.call("continue", steps)

    async def generate(link, steps):
        body = json.dumps({"stream": True, "messages": [FRONT, *steps]}).encode()
        head = b"POST /v1/chat/completions HTTP/1.1\r\nContent-Length: %d\r\n\r\n" % len(body)
        writer.write(head + body)
        lines = (await reader.readuntil(b"\r\n0\r\n\r\n")).splitlines()
        events = [json.loads(line[6:]) for line in lines if line.startswith(b"data: {")]
        return "".join(c["delta"].get("content", "") for event in events for c in event["choices"])

    async def execute(link, command):
        permit = link.call("permit", command)
        with open(script := f"{folder}/script", "w") as file:
            file.write(command)
        run_program(["bash", "-n", script])
        await permit
        return run_program(["bash", script])

    handlers = {"open": echo, "build": echo, "store": store, "step": step, "generate": generate}
    await connect(end, handlers | {"execute": execute})
    await asyncio.Event().wait()


async def daemon(ends, folder):
    journal, audit = Log(f"{folder}/journal.db"), Log(f"{folder}/audit.db")
    pending = []

    async def catch_up():
        while pending:
            await pending.pop()

    async def generate(link, steps):
        await catch_up()
        return await links["rtr"].call("generate", steps)

    async def permit(link, command):
        await audit.commit(command)
        await catch_up()

    handlers = {"continue": generate, "permit": permit}
    links = {name: await connect(end, handlers) for name, end in ends.items()}

    async def turn(reader, writer):
        steps = [json.loads(await reader.readline())["message"]]
        await journal.commit(steps[0])
        pending.append(links["ctx"].call("build", await links["mem"].call("open", steps)))
        while (reply := await links["agr"].call("step", steps)).startswith("<tool_call>"):
            pending.append(journal.commit(reply))
            command = json.loads(reply.splitlines()[1])["arguments"]["command"]
            steps.append(await links["exc"].call("execute", command))
            pending.extend([journal.commit(steps[-1]), audit.commit("done")])
        await journal.commit(reply)
        writer.write(json.dumps({"full_text": reply, "stored": True}).encode() + b"\n")
        writer.close()
        await links["mem"].call("store", reply)

    await asyncio.start_unix_server(turn, f"{folder}/socket")
    await asyncio.Event().wait()


def main(folder, port):
    ends = {}
    for name in SERVICES:
        ends[name], theirs = socket.socketpair()
        arguments = [sys.executable, __file__, folder, port, name, str(theirs.fileno())]
        theirs.set_inheritable(True)
        os.posix_spawn(sys.executable, arguments, os.environ)
        theirs.close()
    asyncio.run(daemon(ends, folder))


if __name__ == "__main__":
    if len(sys.argv) == 3:
        main(*sys.argv[1:])
    else:
        folder, port, name, number = sys.argv[1:]
        asyncio.run(service(name, socket.socket(fileno=int(number)), folder, int(port)))
