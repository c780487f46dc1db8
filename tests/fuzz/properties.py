"""What must hold of each parser for any bytes, and the examples that a search starts from."""

import json
import random
import zlib

from support import CHECKOUT
from zino_agr.hermes.events import Thought, Visible
from zino_agr.hermes.parser import Parser
from zino_common.errors import ZinoError
from zino_common.roles import frontmatter
from zino_common.storage.database import to_json
from zino_common.wire import sse
from zino_common.wire.framing import Decoder, Framing, encode


def _pieces(whole, data):
    """A splitting that the input decides, so that a finding can be repeated."""
    rng, start = random.Random(zlib.crc32(data)), 0
    while start < len(whole):
        end = start + rng.choice([1, 1, 2, 3, 7, 40])
        yield whole[start:end]
        start = end


def frames(data):
    """Messages or ZinoErrors, the same at any chunking, and each can be passed on and stored."""

    def read(chunks):
        decoder, found = Decoder(), []
        try:
            for chunk in chunks:
                for item in decoder.feed(chunk):
                    found.append(item)
            found.extend(decoder.finish())
        except ZinoError as error:
            found.append(error)
        return found

    found = read([data])
    assert repr(found) == repr(read(_pieces(data, data)))
    for item in found:
        message = vars(item) if isinstance(item, ZinoError) else item
        assert isinstance(message, dict)
        for framing in Framing:
            encode(message, framing)


def event_stream(data):
    """The same events at any chunking, and they read back the same once written out again."""

    def read(chunks):
        decoder = sse.EventDecoder(ValueError)
        return [event for chunk in chunks for event in decoder.feed(chunk)] + [*decoder.finish()]

    events = read([data])
    assert events == read(_pieces(data, data))
    written = "".join(
        f"event: {event.name}\ndata: " + event.data.replace("\n", "\ndata: ") + "\n\n"
        for event in events
    )
    assert events == read([written.encode()])


def tool_calls(data):
    """The same events at any chunking, and each can be passed on and stored as strict JSON."""
    text, reason = data.decode(errors="replace"), "stop" if len(data) % 4 else "length"

    def read(chunks):
        parser, merged = Parser(), []
        for event in [each for chunk in chunks for each in parser.feed(chunk)] + parser.finish(
            reason
        ):
            prose = isinstance(event, Visible | Thought)
            if prose and merged and type(merged[-1]) is type(event):
                event = type(event)(merged.pop().text + event.text)
            merged.append(event)
        return merged

    events = read([text])
    assert events == read(_pieces(text, data))
    encode({"events": events}, Framing.MSGPACK)
    json.dumps(events, default=vars, ensure_ascii=False, allow_nan=False).encode()


def front_matter(data):
    """A page or a ZinoError, and the same page with Windows' line ends."""

    def read(data):
        try:
            page = frontmatter.parse(data)
        except ZinoError as error:
            return error.message.encode()
        to_json(page).encode()
        return page.fields, page.body

    page = read(data)
    if data.isascii() and b"\r" not in data and b"\0" not in data:
        assert page == read(b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"))


_MESSAGE = {"id": 1, "op": "ask", "message": 'é"\\', "a": [1.5, None, {"b": [True, 2**63]}]}
_CALLS = (CHECKOUT / "tests/data/hermes.jsonl").read_text().splitlines()
EXAMPLES = {
    frames: [
        *(encode(_MESSAGE, framing) * 2 for framing in Framing),
        b'{"a": "\\ud83d\\ude00", "b": 1e308, "c": -9223372036854775808}\n',
    ],
    event_stream: [
        b'\xef\xbb\xbf: ping\r\nevent: delta\r\ndata: {"a":\r\ndata: "\xc3\xa9"}\r\n\r\n',
        b"id: 1\rdata\r\rdata: [DONE]\n",
    ],
    tool_calls: [
        *(json.loads(line)["output"].encode() for line in _CALLS),
        b'<tool_call>{"name":"f","arguments":{"a":"\\ud83d\\ude00","b":[1e308,92233720368547758]}}',
    ],
    front_matter: [
        b"---\nname: a\ntools: [b, \"c\\u00e9\"]\nd: |\n e\nf:\n  - g: {h: i}\n  - 'j' # k\n---\nl",
        "---\nname: é\n---\n".encode("utf-16"),
        *(path.read_bytes()[:600] for path in sorted(CHECKOUT.glob("etc/agents/**/*.md"))),
    ],
}
