import asyncio
import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from zino_common import api
from zino_common.errors import ZinoError
from zino_common.schemas import arguments, plain_schema
from zino_daemon.front.administration import Administration
from zino_daemon.front.operation import Client
from zino_exc.mcp import definitions, listing, pins, pool


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("mounts: [/opt]", "exactly one"),
        ("{command: [x], headers: {a: b}}", "only with `url`"),
        ("{command: [x], workspace: true, secrets: {A: B}}", "what the model wrote"),
        ("url: ftp://example.org", "no http"),
        ("url: https://a:b@example.org", "use `headers`"),
        ("{url: 'https://example.org', private: [lan]}", "10.0.0.0/8"),
    ],
)
def test_a_mistake_in_a_definition_is_named(tmp_path, text, complaint):
    (path := tmp_path / "x.yaml").write_text(text)
    with pytest.raises(ZinoError, match=complaint):
        definitions.load([path])


def test_a_schema_loses_its_patterns_and_its_endless_references():
    node = {"properties": {key: {"$ref": "#/$defs/node"} for key in "abcdef"}}
    word = {"type": "string", "pattern": "(a+)+$", "maximum": 10**30}
    schema = {"$defs": {"node": node, "word": word}, "required": ["w", 1]}
    schema["properties"] = {"w": {"$ref": "#/$defs/word"}, "n": node, 'a"b': {}}
    plain = plain_schema.plain(schema)
    assert plain["properties"]["w"] == {"type": "string", "description": "(pattern: (a+)+$)"}
    assert list(plain["properties"]) == ["w", "n"] and len(json.dumps(plain)) < 20_000
    assert arguments.problem(plain, {"w": 1}) == "arguments.w must be string"


def test_an_unusable_tool_is_left_out_and_the_others_stay():
    bad = [7, {"name": "a_b"}, {"name": "x" * 70}, {"name": "c", "description": "x" * 70_000}]
    listed, skipped = listing.read("s", [{"name": "a.b"}, *bad], str)
    assert (list(listed), len(skipped)) == (["s__a_b"], 4)
    assert listing.own_name(listed["s__a_b"]) == "a.b"


def test_pins_of_another_format_are_not_taken_for_none(tmp_path):
    pins.write(path := tmp_path / "x.json", pins.Pins(pins.FORMAT + 1, "", {}, {}))
    with pytest.raises(ZinoError, match="format 2"):
        pins.read(path)


def test_the_longest_unused_session_makes_room():
    closed = []

    async def scenario():
        slots = pool.Pool()
        for number in range(pool.MAX_FOR_USER + 1):

            async def close(number=number):
                closed.append(number)

            async with slots.slot(pool.Key(Path(str(number)), "ann", "s"), 60) as slot:
                slot.session = SimpleNamespace(aclose=close)
        await asyncio.sleep(0)

    asyncio.run(scenario())
    assert closed == [0]


def test_only_an_administrator_approves():
    client = Client(None, None, SimpleNamespace(administers=False), None, None, None, None)
    with pytest.raises(ZinoError, match="only root"):
        asyncio.run(Administration.approve_mcp(None, client, api.ApproveMcp("s", "0" * 32)))
