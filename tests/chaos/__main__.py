import argparse
import asyncio
import sys
import time

from . import checks
from .storm import Storm


def main():
    parser = argparse.ArgumentParser(prog="chaos")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--turns", type=int, default=1000)
    parser.add_argument("--turns-a-kill", type=float, default=5)
    options = parser.parse_args()
    storm, began, failed = Storm(options.seed, options.turns), time.monotonic(), False
    try:
        asyncio.run(storm.run(options.turns_a_kill))
        kills = storm.killer.kills
        victims = ", ".join(f"{name} {count}" for name, count in sorted(kills.items()))
        unknown = sum("Outcome unknown" in text for *_, text in storm.script.results)
        print(f"seed {options.seed}: {len(storm.sent)} turns in {time.monotonic() - began:.0f} s")
        print(f"{kills.total()} kills ({victims}); {unknown} calls with an unknown outcome")
        runs, undos = checks.job_runs(storm), storm.undos
        repeats = sum(sum(each) for way in checks.arrivals(storm).values() for each in way.values())
        print(f"{len(runs)} runs of jobs, {repeats} reports marked as repeats")
        print(f"{len(undos)} undos, {sum(bool(undo.error) for undo in undos)} cut off or refused")
        print(f"{len(storm.mail.received)} mails and {len(storm.site.seen)} posts arrived")
        for check in checks.ALL:
            breaches = list(check(storm))
            print(f"{check.__name__.replace('_', ' ')}: {len(breaches)}")
            print(*(f"  {line}\n" for line in breaches[:10]), sep="", end="")
            failed |= bool(breaches)
    finally:
        storm.close()
    if failed:
        sys.exit(f"the log and the state are in {storm.zino.folder}")
    storm.zino.remove()


main()
