"""Kills ZINO's processes: at random, and just when something must not be done twice."""

import asyncio
import contextlib
import os
import random
import signal
import time
from collections import Counter

from . import processes

VICTIMS = ("daemon", "agr", "rtr", "exc", "mem", "ctx", "sys", "sandbox")
AIMED_SHARE = 0.2


class Killer:
    def __init__(self, zino, seed):
        self.kills = Counter()
        self._zino = zino
        self._random, self._aim = random.Random(seed), random.Random(f"aim {seed}")
        self._loop = None

    async def run(self, turns_a_kill, ended):
        """Paced by the turns that end, so that a slow machine sees as many kills as a fast one."""
        self._loop, due = asyncio.get_running_loop(), 0
        try:
            while True:
                due += self._random.uniform(0, 2 * turns_a_kill)
                while ended() < due:
                    await asyncio.sleep(0.01)
                await asyncio.sleep(self._random.uniform(0, 0.3))
                name = self._random.choice(VICTIMS)
                while not self._kill(name) and name == "sandbox":
                    await asyncio.sleep(0.01)
        finally:
            self._loop = None

    def aim(self, within=0):
        """From any thread: perhaps kill one who waits for an answer. Says whether it will."""
        if not (loop := self._loop) or self._aim.random() >= AIMED_SHARE:
            return False
        name, delay = self._aim.choice(("exc", "exc", "daemon")), self._aim.uniform(0, within)
        loop.call_soon_threadsafe(loop.call_later, delay, lambda: self._loop and self._kill(name))
        return True

    def before_reply(self, _):
        """For a server that has just been sent a mail or a report."""
        time.sleep(0.5 * self.aim())
        return ""

    def _kill(self, name):
        if name == "daemon":
            self._zino.process.kill()
            self._zino.process.wait()
            self._zino.launch()
        elif found := self._find(name):
            with contextlib.suppress(ProcessLookupError):
                os.kill(self._aim.choice(found), signal.SIGKILL)
        else:
            return False
        self.kills[name] += 1
        return True

    def _find(self, name):
        below = processes.below(self._zino.process.pid)
        if name != "sandbox":
            return [pid for pid, command in below.items() if f"-m zino_{name} " in command][:1]
        # The first process of a sandbox, around a call that has had its effect.
        return [
            pid
            for pid, command in below.items()
            if "fork_server.py" in command
            and not any("fork_server.py" in each for each in processes.below(pid).values())
            and any(each.startswith("sleep ") for each in processes.below(pid).values())
        ]
