import random
from itertools import pairwise

import pytest

from zino_common.wire.sse import MAX_EVENT, Event, EventDecoder


def decoded(pieces):
    decoder = EventDecoder(ValueError)
    return [*(event for piece in pieces for event in decoder.feed(piece)), *decoder.finish()]


def test_events_survive_any_line_ending_and_any_split():
    for seed in range(300):
        rng = random.Random(seed)
        events = [
            Event(rng.choice(["", "error"]), "".join(rng.choices("a :é😀\u2028\x85\n", k=size)))
            for size in rng.choices(range(12), k=4)
        ]
        lines = []
        for event in events:
            lines += [f"event: {event.name}", ": keep-alive"]
            lines += [*(f"data: {line}" for line in event.data.split("\n")), ""]
        data = (rng.choice(["", "\ufeff"]) + rng.choice(["\n", "\r", "\r\n"]).join(lines)).encode()
        cuts = [0, *sorted(rng.choices(range(len(data)), k=rng.randrange(200))), len(data)]
        assert decoded(data[a:b] for a, b in pairwise(cuts)) == events, seed


@pytest.mark.parametrize("end", [b"", b"\n"])
def test_an_endless_event_is_refused(end):
    with pytest.raises(ValueError, match="8 MiB"):
        decoded([b"data: " + b"x" * (MAX_EVENT // 8) + end] * 9)
