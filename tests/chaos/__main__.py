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
        kills = ", ".join(f"{name} {count}" for name, count in sorted(storm.kills.items()))
        unknown = sum("Outcome unknown" in text for *_, text in storm.script.results)
        print(f"seed {options.seed}: {options.turns} turns in {time.monotonic() - began:.0f} s")
        print(f"{storm.kills.total()} kills ({kills}); {unknown} calls with an unknown outcome")
        for check in checks.ALL:
            breaches = list(check(storm))
            print(f"{check.__name__.replace('_', ' ')}: {len(breaches)}")
            print(*(f"  {line}\n" for line in breaches[:10]), sep="", end="")
            failed |= bool(breaches)
    finally:
        storm.zino.stop()
    if failed:
        sys.exit(f"the log and the state are in {storm.zino.folder}")
    storm.zino.remove()


main()
