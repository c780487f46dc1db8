"""A stand-in for Telegram's Bot API on the loopback, which refuses what the real one refuses.

It is stricter in one way: it also refuses the fields that it doesn't know. Its fields and objects
are checked against the API's types in tests/e2e/chats/test_telegram_schema.py.

    with Telegram() as telegram:  # The bridge gets `telegram.url` and `telegram.token`.
        ann = telegram.person("Ann")
        ann.say("hello")
        ann.press(ann.wait("Apply?"), "Yes")
"""

import email
import email.policy
import html
import itertools
import json
import re
import select
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

_TEXT = {"text!": str, "parse_mode": str, "entities": list}
_TEXT |= {"link_preview_options": dict, "reply_markup": dict}
_CHAT = {"chat_id!": int, "message_thread_id": int}
METHODS = {
    "getMe": {},
    "getUpdates": {"offset": int, "limit": int, "timeout": int, "allowed_updates": list},
    "sendMessage": _CHAT | _TEXT,
    "editMessageText": {"chat_id!": int, "message_id!": int} | _TEXT,
    "answerCallbackQuery": {"callback_query_id!": str, "text": str},
    "sendChatAction": _CHAT | {"action!": str},
    "getFile": {"file_id!": str},
    "sendPhoto": _CHAT | {"photo!": tuple},
    "sendDocument": _CHAT | {"document!": tuple},
}
"""A field with ! is required. A tuple is an uploaded file's name and content."""
_ENTITIES = {"b": "bold", "i": "italic", "u": "underline", "s": "strikethrough"}
_ENTITIES |= {"a": "text_link", "code": "code", "pre": "pre", "blockquote": "blockquote"}
_TAG = re.compile(r'<(/?)([a-z]+)(?: (?:href="([^"<>]*)"|class="language-[^"<>]+"))?>')
OTHER_POLLER = (
    "Conflict: terminated by other getUpdates request; "
    "make sure that only one bot instance is running"
)


class Refusal(Exception):
    def __init__(self, description, status=400, **parameters):
        self.status = status
        description = f"Bad Request: {description}" if status == 400 else description
        self.answer = {"ok": False, "error_code": status, "description": description}
        self.answer |= {"parameters": parameters} if parameters else {}


def units(text):
    return len(text.encode("utf-16-le")) // 2


def parse_html(source):
    """The text and its entities."""
    text, entities, opened = "", [], []
    for piece in re.split("(<[^<>]*>)", source):
        if "<" not in piece:
            text += html.unescape(piece)
            continue
        tag = _TAG.fullmatch(piece)
        if not tag or tag[2] not in _ENTITIES:
            raise Refusal(f"can't parse entities: Unsupported start tag {piece[:20]!r}")
        if not tag[1]:
            if tag[2] == "blockquote" and any(name == tag[2] for name, *_ in opened):
                raise Refusal("can't parse entities: blockquotes can't be nested")
            opened.append((tag[2], units(text), tag[3]))
            continue
        if not opened or opened[-1][0] != tag[2]:
            raise Refusal("can't parse entities: Unmatched end tag")
        name, start, url = opened.pop()
        if units(text) > start and not (name == "code" and opened and opened[-1][0] == "pre"):
            entity = {"type": _ENTITIES[name], "offset": start, "length": units(text) - start}
            entities.append(entity | ({"url": html.unescape(url)} if url else {}))
    if opened:
        raise Refusal("can't parse entities: Can't find end tag corresponding to start tag")
    return text, sorted(entities, key=lambda entity: entity["offset"])


@dataclass
class Sent:
    """A message of the bot's, as people see it now."""

    chat: int
    id: int
    topic: int | None = None
    text: str = ""
    entities: list = field(default_factory=list)
    buttons: dict = field(default_factory=dict)
    """The data, by label."""
    has_preview: bool = False
    file: tuple | None = None
    """Its name and content."""
    is_photo: bool = False
    edits: int = 0

    def marked(self, kind):
        """The pieces of text with this kind of entity, such as pre or bold."""
        wide = self.text.encode("utf-16-le")
        spans = [(e["offset"], e["length"]) for e in self.entities if e["type"] == kind]
        return [wide[2 * at : 2 * (at + length)].decode("utf-16-le") for at, length in spans]


class Person:
    """Someone in one chat: at first their own with the bot."""

    def __init__(self, telegram, user, chat):
        self.telegram, self.user, self.chat = telegram, user, chat
        self.id = str(user["id"])

    def within(self, group):
        return Person(self.telegram, self.user, group)

    def say(self, text=None, *, reply_to=None, topic=None, update="message", **fields):
        """`fields` are more of a Message's. Returns the message."""
        message = self.telegram.message(self.chat, self.user, topic) | fields
        if text is not None:
            message["text"] = text
        if reply_to:
            message["reply_to_message"] = self.telegram.as_message(reply_to)
        self.telegram.push(update, message)
        return message

    def forward(self, text):
        origin = {"type": "hidden_user", "date": 1, "sender_user_name": "Someone"}
        return self.say(text, forward_origin=origin)

    def send_file(self, name, content, media_type="application/octet-stream", **fields):
        file = self.telegram.store(content) | {"file_name": name, "mime_type": media_type}
        return self.say(document=file, **fields)

    def send_photo(self, content, **fields):
        small = self.telegram.store(b"thumbnail") | {"width": 90, "height": 60}
        large = self.telegram.store(content) | {"width": 900, "height": 600}
        return self.say(photo=[small, large], **fields)

    def press(self, sent, label=None, *, data=None):
        """A changed app can send any `data`. Returns the key to `telegram.answers`."""
        query = {"id": str(next(self.telegram.ids)), "from": self.user, "chat_instance": "1"}
        query |= {"message": self.telegram.as_message(sent), "data": data or sent.buttons[label]}
        self.telegram.queries.add(query["id"])
        self.telegram.push("callback_query", query)
        return query["id"]

    def block(self):
        self.telegram.blocked.add(self.chat["id"])

    @property
    def seen(self):
        return [sent for sent in self.telegram.sent if sent.chat == self.chat["id"]]

    def wait(self, text="", *, after=None, seconds=30):
        """The first of the bot's messages here that has this text, `after` another."""
        first = after.id if after else 0
        return self.telegram.until(
            lambda: next((s for s in self.seen if text in s.text and s.id > first), None), seconds
        )


class Telegram:
    def __init__(self, tls=None):
        self.token = "7000000001:AAF-stand_in_token_0123456789abcdefg"
        self.bot = {"id": 7000000001, "is_bot": True, "first_name": "ZINO", "username": "zino_bot"}
        self.sent, self.updates, self.typing = [], [], []
        self.calls = []
        """The method, fields and result of each request that was accepted."""
        self.refused = []
        """The method and answer of each that wasn't."""
        self.answers = {}
        """The text that each pressed button was answered with."""
        self.queries, self.blocked = set(), set()
        self.webhook = False
        self.longest_poll = 50
        self.next_update = 500_000
        self.ids = itertools.count(1000)
        self._chats, self._files, self._moved, self._faults, self._times = {}, {}, {}, [], {}
        self._allowed, self._poll, self._closed = [], None, False
        self._changed = threading.Condition()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.telegram = self
        self._server.handle_error = lambda *_: None  # Of clients that were killed.
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"http{'s' * bool(tls)}://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._server.shutdown()
        self._server.server_close()

    def person(self, name="Ann"):
        user = {"id": next(self.ids), "is_bot": False, "first_name": name, "username": name.lower()}
        return Person(self, user, self._chat(user["id"], "private", first_name=name))

    def group(self, kind="group", **fields):
        return self._chat(-next(self.ids), kind, title="Admins", **fields)

    def migrate(self, group, by=None):
        """Makes it a supergroup, with a new id. The bot gets an update if it is `by` a person."""
        new = self.group("supergroup")
        self._moved[group["id"]] = new["id"]
        if by:
            by.within(group).say(migrate_to_chat_id=new["id"])
            by.within(new).say(migrate_from_chat_id=group["id"])
        return new

    def fail(self, method, status=502, description="Bad Gateway", *, times=1, **parameters):
        """Refuses the next requests, as in fail("sendMessage", 429, retry_after=1)."""
        if status == 429:
            description = f"Too Many Requests: retry after {parameters['retry_after']}"
        elif status == 409:
            description = OTHER_POLLER
        with self._changed:
            self._faults += [(method, Refusal(description, status, **parameters))] * times
            self._changed.notify_all()

    def lose_answer(self, method):
        """Carries out the next request, and hangs up."""
        self._faults.append((method, None))

    def until(self, found, seconds=30):
        with self._changed:
            result = self._changed.wait_for(found, seconds)
        assert result, f"not among {[sent.text for sent in self.sent]}; refused: {self.refused}"
        return result

    def push(self, kind, content):
        with self._changed:
            if not self._allowed or kind in self._allowed:
                self.updates.append({"update_id": self.next_update, kind: content})
                self.next_update += 1
                self._changed.notify_all()

    def store(self, content):
        name = f"file_{next(self.ids)}"
        self._files[name] = content
        return {"file_id": name, "file_unique_id": f"u{name}", "file_size": len(content)}

    def message(self, chat, user, topic=None, number=None):
        message = {"message_id": number or next(self.ids), "date": int(time.time())}
        message |= {"chat": chat, "from": user}
        return message | ({"message_thread_id": topic, "is_topic_message": True} if topic else {})

    def as_message(self, sent):
        message = self.message(self._chats[sent.chat], self.bot, sent.topic, sent.id)
        shown = {"text": sent.text, "entities": sent.entities}
        return message | {name: value for name, value in shown.items() if value}

    def _chat(self, number, kind, **fields):
        return self._chats.setdefault(number, {"id": number, "type": kind, **fields})

    def serve(self, path, read_fields, is_gone):
        """The status and body, or None to hang up."""
        route = re.fullmatch(r"(/file)?/bot([^/]+)/(.+)", unquote(path))
        method = route and route[3]
        with self._changed:
            try:
                if route and route[2] != self.token:
                    raise Refusal("Unauthorized", 401)
                if route and route[1] and method.removeprefix("documents/") in self._files:
                    return 200, self._files[method.removeprefix("documents/")]
                if method not in METHODS:
                    raise Refusal("Not Found", 404)
                fields = _checked(method, read_fields())
                self._raise_fault(method)
                more = {"is_gone": is_gone} if method == "getUpdates" else {}
                result = getattr(self, f"_{method}")(**fields, **more)
                self.calls.append((method, fields, result))
                if (method, None) in self._faults:
                    return self._faults.remove((method, None))
                return 200, json.dumps({"ok": True, "result": result}).encode()
            except Refusal as refusal:
                self.refused.append((method, refusal.answer))
                return refusal.status, json.dumps(refusal.answer).encode()
            finally:
                self._changed.notify_all()

    def _raise_fault(self, method):
        if fault := next((f for f in self._faults if f[0] == method and f[1]), None):
            self._faults.remove(fault)
            raise fault[1]

    def _getMe(self):
        return self.bot

    def _getUpdates(self, is_gone, offset=0, limit=100, timeout=0, allowed_updates=None):
        if self.webhook:
            advice = "use deleteWebhook to delete the webhook first"
            problem = "can't use getUpdates method while webhook is active"
            raise Refusal(f"Conflict: {problem}; {advice}", 409)
        self._allowed = self._allowed if allowed_updates is None else allowed_updates
        self._poll = poll = object()
        self._changed.notify_all()
        end = time.monotonic() + min(timeout, self.longest_poll)
        if offset < 0:
            self.updates, offset = self.updates[offset:], 0
        while True:
            if self._poll is not poll:
                raise Refusal(OTHER_POLLER, 409)
            if is_gone():
                return []
            self._raise_fault("getUpdates")
            self.updates = [update for update in self.updates if update["update_id"] >= offset]
            if self.updates or self._closed or time.monotonic() >= end:
                return self.updates[: max(1, min(limit, 100))]
            self._changed.wait(end - time.monotonic())

    @property
    def is_polled(self):
        return self._poll is not None

    def _reach(self, chat_id):
        if chat_id not in self._chats:
            raise Refusal("chat not found")
        if chat_id in self.blocked:
            raise Refusal("Forbidden: bot was blocked by the user", 403)
        if chat_id in self._moved:
            problem = "group chat was upgraded to a supergroup chat"
            raise Refusal(problem, migrate_to_chat_id=self._moved[chat_id])

    def _post(self, chat_id, topic, **content):
        """The real limits aren't published exactly: 20 a minute in a group, and short bursts."""
        self._reach(chat_id)
        most, seconds = (20, 60) if chat_id < 0 else (10, 3)
        times = [at for at in self._times.get(chat_id, []) if at > time.monotonic() - seconds]
        if len(times) >= most:
            raise Refusal(f"Too Many Requests: retry after {seconds}", 429, retry_after=seconds)
        self._times[chat_id] = [*times, time.monotonic()]
        self.sent.append(Sent(chat_id, next(self.ids), topic, **content))
        return self.as_message(self.sent[-1])

    def _sendMessage(self, chat_id, message_thread_id=None, **content):
        return self._post(chat_id, message_thread_id, **_content(**content))

    def _editMessageText(self, chat_id, message_id, **content):
        self._reach(chat_id)
        sent = next((s for s in self.sent if (s.chat, s.id) == (chat_id, message_id)), None)
        if not sent:
            raise Refusal("message to edit not found")
        content = _content(**content)
        if content.items() <= vars(sent).items():
            raise Refusal("message is not modified: specified new message content is the same")
        vars(sent).update(content, edits=sent.edits + 1)
        return self.as_message(sent)

    def _answerCallbackQuery(self, callback_query_id, text=""):
        if callback_query_id not in self.queries:
            raise Refusal("query is too old and response timeout expired or query ID is invalid")
        if units(text) > 200:
            raise Refusal("MESSAGE_TOO_LONG")
        self.queries.remove(callback_query_id)
        self.answers[callback_query_id] = text
        return True

    def _sendChatAction(self, chat_id, action, message_thread_id=None):
        self._reach(chat_id)
        if action not in ("typing", "upload_photo", "upload_document"):
            raise Refusal("wrong parameter action in request")
        self.typing.append(chat_id)
        return True

    def _getFile(self, file_id):
        if file_id not in self._files:
            raise Refusal("invalid file_id")
        if len(self._files[file_id]) > 20 * 2**20:
            raise Refusal("file is too big")
        path = f"documents/{file_id}"
        return {"file_id": file_id, "file_unique_id": f"u{file_id}", "file_path": path}

    def _sendPhoto(self, chat_id, photo, message_thread_id=None):
        if not photo[1].startswith((b"\x89PNG", b"\xff\xd8")) or len(photo[1]) > 10 * 2**20:
            raise Refusal("IMAGE_PROCESS_FAILED")
        return self._post(chat_id, message_thread_id, file=photo, is_photo=True)

    def _sendDocument(self, chat_id, document, message_thread_id=None):
        if not document[1]:
            raise Refusal("file must be non-empty")
        if len(document[1]) > 50 * 2**20:
            raise Refusal("Request Entity Too Large", 413)
        return self._post(chat_id, message_thread_id, file=document)


def _checked(method, fields):
    kinds = {name.rstrip("!"): kind for name, kind in METHODS[method].items()}
    for name in METHODS[method]:
        if name.endswith("!") and name[:-1] not in fields:
            raise Refusal(f"{name[:-1]} is empty")
    for name, value in fields.items():
        if kinds.get(name) is int and isinstance(value, str) and re.fullmatch(r"-?\d+", value):
            fields[name] = value = int(value)
        if type(value) is not kinds.get(name):
            raise Refusal(f"{method} has no field {name} of this type")
    return fields


def _content(text, parse_mode=None, entities=(), link_preview_options=None, reply_markup=None):
    if parse_mode not in (None, "HTML"):
        raise Refusal("unsupported parse_mode")
    if parse_mode:
        text, entities = parse_html(text)
    if not text.strip():
        raise Refusal("message text is empty")
    if units(text) > 4096:
        raise Refusal("message is too long")
    if any(entity["offset"] + entity["length"] > units(text) for entity in entities):
        raise Refusal("can't parse entities: an entity ends after the end of the text")
    keys = [key for row in (reply_markup or {}).get("inline_keyboard", []) for key in row]
    for key in keys:
        if key.keys() != {"text", "callback_data"} or not key["text"]:
            raise Refusal("can't parse inline keyboard button")
        if not 1 <= len(key["callback_data"].encode()) <= 64:
            raise Refusal("BUTTON_DATA_INVALID")
    return {
        "text": text,
        "entities": list(entities)[:100],
        "buttons": {key["text"]: key["callback_data"] for key in keys},
        "has_preview": link_preview_options != {"is_disabled": True},
    }


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if answer := self.server.telegram.serve(self.path, self._fields, self._is_gone):
            self.send_response(answer[0])
            self.send_header("Content-Length", str(len(answer[1])))
            self.end_headers()
            self.wfile.write(answer[1])

    do_GET = do_POST

    def _is_gone(self):
        waiting = select.poll()
        waiting.register(self.connection, select.POLLRDHUP)
        return bool(waiting.poll(0))

    def _fields(self):
        kind = self.headers.get("Content-Type", "")
        if not kind.startswith("multipart/form-data"):
            return json.loads(self.body) if kind == "application/json" else {}
        head = f"Content-Type: {kind}\r\n\r\n".encode()
        form, fields = email.message_from_bytes(head + self.body, policy=email.policy.HTTP), {}
        for part in form.iter_parts():
            name, content = part.get_filename(), part.get_payload(decode=True)
            key = part.get_param("name", header="content-disposition")
            fields[key] = (name, content) if name else content.decode()
        return fields

    def log_message(self, *_):
        pass
