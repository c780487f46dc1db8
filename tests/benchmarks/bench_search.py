"""Recall and speed of search: of memory.search through the socket, and of a turn's own recall.

The conversations, questions and evidence labels are LoCoMo's (Maharana et al., ACL 2024). They are
read from the file that LOCOMO names, and CONVERSATIONS may name some of them, as in "26 41".
ZINO_EMBEDDER names a folder that holds the local models.
"""

import asyncio
import contextlib
import json
import os
import random
import sqlite3
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path
from statistics import mean, median
from types import SimpleNamespace

from support import CHECKOUT, languages
from support.model import Model
from support.zino import Zino
from zino_common import api, ops
from zino_common.config.settings import Memory
from zino_common.storage.database import Database
from zino_common.wire.operation import Ticket
from zino_mem import memories
from zino_mem.search import Query, Search
from zino_mem.store import migrations

LOCOMO = Path(os.environ.get("LOCOMO", CHECKOUT.parent / "shared/data/locomo.json"))
EMBEDDER = Path(os.environ.get("ZINO_EMBEDDER", CHECKOUT / ".venv/embedder")).absolute()


@contextlib.contextmanager
def running(**memory):
    zino = Zino(Model(), services=["rtr", "mem", "ctx"], memory=memory)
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


def share(question, found):
    evidence = set(question["evidence"])
    return len(evidence & found) / len(evidence)


def spread(times):
    slow = sorted(times)[len(times) * 95 // 100]
    figures = {"median": median(times), "95th percentile": slow, "most": max(times)}
    return ", ".join(f"{name} {seconds * 1000:.2f} ms" for name, seconds in figures.items())


def recall(conversations, name, target, **memory):
    shares, times = [], []
    with running(**memory) as zino:
        for project, conversation in conversations.items():
            add(zino, project, conversation["exchanges"])
            for question in conversation["questions"]:
                began = time.perf_counter()
                shares.append(share(question, search(zino, project, question["question"])))
                times.append(time.perf_counter() - began)
            count = len(conversation["questions"])
            print(f"  {project}: {mean(shares[-count:]):.4f} of {count} questions", flush=True)
    figure = f"{mean(shares):.3f} of {len(shares)} questions; {spread(times)}"
    met = mean(shares) >= target and max(times) < 1
    return report(f"recall at 5, {name}", figure, f"at least {target}, within 1 s", met)


@contextlib.asynccontextmanager
async def in_process(items, embedder):
    """No operation shows a turn's own recall by itself. Gives `find(question, only_relevant)`."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "embedder").symlink_to(EMBEDDER)
        store = Database(Path(folder, "memory.db"), migrations())
        finder = Search(
            store, ops.Configuration(memory=Memory(embedder=embedder), folders=[folder])
        )
        request = SimpleNamespace(ticket=Ticket("", "ann", "ann", "p"))
        await store.run(lambda db: [memories.put(db, "ann", "p", item) for item in items])
        await finder.catch_up(request)

        async def find(question, only_relevant):
            query = Query("ann", "p", question, 5, only_relevant=only_relevant)
            return [match.id for match in await finder.find(request, query)]

        yield find
        await finder.close()


def seconds(moment):
    return datetime.fromisoformat(moment).timestamp()


async def unasked(conversations, embedder, target):
    shares, times = [], []
    for conversation in conversations.values():
        items = [
            api.Match(e["id"], 0, e["user"], e["assistant"], time=seconds(e["time"]))
            for e in conversation["exchanges"]
        ]
        async with in_process(items, embedder) as find:
            for question in conversation["questions"]:
                began = time.perf_counter()
                shares.append(share(question, set(await find(question["question"], True))))
                times.append(time.perf_counter() - began)
    name, figure = f"a turn's own recall at 5, embedder {embedder}", f"{mean(shares):.4f}"
    return report(name, f"{figure}; {spread(times)}", f"at least {target}", mean(shares) >= target)


async def held_out_languages(embedder):
    """The memories of the tests' questions are further distractors. Tune nothing on these."""
    cases = languages.cases(Path(__file__).with_name("languages_held_out.txt"))
    tested = languages.cases(CHECKOUT / "tests/unit/mem/languages.txt")
    texts = languages.memories(cases + tested)
    counts = {name: [] for name in ("found first", "recalled", "nothing recalled")}
    async with in_process([api.Match(t, 0, t, "", kind="fact") for t in texts], embedder) as find:
        for case in cases:
            recalled = await find(case.question, True)
            if case.memory:
                counts["found first"].append(
                    (await find(case.question, False))[:1] == [case.memory]
                )
                counts["recalled"].append(case.memory in recalled)
            else:
                counts["nothing recalled"].append(not recalled)
    figure = ", ".join(f"{name} {sum(met)} of {len(met)}" for name, met in counts.items())
    met = all(mean(each) >= 0.8 for each in counts.values())
    return report(f"ten languages, embedder {embedder}", figure, "80% of each", met)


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
            print(f"search in {size:,}: {spread(times)}")
        rebuild(zino)
    small, large = medians
    figure = f"{large:.3f} s, {large / small:.1f} times as long"
    met = large < 0.1 and large <= 10 * small
    return report("search in 100,000", figure, "under 0.1 s and 10 times", met)


def rebuild(zino):
    """Marks every term as another version's, and takes turns until all are made anew."""
    zino.stop()
    with contextlib.closing(sqlite3.connect(zino.state / "mem/memory.db")) as db:
        with db:
            db.execute("UPDATE memory_terms SET version = 0")
        zino.start()
        start, times = time.perf_counter(), []
        while db.execute("SELECT 1 FROM memory_terms WHERE version = 0 LIMIT 1").fetchall():
            began = time.perf_counter()
            zino.ask("Where did Caroline move from?", channel_id=f"turn{len(times)}")
            times.append(time.perf_counter() - began)
            time.sleep(0.2)
    print(f"rebuilt in {time.perf_counter() - start:.0f} s; turns meanwhile: {spread(times)}")


def report(name, figure, target, met):
    print(f"{name}: {figure} ({target}: {'met' if met else 'MISSED'})", flush=True)
    return met


PARTS = {
    "text": lambda data: recall(data, "text alone", 0.66),
    "hybrid": lambda data: recall(data, "with the embedder", 0.72, embedder="local", rerank=False),
    "reranked": lambda data: recall(data, "with the reranker", 0.77, embedder="local"),
    "unasked": lambda data: asyncio.run(unasked(data, None, 0.594)),
    "unasked-hybrid": lambda data: asyncio.run(unasked(data, "local", 0.658)),
    "languages": lambda _: asyncio.run(held_out_languages(None)),
    "languages-reranked": lambda _: asyncio.run(held_out_languages("local")),
    "speed": speed,
}

if __name__ == "__main__":
    if not LOCOMO.is_file():
        sys.exit(f"{LOCOMO} is missing; set LOCOMO to the file that docs/search.md describes")
    data = json.loads(LOCOMO.read_text())
    data = {name: data[name] for name in os.environ.get("CONVERSATIONS", "").split() or data}
    results = [PARTS[name](data) for name in sys.argv[1:] or PARTS]
    sys.exit(not all(results))
