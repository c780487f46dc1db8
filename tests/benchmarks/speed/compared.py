"""The rows that set ZINO beside its first release and nanobot."""

import asyncio
import time
from statistics import mean, median

from support.zino import eventually

from . import processes
from .bench import ProcessorTime, crowd, in_proportion, medians, milliseconds, shell_turn
from .contenders import FirstRelease, Nanobot, OurZino, Skeleton

_ALL = (FirstRelease, Skeleton, Nanobot)


async def _turns(contender, name, count):
    """The milliseconds of each, one after the other, ten to a channel."""
    return [
        await milliseconds(contender.turn, f"Question number {number}", f"{name}-{number // 10}")
        for number in range(count)
    ]


async def plain(bench):
    """The time to `done` has the target. Processor time shows what was only put off."""
    count, work = 60 * bench.scale, {}

    async def measure(contender):
        await _turns(contender, "warm", 20)
        with ProcessorTime(contender, count) as spent:
            times = await _turns(contender, "plain", count)
        bench.note_shares(contender, "ms of CPU a turn", spent.shares)
        bench.note(f"{contender.name}: median {median(times):.1f} ms, mean {mean(times):.1f}")
        work.setdefault(type(contender), []).append(spent.shares.total())
        return median(times)

    bench.compare("warm plain turn", "ms", await bench.each(measure, _ALL), FirstRelease, 0.35)
    bench.note(f"with storing and indexing: {in_proportion('ms of CPU', medians(work))}")


async def shell(bench):
    """What ten rounds add to a turn, over ten."""
    turns = range(3 * bench.scale)

    async def measure(contender):
        await shell_turn(bench, contender.turn, "warm", 3)
        with ProcessorTime(contender, 10 * len(turns)) as plain:
            without = [await shell_turn(bench, contender.turn, f"none-{n}", 0) for n in turns]
        with ProcessorTime(contender, 10 * len(turns)) as spent:
            with_ten = [await shell_turn(bench, contender.turn, f"ten-{n}", 10) for n in turns]
        bench.note_shares(contender, "ms of CPU a round", spent.shares - plain.shares)
        return (median(with_ten) - median(without)) / 10

    bench.compare("one bash round", "ms", await bench.each(measure, _ALL), FirstRelease, 0.4)


async def throughput(bench):
    count = 50 * 4 * bench.scale

    async def measure(contender):
        await crowd(contender, "warm", 50, 1)
        with ProcessorTime(contender, count) as spent:
            began, rig = time.perf_counter(), processes.own_cpu(bench.model.pid)
            await crowd(contender, "crowd", 50, 4, channels=bench.scale)
            contender.await_storing()
            taken = time.perf_counter() - began
            rig = processes.own_cpu(bench.model.pid) - rig
        bench.note_shares(contender, "ms of CPU a turn", spent.shares)
        bench.note(f"the model and the clients: {1000 * rig / count:.2f} ms of CPU a turn")
        return count / taken

    figures = await bench.each(measure)
    bench.compare("50 at once", "turns a second", figures, Nanobot, 25, at_least=True)


async def one_shot(bench):
    async def measure(contender):
        contender.one_shot()
        return median([await milliseconds(contender.one_shot) for _ in range(7)])

    bench.compare("one-shot command", "ms", await bench.each(measure), Nanobot, 1 / 30)


def _let_services_leave(contender):
    contender.zino.configure(idle_seconds=1)
    assert contender.zino.op("config.reload")["type"] == "done"
    eventually(lambda: processes.family(contender.pid) == [contender.pid])


async def _in_steady_use(bench, contender):
    """While turns with bash rounds keep coming. A service that none of them needs has left."""
    contender.zino.configure(idle_seconds=2)
    assert contender.zino.op("config.reload")["type"] == "done"
    for _ in range(10):
        await asyncio.sleep(0.5)
        await shell_turn(bench, contender.turn, "shell", 1)
    return processes.pss(contender.pid)


async def memory(bench):
    """After 20 turns and a shell round. Only the wait before services go idle is shortened."""
    idle = {}

    async def measure(contender):
        await _turns(contender, "plain", 20)
        await shell_turn(bench, contender.turn, "shell", 1)
        await asyncio.sleep(1)
        shares = processes.pss_by_program(contender.pid)
        bench.note_shares(contender, "MiB", shares)
        if type(contender) is OurZino:
            bench.note(f"in steady use: {await _in_steady_use(bench, contender):.1f} MiB")
        if isinstance(contender, OurZino):
            _let_services_leave(contender)
        idle.setdefault(type(contender), []).append(processes.pss(contender.pid))
        return sum(shares.values())

    bench.compare("memory awake", "MiB", await bench.each(measure, _ALL), FirstRelease, 0.85)
    bench.compare("memory idle", "MiB", medians(idle), Nanobot, 0.2)


async def waking(bench):
    async def measure(contender):
        await _turns(contender, "warm", 3)
        times = []
        for _ in range(3):
            _let_services_leave(contender)
            times.append(await milliseconds(contender.turn, "Are you there?", "warm-0"))
            contender.await_storing()
        bench.note(f"{contender.name}: {', '.join(f'{each:.0f}' for each in times)} ms")
        return median(times)

    figures = await bench.each(measure, [FirstRelease])
    bench.compare("the turn that wakes the services", "ms", figures, FirstRelease, 0.5)


async def request_size(bench):
    async def measure(contender):
        await contender.turn("hi", "size")
        return bench.model.script().last_bytes

    sizes = await bench.each(measure)
    with bench.zino() as zino:
        zino.hi_at_a_terminal()
        at_a_terminal = bench.model.script().last_bytes
    ours = sizes.pop(OurZino)
    for kind, size in sizes.items():
        bench.note(f"{kind.name}: {size:,.0f} bytes")
    figure = f"{ours:,.0f} bytes, and {at_a_terminal:,} from zino-cli at a terminal"
    bench.report('request for "hi"', figure, "at most 5,000", max(ours, at_a_terminal) <= 5000)
