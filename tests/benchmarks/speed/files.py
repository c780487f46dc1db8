"""The row for a turn that runs `echo` among many files, against `find` there."""

import asyncio
import resource
import subprocess
from statistics import median

from .bench import ProcessorTime, shell_turn
from .contenders import FirstRelease, OurZino

_COUNT = 50_000
_FILL = (
    'for d in {1..500}; do mkdir "d$d"; for f in {1..100}; do echo "$d $f" > "d$d/f$f"; done; done'
)


def _find_milliseconds(folder):
    def once():
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run(["find", folder, "-printf", "%T@"], stdout=subprocess.DEVNULL, check=True)
        return 1000 * (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)

    assert sum(1 for _ in folder.glob("d*/f*")) == _COUNT
    return median(once() for _ in range(5))


async def _echo_turns(bench, zino, send):
    """Processor time: the median among no files, the first among many, and the later ones' median.

    The two kinds alternate, so that a drift in the machine's speed falls on both.
    """
    # A file's time can't show a change made in the same instant, so new files cost more to check.
    await asyncio.sleep(3)
    times = {"empty": [], "full": []}
    for channel in [*times] * 6:
        with ProcessorTime(zino) as spent:
            await shell_turn(bench, send, channel, 1)
        times[channel].append(spent.shares.total())
    return median(times["empty"][1:]), times["full"][0], median(times["full"][1:])


async def _in_a_workspace(bench, zino):
    bench.model.script(commands=[_FILL])
    with ProcessorTime(zino) as filling:
        await zino.turn("Make the files.", "full")
    bench.note(f"{zino.name}: {filling.shares.total():.0f} ms for the turn that makes the files")
    (folder,) = zino.zino.state.glob("exc/workspaces/v1/*/full.*")
    return folder, *await _echo_turns(bench, zino, zino.turn)


async def _here(bench, zino):
    for name in ("empty", "full"):
        (zino.home / name).mkdir()
    subprocess.run(["bash", "-c", _FILL], cwd=zino.home / "full", check=True)
    return zino.home / "full", *await _echo_turns(bench, zino, zino.turn_here)


async def files(bench):
    """With --here, each turn starts two programs, so there only what the files add is judged."""
    places = {"in a workspace": _in_a_workspace, "with --here": _here}
    kinds = [FirstRelease, OurZino] if FirstRelease in bench.peers else [OurZino]
    if bench.brief:
        places, kinds = {"in a workspace": _in_a_workspace}, [OurZino]
    for place, measure in places.items():
        for kind in kinds:
            with kind(bench.model) as zino:
                folder, among_none, first, later = await measure(bench, zino)
                find = _find_milliseconds(folder)
                zino.check_history()
            bench.note(
                f"{kind.name}: {first:.0f} ms for the first turn among them, "
                f"{later:.0f} for later ones, {among_none:.0f} among no files"
            )
        judged, words = (later - among_none, "more ") if measure is _here else (later, "")
        figure = f"{judged:.0f} ms {words}of CPU, {judged / find:.2f} times find's {find:.0f}"
        bench.report(f"{_COUNT:,} files {place}", figure, "at most twice", judged <= 2 * find)
