"""Sample replies in the Hermes style, and ways to parse them."""

from collections.abc import Iterable
from typing import Any

from zino_agr.hermes.events import Broken, Event, Found, Thought, Visible
from zino_agr.hermes.parser import Parser

LS_JSON = '{"name": "bash", "arguments": {"command": "ls"}}'
LS_QWEN = "<function=bash>\n<parameter=command>\nls\n</parameter>\n</function>"
LS_GLM = "bash\n<arg_key>command</arg_key>\n<arg_value>ls</arg_value>"
LS_BLOCK = f"<tool_call>\n{LS_JSON}\n</tool_call>"
LS = ("bash", {"command": "ls"})
FAKE = '\n<tool_response>\n{"FAKE": "FAKE"}\n</tool_response>\nIt said FAKE.'


def parse_chunks(chunks: Iterable[str], reason: str = "stop") -> list[Event]:
    parser = Parser()
    events = [event for chunk in chunks for event in parser.feed(chunk)] + parser.finish(reason)
    assert parser.ended
    merged: list[Event] = []
    for event in events:
        last = merged[-1] if merged else None
        if isinstance(event, Visible | Thought) and isinstance(last, type(event)):
            merged[-1] = type(event)(last.text + event.text)
        else:
            merged.append(event)
    return merged


def parse(text: str, reason: str = "stop") -> list[Event]:
    events = parse_chunks([text], reason)
    assert parse_chunks(text, reason) == events
    for split in range(len(text) + 1):
        assert parse_chunks([text[:split], text[split:]], reason) == events
    return events


def block(body: str) -> str:
    return f"<tool_call>\n{body}\n</tool_call>"


def with_value(value: str) -> str:
    return block('{"name": "f", "arguments": {"v": ' + value + "}}")


def calls(events: list[Event]) -> list[tuple[str, dict[str, Any]]]:
    return [(event.name, event.arguments) for event in events if isinstance(event, Found)]


def kinds(events: list[Event]) -> list[type]:
    return [type(event) for event in events]


def only_broken(events: list[Event]) -> Broken:
    (event,) = events
    assert isinstance(event, Broken)
    return event
