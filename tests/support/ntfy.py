"""A real ntfy: Debian 13's, which also runs on Debian 12.

with Ntfy() as ntfy:  # The bridge gets `ntfy.url`, `ntfy.token` and the person's topic.
    ann = ntfy.person("zino")
    ann.say(code)
    ann.press(ann.wait("Apply?"), "Yes")
"""

import base64
import json
import os
import subprocess
import uuid
from dataclasses import dataclass

from guests.roots import unpacked

from .servers import Server, until


@dataclass
class Sent:
    raw: dict

    def __post_init__(self):
        self.id, self.text = self.raw["id"], self.raw["message"]
        self.buttons = {action["label"]: action for action in self.raw.get("actions", [])}


class Person:
    def __init__(self, ntfy, topic, token):
        self.ntfy, self.topic, self.token = ntfy, topic, token

    def say(self, text):
        status, body = self.ntfy.request("POST", f"/{self.topic}", text.encode(), self.token)
        assert status == 200, body

    def press(self, sent, label):
        """As the app does it: with nothing but what the action holds."""
        action = sent.buttons[label]
        status, body = self.ntfy.request(
            action.get("method", "POST"),
            action["url"].removeprefix(self.ntfy.url),
            action["body"].encode(),
            headers=action.get("headers"),
        )
        assert status == 200, body

    @property
    def seen(self):
        """What others than this person have published."""
        status, body = self.ntfy.request("GET", f"/{self.topic}/json?poll=1", None, self.token)
        assert status == 200, body
        return [Sent(raw) for raw in map(json.loads, body.splitlines()) if "title" in raw]

    def wait(self, text="", *, after=None, seconds=30):
        def found():
            seen = self.seen
            later = seen[seen.index(after) + 1 :] if after else seen
            return next((sent for sent in later if text in sent.text), None)

        return until(found, lambda: [sent.text for sent in self.seen], seconds)


class Ntfy(Server):
    """Topics that begin with `zino` are protected as the manual says, and `open` ones are not."""

    def __init__(self, prefix=(), *, burst=100_000):
        super().__init__(prefix)
        self._program = unpacked("trixie", "ntfy") / "usr/bin/ntfy"
        self._config = self.folder / "server.yml"
        settings = {
            "listen-http": f"127.0.0.1:{self.port}",
            "base-url": self.url,
            "cache-file": str(self.folder / "cache.db"),
            "auth-file": str(self.folder / "auth.db"),
            "auth-default-access": "deny-all",
            "visitor-request-limit-burst": burst,
        }
        self._config.write_text(json.dumps(settings))
        self.start()
        self.token, self._persons_token = self._user("bridge"), self._user("person")
        self.access("everyone", "zino*-replies", "write-only")
        self.access("everyone", "open*", "read-write")

    def start(self):
        self.launch([self._program, "serve", "--config", self._config], "/v1/health")

    def person(self, topic=None):
        return Person(self, topic or f"zino-{uuid.uuid4().hex}", self._persons_token)

    def access(self, user, topic, permission):
        self._administer("access", user, topic, permission)

    def _user(self, name):
        self._administer("user", "add", name)
        self.access(name, "zino*", "read-write")
        login = {"Authorization": f"Basic {base64.b64encode(f'{name}:secret'.encode()).decode()}"}
        return json.loads(self.request("POST", "/v1/account/token", {}, headers=login)[1])["token"]

    def _administer(self, command, *arguments):
        subprocess.run(
            [self._program, command, "--config", self._config, *arguments],
            env=os.environ | {"NTFY_PASSWORD": "secret"},
            check=True,
            capture_output=True,
        )
