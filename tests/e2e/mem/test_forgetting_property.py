"""After any run of operations, a forgotten word is in no store and no later request.

ZINO_SEEDS=50 tries more than the one seed.
"""

import json
import os
import random
import re
import threading

import pytest

from support.conversation import is_utility
from support.model import Say, call, text_of
from support.state import holders
from support.zino import eventually

STEPS = 70
SECRET = r"zq\d{6}k"


def echo(body):
    """A model that repeats every secret that it is shown, in each of its roles."""
    messages = body["messages"]
    secrets = sorted(set(re.findall(SECRET, json.dumps(messages), re.IGNORECASE)))
    if not is_utility(body):
        return f"I know {' and '.join(secrets[-3:])}."
    if "FACT" not in text_of(messages[0]):
        return f"About {' '.join(secrets)}."
    kinds = ("FACT", "NOTE", "RULE")
    return "\n".join(f"{kind}: The locker code is {each}." for each in secrets for kind in kinds)


def vectors(body):
    data = [{"index": n, "embedding": [1, len(text) % 7]} for n, text in enumerate(body["input"])]
    return {"data": data}


class World:
    def __init__(self, zino, seed, dump):
        self.zino, self.rng, self.dump = zino, random.Random(seed), dump
        self.live, self.log = [], []
        self.forgotten = {}
        """Each with how many requests and embeddings there had been by then."""
        self.messages = {}
        """What each channel's user has said."""
        self.facts = set()

    def op(self, op, *allowed, **fields):
        self.log.append((op, fields))
        done = self.zino.op(op, **fields)
        assert done["type"] == "done" or done["code"] in allowed, (done, self.log)
        return done

    def secret(self):
        if not self.live or self.rng.random() < 0.3:
            self.live.append(f"zq{len(self.log):03}{self.rng.randrange(1000):03}k")
        return self.rng.choice(self.live)

    def sentence(self):
        return f"The locker code is {self.rng.choice([str, str.upper])(self.secret())}."

    def new_name(self):
        return f"chat{len(self.log)}" + f"-{self.secret()}" * (self.rng.random() < 0.5)

    def channel(self):
        return self.rng.choice(sorted(self.messages)) if self.messages else self.say()

    def say(self):
        name = self.channel() if self.messages and self.rng.random() < 0.8 else self.new_name()
        message = f"{self.sentence()} {'It is in the hall. ' * self.rng.randrange(40)}".strip()
        self.op("turn.run", message=message, channel_id=name, request_id=f"r{len(self.log)}")
        self.messages.setdefault(name, []).append(message)
        return name

    def say_without_a_channel(self):
        self.op("turn.run", message=self.sentence(), continuable=True)

    def store(self):
        kind = self.rng.choice(["memory.save", "note.add", "rule.add", "memory.add"])
        item = {"id": f"item {self.secret()}", "user": self.sentence()}
        text = {"items": [item]} if kind == "memory.add" else {"text": self.sentence()}
        self.op(kind, "too_large", **text)

    def save_beside(self):
        self.facts.add(text := f"Fact {len(self.log)} is harmless.")
        self.op("memory.save", text=f"{text} {self.sentence()}")

    def compact(self):
        self.op("channel.compact", channel_id=self.channel())

    def consolidate(self):
        """It begins by itself after each turn, and so also runs beside the other steps."""
        before = len(self.zino.model.requests)
        self.say()
        eventually(lambda: any("FACT" in str(r) for r in self.zino.model.requests[before:]))

    def fork(self):
        old, new = self.channel(), self.new_name()
        self.op("channel.fork", channel_id=old, to=new)
        self.messages[new] = self.messages[old][:]

    def rename(self):
        old, new = self.channel(), self.new_name()
        self.op("channel.rename", channel_id=old, to=new)
        self.messages[new] = self.messages.pop(old)

    def delete_channel(self):
        self.op("channel.delete", channel_id=(name := self.channel()))
        del self.messages[name]

    def delete_memory(self):
        found = self.op("memory.list", limit=1000)["results"]
        if ids := [each["id"] for each in found if "harmless" not in each["assistant"]]:
            self.op("memory.delete", "not_found", ids=[ids[int(self.rng.random() * len(ids))]])

    def forget(self):
        secret = self.secret()
        self.check(secret, self.op("memory.forget", text=secret)["renamed"])

    def forget_during_a_turn(self):
        secret, name, release, asked = (
            self.secret(),
            self.channel(),
            *(threading.Event() for _ in "ab"),
        )
        message = f"Hold {secret}."

        def slow(body):
            if is_utility(body) or asked.is_set():
                return echo(body)
            asked.set()
            return Say([release, f"Held {secret}.", call("note", text=f"Mind {secret}.")])

        self.zino.model.default = slow
        turn_id = self.op("turn.start", message=message, channel_id=name)["turn_id"]
        self.messages[name].append(message)
        assert asked.wait(60)
        renamed = self.op("memory.forget", text=secret)["renamed"]
        since = self.counts()
        release.set()
        self.op("turn.follow", turn_id=turn_id)
        self.zino.model.default = echo
        eventually(lambda: name not in renamed or not self.stores_with(secret))
        self.check(secret, renamed, since)

    def counts(self):
        return len(self.zino.model.requests), len(self.zino.model.visits)

    def stores_with(self, secret):
        """The audit trail has the names of channels that were forked, renamed or deleted."""
        files = [name for name in holders(self.zino, secret) if not name.startswith("audit.db")]
        return files + ["PostgreSQL"] * (secret in self.dump().lower())

    def check(self, secret, renamed, since=None):
        self.forgotten[secret] = since or self.counts()
        self.live.remove(secret)
        self.messages = {
            renamed.get(name, name): [re.sub(f"(?i){secret}", "[forgotten]", m) for m in messages]
            for name, messages in self.messages.items()
        }
        assert self.stores_with(secret) == [], self.log

    def check_all(self):
        for name in list(self.messages):
            turns = self.zino.op_events("channel.history", channel_id=name, limit=1000)[:-1]
            assert [turn["message"] for turn in turns] == self.messages[name], self.log
            self.op("turn.run", message="What is the locker code?", channel_id=name)
        facts = str(self.op("memory.list", kinds=["fact"], limit=1000)["results"])
        assert [text for text in self.facts if text not in facts] == [], self.log
        model = self.zino.model
        for secret, (requests, visits) in self.forgotten.items():
            later = json.dumps([model.requests[requests:], model.visits[visits:]])
            assert secret not in later.lower(), self.log
            assert self.stores_with(secret) == [], self.log


@pytest.mark.parametrize("seed", range(int(os.environ.get("ZINO_SEEDS", "1"))))
@pytest.mark.parametrize("store", ["sqlite", "postgres", "embedder"])
def test_a_forgotten_word_is_nowhere_and_all_else_is_kept(make_zino, request, store, seed):
    memory, dump = {"quiet_seconds": 0.01}, str
    if store == "postgres":
        server = request.getfixturevalue("postgres")
        url = memory["store"] = server.database()
        tables = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"

        def dump():
            rows = (f"SELECT t::text FROM {name} AS t" for (name,) in server.sql(url, tables))
            return str(server.sql(url, " UNION ALL ".join(rows)))

    zino = make_zino(
        memory=memory | ({"embedder": "api"} if store == "embedder" else {}),
        model_settings={"context_tokens": 12_000, "profile": "capable"},
    )
    embedding = {"base_url": zino.model.url, "model": "vectors"}
    zino.configure(models=zino.settings["models"] | {"embedding": embedding})
    zino.model.default, zino.model.pages["/v1/embeddings"] = echo, vectors
    world = World(zino.start(), f"{store} {seed}", dump)
    steps = [world.say] * 5 + [world.store, world.forget] * 2
    steps += [world.say_without_a_channel, world.save_beside, world.compact, world.consolidate]
    steps += [world.fork, world.rename, world.delete_channel, world.delete_memory]
    steps += [world.forget_during_a_turn]
    for step in world.rng.sample(steps * 4, STEPS):
        step()
    assert len(world.forgotten) >= 8
    world.check_all()
