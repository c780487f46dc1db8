"""What holds for the parser whatever the text, and however it is cut into chunks."""

import json
import random
from typing import Any

import msgpack
import pytest

from support.hermes import (
    LS_BLOCK,
    LS_GLM,
    LS_JSON,
    LS_QWEN,
    block,
    kinds,
    parse_chunks,
)
from zino_agr.hermes.events import Broken, Found, Visible
from zino_agr.hermes.json_calls import read_arguments

TOKENS = [
    *("<tool_call>", "</tool_call>", "<tool_response>", "</tool_response>", "<think>", "</think>"),
    *("<function=f>", "</function>", "<parameter=a>", "</parameter>", "<function=", "<tool_"),
    *("<arg_key>", "</arg_key>", "<arg_value>", "</arg_value>", "```", "~~~", "\r\n", "\n\n"),
    *(LS_JSON, LS_QWEN, LS_GLM, LS_BLOCK, '{"name": "f", "arguments": ', "\\ud83d", "word " * 45),
    *("True", "the", "Done. ", "😀"),
    *"<>{}[]\"'`\\,:.1é\n\n  ",
]


def soup(rng: random.Random, tokens: list[str] = TOKENS) -> str:
    return "".join(rng.choices(tokens, k=rng.randrange(14)))


def random_chunks(rng: random.Random, text: str) -> list[str]:
    cuts = sorted(rng.choices(range(len(text) + 1), k=rng.randrange(12)))
    return [text[start:end] for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True)]


def random_value(rng: random.Random, depth: int = 0) -> Any:
    size = rng.randrange(4) if depth < 3 else 0
    match rng.randrange(4):
        case 0:
            return [random_value(rng, depth + 1) for _ in range(size)]
        case 1:
            return {soup(rng): random_value(rng, depth + 1) for _ in range(size)}
        case 2:
            return soup(rng)
    return rng.choice([None, True, False, rng.randrange(-(2**63), 2**64), rng.gauss(0, 1e20)])


@pytest.mark.parametrize("seed", range(4))
class TestProperties:
    def test_any_text_gives_the_same_sendable_events_however_it_is_cut(self, seed: int) -> None:
        rng = random.Random(seed)
        for _ in range(500):
            text = rng.choice(["", "<tool_call>\n"]) + soup(rng, [*TOKENS, "\ud83d", "\ude00"])
            reason = rng.choice(["stop", "length"])
            events = parse_chunks([text], reason)
            assert parse_chunks(text, reason) == events, text
            assert parse_chunks(random_chunks(rng, text), reason) == events, text
            msgpack.packb([vars(event) for event in events])

    def test_no_text_is_lost_or_made_up(self, seed: int) -> None:
        rng = random.Random(seed)
        for _ in range(500):
            text = soup(rng, [token for token in TOKENS if "think" not in token])
            events = parse_chunks([text])
            pieces = [e.raw if isinstance(e, Found | Broken) else e.text for e in events]
            assert all(piece in text for piece in pieces)
            if kinds(events) in ([], [Visible]):
                assert "".join(pieces) == text

    def test_calls_survive_the_round_trip(self, seed: int) -> None:
        rng = random.Random(seed)
        for _ in range(100):
            arguments = {soup(rng): random_value(rng) for _ in range(rng.randrange(4))}
            call = {"name": "f", "arguments": arguments}
            indented = json.dumps(call, ensure_ascii=False, indent=2)
            for text in map(block, (json.dumps(call), indented, repr(call))):
                assert parse_chunks(random_chunks(rng, text)) == [Found("f", arguments, text)]
            assert read_arguments(json.dumps(arguments)) == arguments
