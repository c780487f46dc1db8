"""Decides which entries are tried now, keeping the order of each destination. No I/O."""

import math
from collections import Counter
from collections.abc import Callable, Container
from dataclasses import dataclass, field

from .entry import Entry

MAX_AT_ONCE = 64
"""Tries, for each user."""

_NAP_SECONDS = 60
"""Timers don't notice that the clock was set, or that the machine slept."""
_LONG_NAP_SECONDS = 3600


@dataclass
class Round:
    tries: list[tuple[Entry, list[str]]] = field(default_factory=list)
    """Each with the addresses whose turn it is."""
    waiting: list[tuple[Entry, str]] = field(default_factory=list)
    """Those that can't be tried, each with a reason that it doesn't have yet."""
    give_up: list[Entry] = field(default_factory=list)
    drop: list[tuple[Entry, str]] = field(default_factory=list)
    nap: float = math.inf


def next_round(
    entries: list[Entry],
    busy: Container[int],
    addresses: Callable[[Entry], list[str]],
    why_unreachable: Callable[[Entry], str | None],
    now: float,
    surely: float,
) -> Round:
    """`entries` are oldest first, and `busy` has the ids of those being tried.

    `surely` is a time that has passed even if the clock is wrong.
    """
    plan = Round(nap=_LONG_NAP_SECONDS if entries else math.inf)
    running = Counter(each.user for each in entries if each.id in busy)
    # One that is retried by hand must wait for a later one that is on its way.
    first = {
        (each.user, each.way, address): each
        for each in entries
        if each.id in busy
        for address in each.still_for(addresses(each))
    }
    paused: dict[int, str] = {}
    for entry in (each for each in entries if each.id not in busy):
        if entry.state == "failed":
            if entry.expires < surely:
                plan.drop.append((entry, "nobody retried it"))
            continue
        if not (left := entry.still_for(addresses(entry))):
            plan.drop.append((entry, "the job no longer has that address"))
            continue
        ahead = {to: first.setdefault((entry.user, entry.way, to), entry) for to in left}
        free = [to for to, each in ahead.items() if each is entry]
        why = why_unreachable(entry)
        if entry.expires < surely and (why or (entry.problem and entry.expires < entry.tried)):
            plan.give_up.append(entry)
            plan.nap = 0
        elif why or not free:
            why = why or next((paused[e.id] for e in ahead.values() if e.id in paused), None)
            if why and (not entry.problem or (why != entry.problem and not entry.tries)):
                plan.waiting.append((entry, why))
        elif not entry.is_due(now):
            paused[entry.id] = f"it waits behind an earlier report: {entry.problem}"
            plan.nap = min(plan.nap, entry.due - now, _NAP_SECONDS)
        elif running[entry.user] < MAX_AT_ONCE:
            running[entry.user] += 1
            plan.tries.append((entry, free))
    return plan
