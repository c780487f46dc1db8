"""A validator's sandbox is kept for its user's next code, but only if nothing is left in it."""

import asyncio
import os
import signal

import pytest

from chaos.processes import below
from zino_exc.sandbox import validation
from zino_exc.sandbox.validation import Validator, lint, validate

SCRIPT = "/run/zino/code.sh"
RUNS_IT = Validator(["bash"])
"""Like `perl -c`, which runs some of what it checks."""


async def said(code, user="alice"):
    return (await validate(RUNS_IT, SCRIPT, code, user)).said


async def is_new(user="alice"):
    return await said("echo $$", user) == "2"


def first_processes():
    return [pid for pid, command in below(os.getpid()).items() if "fork_server" in command][2:]


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.005)


def test_it_is_kept_for_one_user_and_shows_only_the_latest_code():
    async def scenario():
        assert await said(f"exec 2>&-; echo >>{SCRIPT} || echo read-only") == "read-only"
        assert await said(f"cat {SCRIPT}") == f"cat {SCRIPT}"
        assert not await is_new()
        assert await is_new("bob")

    asyncio.run(scenario())


def test_each_code_gets_its_own_verdict():
    async def scenario():
        codes = ["echo a", "if", "echo b", "fi"]
        checks = [validate(Validator(["bash", "-n"]), SCRIPT, code, "alice") for code in codes * 2]
        found = [await check for check in checks[:4]] + await asyncio.gather(*checks[4:])
        assert [(each.blocked, bool(each.said)) for each in found] == [(0, 0), (1, 1)] * 4

    asyncio.run(scenario())


@pytest.mark.parametrize(
    "trace", ["touch /tmp/a", "mkdir /dev/shm/a", "chmod 0 /tmp", "setsid sleep 60 >&- 2>&- &"]
)
def test_it_is_not_kept_with_a_trace_of_the_code(trace):
    async def scenario():
        await said(trace)
        await until(lambda: not first_processes())
        assert await is_new()

    asyncio.run(scenario())


def test_one_that_takes_too_long_blocks_the_code_and_is_not_kept(monkeypatch):
    async def scenario():
        with monkeypatch.context() as patch:
            patch.setattr(validation, "VALIDATOR_SECONDS", 0.05)
            assert "could not be checked" in await said("sleep 60")
        assert await is_new()

    asyncio.run(scenario())


def test_one_that_has_died_is_replaced():
    async def scenario():
        await said("")
        (pid,) = first_processes()
        os.kill(pid, signal.SIGKILL)
        await until(lambda: not os.path.exists(f"/proc/{pid}"))
        assert await is_new()

    asyncio.run(scenario())


def test_they_are_few_and_end_when_idle(monkeypatch):
    async def scenario():
        for user in "abc":
            await said("", user)
        assert [await is_new(user) for user in "abc"] == [False, False, True]
        monkeypatch.setattr(validation, "KEPT_SECONDS", 0.05)
        for user in "ab":
            await said("", user)
        await until(lambda: not first_processes())

    monkeypatch.setattr(validation, "MAX_KEPT", 2)
    asyncio.run(scenario())


def test_a_linter_that_is_not_installed_has_no_notes():
    assert asyncio.run(lint(Validator(["true"], linter=["no-such-linter"]), SCRIPT, "")) == []
