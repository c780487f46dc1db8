"""Recall and speed of memory.search, through the socket.

The conversations, questions and evidence labels are LoCoMo's (Maharana et al., ACL 2024). They are
read from the file that LOCOMO names. ZINO_EMBEDDER names a folder that holds the local model.
"""

import contextlib
import json
import os
import random
import sys
import time
from pathlib import Path
from statistics import mean, median

from support import CHECKOUT
from support.model import Model
from support.zino import Zino

LOCOMO = Path(os.environ.get("LOCOMO", CHECKOUT.parent / "shared/data/locomo.json"))
EMBEDDER = Path(os.environ.get("ZINO_EMBEDDER", CHECKOUT / ".venv/embedder")).absolute()


@contextlib.contextmanager
def running(**memory):
    zino = Zino(Model(), services=["rtr", "mem"], memory=memory)
    (zino.folder / "embedder").symlink_to(EMBEDDER)
    try:
        yield zino.start()
        assert "text alone" not in zino.log, zino.log
    finally:
        zino.model.close()
        zino.remove()


def add(zino, project, items):
    for start in range(0, len(items), 100):
        done = zino.op("memory.add", project=project, items=items[start : start + 100])
        assert done["type"] == "done", done


def search(zino, project, query):
    done = zino.op("memory.search", project=project, query=query, limit=5)
    return {match["id"] for match in done["results"]}


def recall(conversations, target, **memory):
    shares = []
    with running(**memory) as zino:
        for project, conversation in conversations.items():
            add(zino, project, conversation["exchanges"])
            for question in conversation["questions"]:
                evidence = set(question["evidence"])
                found = search(zino, project, question["question"])
                shares.append(len(evidence & found) / len(evidence))
    name = f"recall at 5, embedder {memory.get('embedder', 'none')}, {len(shares)} questions"
    return report(name, f"{mean(shares):.3f}", f"at least {target}", mean(shares) >= target)


def speed(conversations):
    """All in one project, made of the conversations' halves, so that the questions match many."""
    chance, medians, size = random.Random(0), [], 0
    exchanges = [each for c in conversations.values() for each in c["exchanges"]]
    questions = [each["question"] for c in conversations.values() for each in c["questions"]][::8]
    with running() as zino:
        for wanted in (10_000, 100_000):
            items = [
                chance.choice(exchanges) | {"id": str(n), "user": chance.choice(exchanges)["user"]}
                for n in range(size, wanted)
            ]
            add(zino, "large", items)
            size, times = wanted, []
            for question in questions:
                began = time.perf_counter()
                assert search(zino, "large", question)
                times.append(time.perf_counter() - began)
            medians.append(median(times))
            slow = sorted(times)[len(times) * 95 // 100]
            print(f"search in {size:,}: median {medians[-1]:.3f} s, 95th percentile {slow:.3f} s")
    small, large = medians
    figure = f"{large:.3f} s, {large / small:.1f} times as long"
    met = large < 0.1 and large <= 10 * small
    return report("search in 100,000", figure, "under 0.1 s and 10 times", met)


def report(name, figure, target, met):
    print(f"{name}: {figure} ({target}: {'met' if met else 'MISSED'})", flush=True)
    return met


PARTS = {
    "text": lambda conversations: recall(conversations, 0.66),
    "hybrid": lambda conversations: recall(conversations, 0.72, embedder="local"),
    "speed": speed,
}

if __name__ == "__main__":
    if not LOCOMO.is_file():
        sys.exit(f"{LOCOMO} is missing; set LOCOMO to the file that docs/search.md describes")
    data = json.loads(LOCOMO.read_text())
    results = [PARTS[name](data) for name in sys.argv[1:] or PARTS]
    sys.exit(not all(results))
