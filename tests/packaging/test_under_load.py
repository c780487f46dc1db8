"""Restarts and an upgrade while clients of every kind keep asking."""

import contextlib
import itertools
import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor

from support.model import Say, bash, text_of
from support.zino import eventually

# As docs/reliability.md advises: send the same request id again until there is an outcome.
PLAIN_CLIENT = """
import json, socket, sys, time
request = {"message": sys.argv[1], "request_id": sys.argv[1], "channel_id": sys.argv[2]}
for _ in range(600):
    last = {"code": "stopping"}
    with socket.socket(socket.AF_UNIX) as daemon:
        if daemon.connect_ex("/run/zino/daemon.sock"):
            print("refused", file=sys.stderr)
        else:
            try:
                daemon.sendall(json.dumps(request).encode() + b"\\n")
                events = map(json.loads, daemon.makefile("rb"))
                last = next((e for e in events if e["type"] in ("done", "error")), last)
            except ConnectionError:
                pass
    if last.get("code") != "stopping":
        break
    time.sleep(0.1)
print(json.dumps(last))
"""
BARE_CLIENT = """
import json, socket, sys
daemon = socket.socket(socket.AF_UNIX)
daemon.connect("/run/zino/daemon.sock")
daemon.sendall(json.dumps({"message": sys.argv[1]}).encode() + b"\\n")
print(daemon.makefile().readlines()[-1])
"""
CLIENTS = {
    "channel": "zino-cli --json ask --channel channel {}",
    "tools": "zino-cli --json ask --channel tools {}",
    "sessionless": "zino-cli --json -n {}",
    "plain": "python3 /plain.py {} plain",
    "other": "python3 /plain.py {} other",
    "bare": "python3 /bare.py {}",
}


class Load:
    def __init__(self, zino):
        self.ended = {name: [] for name in CLIENTS}
        self.refusals, self.failures = 0, []
        self.asking = set(CLIENTS)
        self._zino = zino
        self._flowing = threading.Event()
        self._held = set()
        self._flowing.set()
        zino.write("/plain.py", PLAIN_CLIENT)
        zino.write("/bare.py", BARE_CLIENT)
        zino.model.default = self._reply

    def _reply(self, body):
        said = [text_of(message) for message in body["messages"]]
        token, name = re.findall(r"(ask-(\w+)-\d+)", "".join(said))[-1]
        if name == "tools" and "<tool_response>" not in said[-1]:
            return bash(f"echo {token} >>log")
        if self._flowing.is_set():
            return Say(["Seen ", token])
        self._held.add(name)
        return Say(["Seen ", self._flowing, token])

    @contextlib.contextmanager
    def running(self):
        with ThreadPoolExecutor(len(CLIENTS)) as pool:
            self._clients = {name: pool.submit(self._keep_asking, name) for name in CLIENTS}
            try:
                self.go_on()
                yield
            finally:
                self.asking.clear()
                self._flowing.set()
        self._check()

    @contextlib.contextmanager
    def in_mid_reply(self):
        self._held.clear()
        self._flowing.clear()
        eventually(lambda: self._check() and self._held == self.asking)
        yield
        self._flowing.set()

    def go_on(self):
        """Until each client has had two more answers."""
        goals = {name: len(self.ended[name]) + 2 for name in self.asking}
        eventually(lambda: self._check() and all(len(self.ended[n]) >= goals[n] for n in goals))

    def dismiss(self, name):
        self.asking.remove(name)
        self._clients[name].result()

    def _check(self):
        for client in self._clients.values():
            if client.done():
                client.result()
        return True

    def _keep_asking(self, name):
        for number in itertools.takewhile(lambda _: name in self.asking, itertools.count()):
            token = f"ask-{name}-{number}"
            done = self._zino.run(CLIENTS[name].format(token), "alice", check=False)
            if done.returncode or json.loads(done.stdout).get("full_text") != f"Seen {token}":
                self.failures.append(done)
            self.refusals += done.stderr.count("refused\n")
            self.ended[name].append(token)


def test_restarts_and_an_upgrade_under_load_lose_and_double_nothing(own_zino, newer):
    zino, load, daemons = own_zino, Load(own_zino), set()
    zino.use_repositories("debian", "newer")

    def bear(command, manner=contextlib.nullcontext):
        daemons.add(zino.pid("daemon"))
        with manner():
            zino.run(command)
        load.go_on()
        assert zino.pid("daemon") not in daemons

    with load.running():
        bear("systemctl restart zino-daemon")
        bear("apt-get --yes upgrade")
        load.dismiss("bare")  # It can't come back for a long turn, or to a socket that has closed.
        bear("systemctl restart zino-daemon", load.in_mid_reply)
        refusals = load.refusals
        bear("systemctl restart zino.target")
        bear("systemctl restart zino.target", load.in_mid_reply)

    assert not load.failures, "\n".join(map(str, load.failures))
    assert refusals == 0  # Only the target takes the socket with it.
    assert zino.run("dpkg-query --show zino-daemon").stdout.endswith("+newer")
    assert zino.units("failed") == set()
    for channel in set(CLIENTS) - {"sessionless", "bare"}:
        exported = zino.run(f"zino-cli export {channel} --format jsonl", "alice").stdout
        asked = [json.loads(line)["messages"][0]["content"] for line in exported.splitlines()]
        assert asked == load.ended[channel]
    ran = zino.run("cat /var/lib/zino/exc/workspaces/v1/*/tools.*/log").stdout.split()
    # A call that was cut off is never repeated, so each restart may have cost one.
    assert len(ran) == len(set(ran)) >= len(load.ended["tools"]) - len(daemons)
