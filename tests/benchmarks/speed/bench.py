"""What each row is given: the model, the contenders, and a place for its figures."""

import asyncio
import inspect
import time
from collections import Counter
from statistics import median

from .contenders import FirstRelease, Nanobot, OurZino


class Bench:
    def __init__(self, model, peers, brief):
        self.model = model
        self.peers = peers
        self.brief = brief
        self.rounds = 1 if brief or not peers else 3
        self.scale = 1 if brief else 5
        """A factor for the number of turns in a round."""
        self.missed = []

    def zino(self, **settings):
        return OurZino(self.model, **settings)

    async def each(self, measure, peers=(FirstRelease, Nanobot)):
        """Each contender's median figure. Each is newly started, and runs alone.

        The two ZINOs take turns, so that a drift in the machine's speed falls on both. nanobot
        needs so long that it runs once.
        """
        kinds = [OurZino, *(peer for peer in peers if peer in self.peers)]
        figures = {kind: [] for kind in kinds}
        for number in range(self.rounds):
            for kind in kinds:
                if kind is not Nanobot or number == self.rounds // 2:
                    with kind(self.model) as contender:
                        figures[kind].append(await measure(contender))
                        contender.check_history()
        return medians(figures)

    def report(self, name, figure, target, met):
        verdict = {True: "met", False: "MISSED", None: "not compared"}[met]
        print(f"{name}: {figure} ({target}: {verdict})", flush=True)
        if met is False:
            self.missed.append(name)

    def compare(self, name, unit, figures, peer, share, *, at_least=False):
        """The target is a share of one peer's figure. The other's is only shown."""
        ours, met = figures[OurZino], None
        if peer in figures:
            met = ours >= share * figures[peer] if at_least else ours <= share * figures[peer]
        target = f"at {'least' if at_least else 'most'} {share:.3g} times {peer.name}'s"
        self.report(name, in_proportion(unit, figures), target, met)

    def note(self, text):
        print(f"  {text}", flush=True)

    def note_shares(self, contender, unit, shares):
        parts = ", ".join(f"{name} {size:.1f}" for name, size in shares.items() if size >= 0.05)
        self.note(f"{contender.name}: {sum(shares.values()):.1f} {unit} ({parts})")


def medians(figures):
    return {kind: median(found) for kind, found in figures.items()}


def in_proportion(unit, figures):
    """ZINO's figure, and its ratio to each peer's."""
    ours = figures[OurZino]
    ratios = [
        f"{ours / theirs:.3g} times {kind.name}'s {theirs:.1f}"
        for kind, theirs in figures.items()
        if kind is not OurZino
    ]
    return ", ".join([f"{ours:.1f} {unit}", *ratios])


async def milliseconds(work, *arguments):
    began = time.perf_counter()
    if inspect.isawaitable(outcome := work(*arguments)):
        await outcome
    return (time.perf_counter() - began) * 1000


class ProcessorTime:
    """After its block, `shares` has each program's milliseconds for one of so many turns.

    Work that the contender puts off until after the answer is waited for, and counted.
    """

    def __init__(self, contender, turns=1):
        self._contender, self._turns = contender, turns

    def __enter__(self):
        self._before = self._contender.settled_cpu()
        return self

    def __exit__(self, *_):
        spent = self._contender.settled_cpu() - self._before
        self.shares = Counter({name: 1000 * each / self._turns for name, each in spent.items()})


async def crowd(contender, name, clients, turns, channels=1):
    """So many clients at once, each with so many turns in each of its own channels."""

    async def client(number):
        for channel in range(channels):
            for turn in range(turns):
                message = f"Question {turn} from client {number}"
                await contender.turn(message, f"{name}-{number}-{channel}")

    await asyncio.gather(*map(client, range(clients)))


async def shell_turn(bench, send, channel, rounds):
    """Its milliseconds. Each command is new, so that no cache has seen it."""
    stamp = time.time_ns()
    commands = [f'echo "{stamp}-$((6 * 7))-{number}"' for number in range(rounds)]
    bench.model.script(commands=commands, expected=f"{stamp}-42-")
    taken = await milliseconds(send, "Run the commands.", channel)
    seen = bench.model.script()
    assert seen.outputs == rounds, f"{seen.outputs} of {rounds} commands ran"
    return taken
