"""What each row is given: the model, the contenders, and a place for its figures."""

import asyncio
import inspect
import time

from .contenders import NanobotContender, ZinoContender


class Bench:
    def __init__(self, model, nanobot_environment):
        self.model = model
        self.missed = []
        self._nanobot_environment = nanobot_environment

    def zino(self, **settings):
        return ZinoContender(self.model, **settings)

    async def both(self, measure):
        """ZINO's figure and nanobot's (None if left out), each newly started and running alone."""
        with self.zino() as zino:
            ours = await measure(zino)
        if self._nanobot_environment is None:
            return ours, None
        with NanobotContender(self.model, self._nanobot_environment) as nanobot:
            return ours, await measure(nanobot)

    def report(self, name, figure, target, met):
        verdict = {True: "met", False: "MISSED", None: "not compared"}[met]
        print(f"{name}: {figure} ({target}: {verdict})", flush=True)
        if met is False:
            self.missed.append(name)

    def compare(self, name, unit, ours, theirs, share, *, at_least=False, other="nanobot's"):
        """`share` is a Fraction of the other's figure."""
        figure, met = f"{ours:.1f} {unit}", None
        if theirs is not None:
            ratio = ours / theirs
            shown = f"1/{1 / ratio:.1f}" if share.numerator == 1 else f"{ratio:.2f} times"
            figure += f", {shown} {other} {theirs:.1f}"
            met = ratio >= share if at_least else ratio <= share
        wanted = share if share.numerator == 1 else f"{float(share):g} times"
        self.report(name, figure, f"at {'least' if at_least else 'most'} {wanted} {other}", met)

    def note(self, text):
        print(f"  {text}", flush=True)


async def milliseconds(work, *arguments):
    began = time.perf_counter()
    if inspect.isawaitable(outcome := work(*arguments)):
        await outcome
    return (time.perf_counter() - began) * 1000


async def crowd(contender, name, clients, turns):
    """So many clients at once, each with so many turns in a channel of its own."""

    async def client(number):
        for turn in range(turns):
            await contender.turn(f"Question {turn} from client {number}", f"{name}-{number}")

    await asyncio.gather(*map(client, range(clients)))


async def shell_turn(bench, contender, channel, rounds):
    """Its milliseconds. Each command is new, so that no cache has seen it."""
    stamp = time.time_ns()
    commands = [f'echo "{stamp}-$((6 * 7))-{number}"' for number in range(rounds)]
    bench.model.script(commands=commands, expected=f"{stamp}-42-")
    taken = await milliseconds(contender.turn, "Run the commands.", channel)
    seen = bench.model.script()
    assert seen.outputs == rounds, f"{contender.name} ran {seen.outputs} of {rounds} commands"
    return taken
