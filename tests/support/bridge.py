"""A real zino-bridge beside a standalone ZINO, set up as its owner would."""

import json
import subprocess

from .zino import PATIENCE, eventually


class Bridge:
    def __init__(self, zino):
        self.zino = zino
        self.state = zino.folder / "bridge-state"
        self.socket = zino.socket
        self.process = None

    def cli(self, *words, stdin=""):
        return self.zino.cli("bridge", *words, "--config", self.zino.config, stdin=stdin.encode())

    def add(self, name, token, *options):
        """Returns the `code` and the `address`."""
        done = self.cli("add", name, *options, "--json", stdin=token)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def start(self):
        command = [self.zino.python, "-m", "zino_bridge", "--socket", self.socket]
        command += ["--config-dir", self.zino.folder, "--state-dir", self.state]
        with (self.zino.folder / "bridge-log").open("a") as log:
            self.process = subprocess.Popen(command, stderr=log, env=self.zino.env)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        try:
            assert self.process.wait(PATIENCE) == 0, self.log
        finally:
            self.process.kill()
        assert "Traceback" not in self.log, self.log

    @property
    def log(self):
        return (self.zino.folder / "bridge-log").read_text()

    def stored(self, name="telegram"):
        return json.loads((self.state / f"{name}.json").read_text())

    def rest(self, name="telegram"):
        """Wait until it has nothing left to do or to send."""

        def is_busy(person):
            turns = any(chat["turns"] for chat in person["chats"].values())
            return person["inbox"] or person["outgoing"] or turns

        eventually(lambda: not any(map(is_busy, self.stored(name)["people"].values())))

    def pair(self, person):
        """One of the Telegram stand-in's."""
        person.say(self.zino.op("bridge.code")["code"])
        person.wait("Paired")
        return person
