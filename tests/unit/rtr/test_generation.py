"""The pauses between tries, on a clock that only they move."""

import asyncio
from types import SimpleNamespace

import pytest

from support.model import Model
from support.routes import refusal
from zino_common import ops
from zino_common.config import settings
from zino_common.prompt.parts import Exchange, Prompt
from zino_rtr import generation, http
from zino_rtr.route import Route


@pytest.fixture
def pauses(monkeypatch):
    """Runs a generation against these replies, and returns its pauses."""
    model, taken = Model(), []

    async def sleep(seconds):
        taken.append(seconds)

    async def ignore(event):
        pass

    clock = SimpleNamespace(monotonic=lambda: 1 + sum(taken))
    monkeypatch.setattr(generation, "time", clock)
    monkeypatch.setattr(generation, "asyncio", SimpleNamespace(**vars(asyncio) | {"sleep": sleep}))
    monkeypatch.setattr(http, "_MAX_IDLE", 0)  # No connection may outlive its loop.

    def run(*replies, aliases=("default",)):
        taken.clear()
        model.reset()
        model.default = "OK." if len(aliases) == 1 else answer_as_backup
        model.script(*replies)
        chain = [Route(a, settings.Model(a, base_url=model.url, retries=20)) for a in aliases]
        request = SimpleNamespace(ticket=SimpleNamespace(user="me"), emit=ignore)
        wanted = ops.Generate(ops.ModelChoice(), Prompt([], [], [Exchange("Hello.")]))
        asyncio.run(generation.Generation(request, wanted).run(chain))
        return list(taken)

    yield run
    model.close()


def answer_as_backup(body):
    return "OK." if body["model"] == "backup" else refusal("Busy.", 503)


def test_pauses_double_and_are_jittered(pauses):
    first, second = (pauses(*[refusal("Busy.", 503)] * 4) for _ in range(2))
    assert all(most / 2 <= pause <= most for pause, most in zip(first, (0.5, 1, 2, 4), strict=True))
    assert first != second


def test_the_servers_delay_is_waited_out(pauses):
    [pause] = pauses(refusal("Slow down.", 429, retry_after=40))
    assert 40 <= pause <= 44


def test_the_fallback_is_reached_within_ten_seconds_whatever_retries_are_left(pauses):
    assert 2 < sum(pauses(aliases=("default", "backup"))) < 10
