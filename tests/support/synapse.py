"""A real Matrix homeserver.

with Synapse() as synapse:  # The bridge gets `synapse.url` and `bot.token`.
    bot, ann = synapse.account("zino"), synapse.account("ann")
    room = ann.invite(bot)
    room.say(code)
    room.press(room.wait("Apply?"), "Yes")
"""

import hmac
import json
import os
import re
import sys
import uuid
from dataclasses import dataclass
from urllib.parse import quote

from .servers import Server, installed, until

PASSWORD = "correct horse"
_SECRET = "for tests"
_UNLIMITED = {"per_second": 1000, "burst_count": 1000}
ENCRYPTION = {"type": "m.room.encryption", "content": {"algorithm": "m.megolm.v1.aes-sha2"}}


@dataclass
class Sent:
    """A message as people see it now, after its edits."""

    id: str
    content: dict
    edits: int = 0

    @property
    def text(self):
        return self.content["body"]

    @property
    def buttons(self):
        """The symbols, by label, as a reader finds them."""
        legend = self.text.rpartition("React with:\n")[2] if "React with:\n" in self.text else ""
        return {label: symbol for symbol, label in re.findall(r"(\S+) (.+)", legend)}


class Account:
    def __init__(self, synapse, registered):
        self.synapse, self.id = synapse, registered["user_id"]
        self.token = registered["access_token"]

    def call(self, method, path, body=None):
        path = path if path.startswith("/") else f"/_matrix/client/v3/{path}"
        status, answer = self.synapse.request(method, path, body, self.token)
        assert status == 200, answer
        return json.loads(answer)

    def invite(self, *others, encrypted=False):
        """To a new room."""
        request = {"preset": "private_chat", "invite": [other.id for other in others]}
        request["initial_state"] = [ENCRYPTION] if encrypted else []
        return Room(self, self.call("POST", "createRoom", request)["room_id"])

    def join(self, room_id):
        self.call("POST", f"rooms/{quote(room_id)}/join", {})
        return Room(self, room_id)

    @property
    def invitations(self):
        # A filter of its own, or Synapse answers from its cache.
        unique = quote(json.dumps({"presence": {"types": [uuid.uuid4().hex]}}))
        return list(self.call("GET", f"sync?filter={unique}").get("rooms", {}).get("invite", {}))

    @property
    def rooms(self):
        return self.call("GET", "joined_rooms")["joined_rooms"]


class Room:
    """As one person is in it."""

    def __init__(self, account, room_id):
        self.account, self.id = account, room_id

    def call(self, method, path, body=None):
        return self.account.call(method, f"rooms/{quote(self.id)}/{path}", body)

    def put(self, kind, content):
        return self.call("PUT", f"send/{kind}/{uuid.uuid4().hex}", content)["event_id"]

    def say(self, text, more=None):
        return self.put("m.room.message", {"msgtype": "m.text", "body": text} | (more or {}))

    def send_file(self, name, content, media_type="application/octet-stream", caption=None):
        url = self.account.call("POST", "/_matrix/media/v3/upload", content)["content_uri"]
        file = {"msgtype": "m.file", "filename": name, "url": url}
        return self.say(
            caption or name, file | {"info": {"mimetype": media_type, "size": len(content)}}
        )

    def download(self, sent):
        path = f"/_matrix/client/v1/media/download/{sent.content['url'].removeprefix('mxc://')}"
        return self.account.synapse.request("GET", path, None, self.account.token)[1]

    def react(self, event_id, symbol):
        relation = {"rel_type": "m.annotation", "event_id": event_id, "key": symbol}
        return self.put("m.reaction", {"m.relates_to": relation})

    def press(self, sent, label):
        return self.react(sent.id, sent.buttons[label])

    def events(self, kind):
        """Those of others."""
        events = self.call("GET", "messages?dir=f&limit=1000")["chunk"]
        return [e for e in events if e["type"] == kind and e["sender"] != self.account.id]

    @property
    def seen(self):
        seen = {}
        for event in self.events("m.room.message"):
            if new := event["content"].get("m.new_content"):
                edited = seen[event["content"]["m.relates_to"]["event_id"]]
                edited.content, edited.edits = new, edited.edits + 1
            else:
                seen[event["event_id"]] = Sent(event["event_id"], event["content"])
        return list(seen.values())

    def wait(self, text="", *, after=None, seconds=30):
        def found():
            seen = self.seen
            later = seen[[sent.id for sent in seen].index(after.id) + 1 :] if after else seen
            return next((sent for sent in later if text in sent.text), None)

        return until(found, lambda: [sent.text for sent in self.seen], seconds)


class Synapse(Server):
    def __init__(self, prefix=()):
        super().__init__(prefix)
        listener = {"port": self.port, "bind_addresses": ["127.0.0.1"], "type": "http"}
        settings = {
            "server_name": "zino.test",
            "report_stats": False,
            "pid_file": "pid",
            "signing_key_path": "signing.key",
            "media_store_path": "media",
            "max_upload_size": "1M",
            "macaroon_secret_key": "for tests",
            "database": {"name": "sqlite3", "args": {"database": ":memory:"}},
            "listeners": [listener | {"resources": [{"names": ["client"]}]}],
            "trusted_key_servers": [],
            "federation_domain_whitelist": [],
            "enable_registration": True,
            "enable_registration_without_verification": True,
            "registration_shared_secret": _SECRET,
            "bcrypt_rounds": 4,
            "presence": {"enabled": False},
            "rc_joins": {"local": _UNLIMITED},
            "rc_invites": dict.fromkeys(["per_room", "per_user", "per_issuer"], _UNLIMITED),
            "rc_login": dict.fromkeys(["address", "account"], _UNLIMITED),
        }
        settings |= dict.fromkeys(["rc_message", "rc_registration", "rc_room_creation"], _UNLIMITED)
        (self.folder / "settings.yaml").write_text(json.dumps(settings))
        env = os.environ | {"PYTHONPATH": str(installed("matrix-synapse==1.163.2"))}
        env.pop("PYTHONDONTWRITEBYTECODE", None)
        command = [sys.executable, "-S", "-m", "synapse.app.homeserver", "-c", "settings.yaml"]
        self.launch(command, "/health", env)

    def account(self, name=None):
        request = {"username": name or f"u{uuid.uuid4().hex[:12]}", "password": PASSWORD}
        request["auth"] = {"type": "m.login.dummy"}
        status, answer = self.request("POST", "/_matrix/client/v3/register", request)
        assert status == 200, answer
        return Account(self, json.loads(answer))

    def limit(self, account, per_second, burst):
        """Its rate of events, which is otherwise unlimited here."""
        path, name = "/_synapse/admin/v1/register", uuid.uuid4().hex
        nonce = json.loads(self.request("GET", path)[1])["nonce"]
        mac = hmac.digest(_SECRET.encode(), f"{nonce}\0a{name}\0{name}\0admin".encode(), "sha1")
        request = {"username": f"a{name}", "password": name, "admin": True}
        answer = self.request("POST", path, request | {"nonce": nonce, "mac": mac.hex()})[1]
        Account(self, json.loads(answer)).call(
            "POST",
            f"/_synapse/admin/v1/users/{account.id}/override_ratelimit",
            {"messages_per_second": per_second, "burst_count": burst},
        )
