"""The rows that put ZINO alone under many, large or endless turns."""

import asyncio
import random
from statistics import median

from . import processes
from .bench import crowd, milliseconds, shell_turn

# So that nothing is cut to fit, which would hide what it costs.
_WIDE = {"model_settings": {"context_tokens": 10_000_000}}


async def streams(bench):
    with bench.zino() as zino:
        await crowd(zino, "warm", 1, 1)
        bench.model.script(pause=1.5)
        turns = [zino.turn("Take your time.", f"slow-{number}") for number in range(500)]
        running = asyncio.gather(*turns, return_exceptions=True)
        waits = []
        while not running.done():
            waits.append(await milliseconds(asyncio.to_thread, zino.status))
            await asyncio.wait([running], timeout=0.25)
        zino.check_history()
    failures = [outcome for outcome in running.result() if outcome]
    at_once = bench.model.script().most_at_once
    if failures:
        bench.note(f"the first failure: {failures[0]!r}")
    figure = (
        f"{500 - len(failures)} finished, {at_once} at once; "
        f"zino-cli status took {median(waits):.0f} ms, at worst {max(waits):.0f}"
    )
    met = not failures and at_once == 500 and max(waits) < 1000
    bench.report("500 slow streams", figure, "all at once, and status within a second", met)


def _prose(size, seed):
    chance = random.Random(seed)
    words = ["".join(chance.choices("etaoinshrdlu", k=chance.randint(2, 9))) for _ in range(5000)]
    return " ".join(chance.choices(words, k=size // 4))[:size]


async def _message(bench, zino, size):
    times = [await milliseconds(zino.turn, _prose(size, n), f"long-{n}") for n in range(3)]
    assert bench.model.script().last_bytes > size
    return median(times)


async def _output(bench, zino, size):
    times = []
    for number in range(3):
        command = f"yes 'a line of output' | head -c {size}; echo {number}-$((6 * 7))-end"
        bench.model.script(commands=[command], expected=f"{number}-42-end")
        times.append(await milliseconds(zino.turn, "Run it.", f"loud-{number}"))
        assert bench.model.script().outputs
    return median(times)


async def _history(bench, zino, turns):
    for number in range(turns):
        await zino.turn(_prose(2000, number), "old")
    times = [await milliseconds(zino.turn, "And now?", "old") for _ in range(5)]
    assert bench.model.script().last_bytes > turns * 2000
    return median(times)


async def scaling(bench):
    """Memory is how far the processes peak above their warm size, counted as at least 1 MiB."""
    for name, measure, size, unit in (
        ("message", _message, 100_000, "bytes"),
        ("tool output", _output, 1_000_000, "bytes"),
        ("history", _history, 30, "turns"),
    ):
        figures = []
        for each in (size, 10 * size):
            with bench.zino(**_WIDE) as zino:
                await shell_turn(bench, zino.turn, "warm", 1)
                growth = processes.watch_growth(zino.pid)
                figures.append((await measure(bench, zino, each), max(1, growth())))
                zino.check_history()
        (time, memory), (more_time, more_memory) = figures
        figure = (
            f"{more_time / time:.1f} times the time ({time:.0f} to {more_time:.0f} ms), "
            f"{more_memory / memory:.1f} times the memory ({memory:.1f} to {more_memory:.1f} MiB)"
        )
        met = max(more_time / time, more_memory / memory) <= 12
        bench.report(f"ten times the {name}, from {size:,} {unit}", figure, "at most 12 times", met)


async def soak(bench, turns):
    """Ten clients, ten turns to a channel, and a bash round for every hundred turns."""
    samples, batches = [], turns // 100
    with bench.zino() as zino:
        for batch in range(1, batches + 1):
            await crowd(zino, f"soak-{batch}", 10, 10)
            await shell_turn(bench, zino.turn, "shell", 1)
            if batch * 4 // batches > len(samples):
                await asyncio.sleep(1)
                samples.append((processes.private(zino.pid), processes.descriptors(zino.pid)))
                shares = processes.pss_by_program(zino.pid)
                sizes = ", ".join(f"{name} {size:.1f}" for name, size in shares.items())
                bench.note(f"after {batch * 100:,} turns, PSS: {sizes}")
        zino.check_history()
    (memory, descriptors), *_, (last_memory, last_descriptors) = samples
    figure = (
        f"from the first quarter to the end, {memory:.1f} to {last_memory:.1f} MiB of heap "
        f"and {descriptors} to {last_descriptors} descriptors"
    )
    met = last_memory <= memory * 1.05 and last_descriptors <= descriptors * 1.05
    bench.report(f"{turns:,} turns", figure, "both within 5%", met)
