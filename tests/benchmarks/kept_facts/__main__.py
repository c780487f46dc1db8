"""Plays conversations through ZINO with scripted answers. Only its side calls go to a real model.

    PYTHONPATH=tests:tests/benchmarks python -m kept_facts URL MODEL FOLDER

The model's replies are kept in FOLDER, and a request that is there already isn't sent again.
"""

import argparse
import base64
import contextlib
import hashlib
import json
import re
import sqlite3
from pathlib import Path

import httpx

import support.zino
from support.conversation import is_utility
from support.model import Model, bash
from support.zino import Zino, eventually

from . import conversations

WINDOW = 3000
"""Small, so that thirty turns lead to summaries of summaries."""
support.zino.PATIENCE = 1800


class Player:
    def __init__(self, options):
        self._options = options
        self._replies = []

    def reply(self, body):
        if not is_utility(body):
            return self._replies.pop(0) if len(self._replies) > 1 else self._replies[0]
        asked = {"model": self._options.model, "messages": body["messages"], "temperature": 0}
        timeless = re.sub(r"It is now [^)]*|\(id [^)]*", "", json.dumps(asked))
        kept = self._options.folder / f"{hashlib.sha256(timeless.encode()).hexdigest()[:16]}.json"
        if not kept.exists():
            url = f"{self._options.url}/chat/completions"
            reply = httpx.post(url, json=asked | {"max_tokens": 500}, timeout=None)
            kept.write_text(json.dumps(asked | {"reply": reply.raise_for_status().json()}))
        return json.loads(kept.read_text())["reply"]["choices"][0]["message"]["content"]

    @contextlib.contextmanager
    def played(self, turns, history, **memory):
        settings = {"provider": "llama.cpp", "tool_mode": "inline", "context_tokens": WINDOW}
        settings |= {"model": self._options.model, "profile": self._options.profile}
        with Zino(Model(), model_settings=settings, memory=memory).running() as zino:
            zino.model.default = self.reply
            for name, text in (turn.file for turn in turns if turn.file):
                with zino.connect() as client:
                    client.send(id=1, op="file.put", channel_id="c", path=name)
                    client.send(id=1, signal="data", data=base64.b64encode(text.encode()).decode())
                    client.send(id=1, signal="end").until("done")
            for turn in turns:
                self._replies = [bash(f"cat {turn.file[0]}")] if turn.file else []
                self._replies.append(turn.assistant)
                done = zino.ask(turn.user, channel_id="c", history=history)
                assert done["type"] == "done", done
            yield zino


def channel(zino, columns):
    (path,) = zino.state.rglob("memory.db")
    with contextlib.closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as db:
        return db.execute(f"SELECT {columns} FROM channels WHERE name = 'c'").fetchone()


def consolidated(player, turns):
    with player.played(turns, "buffer", quiet_seconds=3, recall="off") as zino:
        eventually(lambda: channel(zino, "consolidated = tokens")[0])
        drawn = zino.op("memory.list", kinds=["fact", "solution"], limit=100)["results"]
        lines = [memory["assistant"] for memory in reversed(drawn)]
        rules = [rule for each in zino.op("rule.list")["versions"][:1] for rule in each["rules"]]
        standing = [*zino.op("note.list")["notes"], *rules]
        return lines + [f"(in every prompt) {each}" for each in standing]


def summarised(player, turns):
    """What the turns haven't had summarised is compacted on demand."""
    with player.played(turns, "summaries", consolidate=False, recall="off") as zino:
        assert zino.op("channel.compact", channel_id="c")["type"] == "done"
        summaries = json.loads(channel(zino, "compaction")[0] or "{}").get("summaries", [])
        text = "\n".join(summary["text"] for summary in summaries)
        return [line for line in text.splitlines() if line.strip()]


def main():
    parts = {"consolidation": consolidated, "summaries": summarised}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "url", help="of an OpenAI-compatible API, such as http://localhost:11434/v1"
    )
    parser.add_argument("model")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--set", choices=conversations.SETS, default="tuning")
    parser.add_argument("--profile", choices=("small", "capable"), default="small")
    parser.add_argument("--part", choices=parts)
    parser.add_argument("--only", nargs="+", metavar="CONVERSATION")
    parser.add_argument("--show", action="store_true", help="print each line that was kept")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for part in [options.part] if options.part else parts:
        total = conversations.Score()
        for title, turns in conversations.load(options.set).items():
            if title in (options.only or [title]):
                lines = parts[part](Player(options), turns)
                total += (score := conversations.score(turns, lines))
                print(f"  {title}: {score}", flush=True)
                if options.show:
                    print(*lines, f"Lost: {score.lost}", f"Invented: {score.invented}", sep="\n")
        print(f"{part}: {total}")


main()
