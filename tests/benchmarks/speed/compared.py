"""The rows that set ZINO beside nanobot."""

import asyncio
from fractions import Fraction
from statistics import median

import httpx

from support.zino import eventually

from . import processes
from .bench import crowd, milliseconds, shell_turn


async def _turns(contender, name, count):
    """The milliseconds of each, one after the other, ten to a channel."""
    return [
        await milliseconds(contender.turn, f"Question number {number}", f"{name}-{number // 10}")
        for number in range(count)
    ]


async def _bare_call(model):
    body = {"model": "mock", "stream": True, "messages": [{"role": "user", "content": "hi"}]}

    async def call():
        async with client.stream("POST", f"{model.url}/chat/completions", json=body) as reply:
            assert "data: [DONE]" in [line.strip() async for line in reply.aiter_lines()]

    async with httpx.AsyncClient(trust_env=False) as client:
        return median([await milliseconds(call) for _ in range(300)])


async def plain(bench):
    async def measure(contender):
        await _turns(contender, "warm", 10)
        before = processes.cpu_seconds(contender.pid)
        times = await _turns(contender, "plain", 100)
        cpu = (processes.cpu_seconds(contender.pid) - before) * 1000 / len(times)
        bench.note(f"{contender.name}: {cpu:.1f} ms of CPU a turn")
        return median(times)

    ours, theirs = await bench.both(measure)
    bench.compare("warm plain turn", "ms", ours, theirs, Fraction(1, 15))
    bare = await _bare_call(bench.model)
    bench.compare("warm plain turn", "ms", ours, bare, Fraction(5), other="the bare call's")


async def shell(bench):
    """What ten rounds add to a turn, over ten."""

    async def measure(contender):
        await shell_turn(bench, contender, "warm", 3)
        without = [await shell_turn(bench, contender, f"none-{n}", 0) for n in range(9)]
        with_ten = [await shell_turn(bench, contender, f"ten-{n}", 10) for n in range(9)]
        return (median(with_ten) - median(without)) / 10

    bench.compare("one bash round", "ms", *await bench.both(measure), Fraction(4, 5))


async def throughput(bench):
    async def measure(contender):
        await crowd(contender, "warm", 10, 1)
        before = processes.cpu_seconds(contender.pid)
        taken = await milliseconds(crowd, contender, "crowd", 50, 4)
        cpu = (processes.cpu_seconds(contender.pid) - before) * 1000 / 200
        bench.note(f"{contender.name}: {cpu:.1f} ms of CPU a turn")
        return 200_000 / taken

    ours, theirs = await bench.both(measure)
    bench.compare("50 at once", "turns a second", ours, theirs, Fraction(15), at_least=True)


async def one_shot(bench):
    async def measure(contender):
        contender.one_shot()
        return median([await milliseconds(contender.one_shot) for _ in range(7)])

    bench.compare("one-shot command", "ms", *await bench.both(measure), Fraction(1, 30))


async def memory(bench):
    """After 20 turns and a shell round. Only the wait before services go idle is shortened."""
    idle = []

    async def measure(contender):
        await _turns(contender, "plain", 20)
        await shell_turn(bench, contender, "shell", 1)
        await asyncio.sleep(1)
        shares = processes.pss_by_program(contender.pid)
        if zino := getattr(contender, "zino", None):
            bench.note(", ".join(f"{name} {size:.1f}" for name, size in shares.items()))
            zino.configure(idle_seconds=1)
            assert zino.op("config.reload")["type"] == "done"
            eventually(lambda: processes.family(contender.pid) == [contender.pid])
            idle.append(processes.pss(contender.pid))
            waking = await milliseconds(contender.turn, "Are you there?", "plain-0")
            bench.note(f"the turn that wakes the services takes {waking:.0f} ms")
        return sum(shares.values())

    ours, theirs = await bench.both(measure)
    bench.compare("memory awake", "MiB", ours, theirs, Fraction(17, 20))
    bench.compare("memory idle", "MiB", idle[0], theirs, Fraction(1, 5))


async def request_size(bench):
    async def measure(contender):
        await contender.turn("hi", "size")
        return bench.model.script().last_bytes

    ours, theirs = await bench.both(measure)
    with bench.zino() as zino:
        zino.hi_at_a_terminal()
        at_a_terminal = bench.model.script().last_bytes
    if theirs:
        bench.note(f"nanobot: {theirs:,} bytes")
    figure = f"{ours:,} bytes, and {at_a_terminal:,} from zino-cli at a terminal"
    bench.report('request for "hi"', figure, "at most 5,000", max(ours, at_a_terminal) <= 5000)
