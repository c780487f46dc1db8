"""What all stand-ins share: the server, the script, and the steps of one request."""

import functools
import hashlib
import json
import random
import re
import string
import traceback
from dataclasses import dataclass
from urllib.parse import parse_qs, unquote, urlsplit

import jsonschema

from support.model import Model, Native, Refuse, Say, Think, _Handler

_IMAGE = re.compile(r'((?:;base64,|"data":")[\w+/=-]{6400})[\w+/=-]+')


def dump(value):
    """Compact JSON, in which an image is cut to 1,600 tokens: it is billed by area, not bytes."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return _IMAGE.sub(r"\1", text).encode(errors="replace")


def digest(*values):
    return hashlib.sha1(json.dumps(values, sort_keys=True).encode()).hexdigest()


def new_id(prefix="", length=24, alphabet=string.ascii_letters + string.digits):
    return prefix + "".join(random.choices(alphabet, k=length))


def fragments(text):
    """At least two, and at most about forty."""
    size = max(min(16, (len(text) + 1) // 2), len(text) // 40, 1)
    return [text[start : start + size] for start in range(0, len(text), size)]


def parts(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def subschemas(schema, path=()):
    if isinstance(schema, dict):
        yield path, schema
        for key in ("items", "additionalProperties"):
            yield from subschemas(schema.get(key), (*path, key))
        for key in ("properties", "$defs", "anyOf", "oneOf", "allOf"):
            inner = schema.get(key)
            if isinstance(inner, dict | list):
                for name, each in inner.items() if isinstance(inner, dict) else enumerate(inner):
                    yield from subschemas(each, (*path, key, str(name)))


def schema_error(schema):
    return _schema_error(json.dumps(schema))


@functools.cache
def _schema_error(text):
    validator = jsonschema.Draft202012Validator
    error = next(validator(validator.META_SCHEMA).iter_errors(json.loads(text)), None)
    return error and error.message


class Invalid(Exception):
    """A request that the provider refuses. `fields` go into the error's body."""

    def __init__(self, message, status=400, **fields):
        self.message, self.status, self.fields = message, status, fields


@dataclass
class Call:
    """A Native as it is sent: its arguments are JSON text, which the output limit may cut."""

    name: str
    arguments: str


class Exchange:
    """One request and its reply. A format adds:

    - `shape()`, the request's type, and `misshapen(mismatch)`, the words for a breach of it;
    - `check()`, which raises Invalid, and sets `declared` and `limit`;
    - `prompt()`, the request's parts in the order in which they are cached;
    - `error(invalid)`, the body of a refusal; and `begin`, `piece` and `end`, as in model.py.
    """

    declared, limit = (), None
    thinks = True
    undeclared_finish = "stop"
    least_cached = 1024

    def __init__(self, provider, target, body, headers):
        self.p, self.target, self.body, self.headers = provider, target, body, headers

    def validate(self):
        if mismatch := self.shape().mismatch(self.body):
            raise self.misshapen(mismatch)
        self.check()

    @property
    def streamed(self):
        return self.body.get("stream")

    @functools.cached_property
    def tokens(self):
        return len(b"".join(map(dump, self.prompt()))) // 4

    def cache(self):
        """Tokens read and written, by an automatic cache of prefixes in steps of 128 tokens."""
        data, running, read = b"".join(map(dump, self.prompt())), hashlib.sha1(), 0
        for end in range(512, len(data) + 1, 512):
            running.update(data[end - 512 : end])
            if self.least_cached and end // 4 >= self.least_cached:
                read = end // 4 if running.digest() in self.p.cached else read
                self.p.cached.add(running.digest())
        writes = self.p.cache_writes and self.tokens >= 1024
        return read, self.tokens - read if writes else 0

    def cost(self):
        counts = self.tokens - self.cached - self.written, self.output, self.cached, self.written
        return sum(count * price for count, price in zip(counts, self.p.price, strict=True)) / 1e6

    def prepare(self, say):
        """What the model can say of the script, given the request's tools and limit."""
        pieces, finish, spent, thought = [], say.finish, 0, 0
        room = 4 * (self.limit or self.p.max_output)
        for piece in say.pieces:
            match piece:
                case Native(name) if name not in self.declared:
                    self.p.faults.append(
                        f"the script calls {name}, which the request doesn't offer"
                    )
                    finish = self.undeclared_finish
                    break
                case Native(name, arguments):
                    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
                    make = functools.partial(Call, name)
                case Think() if not self.thinks:
                    continue
                case Think(text):
                    make = Think
                case str(text):
                    make = str
                case _:
                    pieces.append(piece)
                    continue
            kept = text.encode()[: room - spent]
            pieces.append(make(kept.decode(errors="ignore")))
            spent, thought = spent + len(kept), thought + len(kept) * (make is Think)
            if len(kept) < len(text.encode()):
                finish = "length"
                break
        self.called = any(isinstance(piece, Call) for piece in pieces)
        self.output, self.thought = -(-spent // 4), thought // 4
        self.cached, self.written = self.cache()
        usage = {"input": self.tokens, "cached": self.cached, "written": self.written}
        self.p.usages.append(usage | {"output": self.output})
        return Say([piece for piece in pieces if piece != ""], finish)


class Provider(Model):
    """A service adds `formats` (by path), `listing()` (pages by path), and its four refusals:
    `bad_key()`, `no_model(name)`, `no_path(path)` and `no_credit()`.

    The attributes below are options, and may be changed while it runs.
    """

    model = None
    window, max_output = 200_000, 64_000
    vision = True
    credit = True
    key = "sk-stand-in-0123456789abcdef"
    efforts = None  # The reasoning efforts that the model takes, if not the format's usual ones.
    thinking = "adaptive"  # Or "budget", which only Claude tells from it, or None.
    refuses_schema = None  # A predicate on a tool's schema.
    pace = 0  # Seconds for each fragment of a call's arguments.
    binds = True  # Claude: a signature is bound to what precedes it.
    whole_chain = True  # Claude, stricter than the real one: the oldest thinking can't be dropped.
    least_cached = 1024  # Claude: the shortest prefix that is cached, in tokens.
    responses_only = responses_only_tools = False
    wants_reasoning = True  # Responses, stricter than the real one: a turn keeps its reasoning.
    cache_writes = False  # OpenAI: reports tokens written to the cache, as GPT-5.6 and later do.
    price = (2.0, 10.0, 0.2, 2.5)  # Dollars a million tokens: input, output, cached, written.

    prefix = "/v1"
    key_headers = ("authorization",)
    open_listing = False

    def __init__(self, **options):
        for name, value in options.items():
            if not hasattr(self, name):
                raise TypeError(f"no option {name!r}: see the attributes of Provider")
            setattr(self, name, value)
        for exchange in self.formats.values():
            exchange.shape()  # Importing an SDK takes seconds, which a request shouldn't wait for.
        super().__init__()
        self._server.RequestHandlerClass = _StrictHandler
        self.url = f"http://127.0.0.1:{self.port}{self.prefix}"

    def reset(self):
        super().reset()
        self.usages, self.cached, self.issued = [], set(), {}

    def admits(self, target, headers):
        if "x-goog-api-key" in self.key_headers and parse_qs(urlsplit(target).query).get("key") == [
            self.key
        ]:
            return True
        wanted = {"authorization": f"Bearer {self.key}"}
        return any(headers[name] == wanted.get(name, self.key) for name in self.key_headers)

    def get(self, target, headers):
        self.visits.append((target, None))
        path = unquote(urlsplit(target).path)
        if path in self.pages:
            return self.pages[path]
        if not (self.open_listing or self.admits(target, headers)):
            return self.bad_key()
        pages = self.listing()
        folder, _, name = path.partition("/models/")
        if path not in pages and f"{folder}/models/{self.model}" in pages:
            return self.no_model(name)
        return pages.get(path) or self.no_path(path)

    def post(self, target, headers, body):
        path = unquote(urlsplit(target).path)
        if path not in self.formats:
            self.visits.append((target, body))
            return self.no_path(path), None
        self.paths.append(target)
        self.headers.append(dict(headers))
        self.requests.append(body)
        if not self.admits(target, headers):
            return self.bad_key(), None
        if body.get("model", self.model) != self.model:
            return self.no_model(body["model"]), None
        if not self.credit:
            return self.no_credit(), None
        exchange = self.formats[path](self, target, body, headers)
        try:
            exchange.validate()
            if not exchange.streamed:
                raise Invalid("This stand-in serves only streamed replies.")
        except Invalid as invalid:
            self.faults.append(invalid.message)
            return Refuse(invalid.status, exchange.error(invalid)), None
        reply = self._replies.popleft() if self._replies else self.default
        reply = reply(body) if callable(reply) else reply
        reply = Say(fragments(reply)) if isinstance(reply, str) else reply
        return exchange.prepare(reply) if isinstance(reply, Say) else reply, exchange


class _StrictHandler(_Handler):
    def do_GET(self):
        self._answer(self.server.model.get(self.path, self.headers))

    def do_POST(self):
        provider = self.server.model
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        try:
            answer = provider.post(self.path, self.headers, body)
        except Exception:  # Else the client would retry, and the test might pass.
            provider.faults.append(traceback.format_exc())
            raise
        self._answer(*answer)

    def _whole(self, status, body, headers):
        kind = "text/plain" if isinstance(body, str) else "application/json"
        super()._whole(status, body, {"Content-Type": kind} | headers)
