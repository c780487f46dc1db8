"""ZINO's speed and size beside nanobot's, against an instant model. See docs/performance.md."""

import argparse
import asyncio
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from speed import compared, loads
from speed.bench import Bench
from speed.instant_model import InstantModel

from support import CHECKOUT

NANOBOT = Path(os.environ.get("NANOBOT", CHECKOUT / ".venv/nanobot")).absolute()

ROWS = {
    "plain": compared.plain,
    "shell": compared.shell,
    "throughput": compared.throughput,
    "one-shot": compared.one_shot,
    "memory": compared.memory,
    "size": compared.request_size,
    "streams": loads.streams,
    "scaling": loads.scaling,
}


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(ROWS)}; or soak")
    parser.add_argument("--alone", action="store_true", help="leave nanobot out")
    parser.add_argument("--turns", type=int, default=20_000, help="of the soak (%(default)s)")
    options = parser.parse_args()
    if unknown := set(options.rows) - {*ROWS, "soak"}:
        parser.error(f"there is no row {min(unknown)}; choose from {', '.join(ROWS)} and soak")
    if options.turns < 400:
        parser.error("the soak needs at least 400 turns")
    if not options.alone and not any(NANOBOT.glob("tiktoken/*")):
        parser.error(f"{NANOBOT} is not ready: run `make .venv/nanobot/.made`, or pass --alone")
    return options


def leave_the_network():
    """Start again where there is only loopback, so that nanobot can neither call out nor wait."""
    if "BENCH_APART" not in os.environ:
        apart = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--setenv", "BENCH_APART", "1"]
        os.execvp("bwrap", [*apart, "--die-with-parent", *sys.orig_argv])


def keep_state_on_disk():
    """/tmp is often in memory, where a commit costs nothing."""
    tempfile.tempdir = os.environ.get("BENCH_DIR", "/var/tmp")
    asked = ["stat", "--file-system", "--format=%T", tempfile.tempdir]
    if subprocess.check_output(asked, text=True).strip() in ("tmpfs", "ramfs"):
        sys.exit(f"{tempfile.tempdir} is in memory; set BENCH_DIR to a folder on a disk")


async def run(options):
    rows = ROWS | {"soak": lambda bench: loads.soak(bench, options.turns)}
    with InstantModel() as model:
        bench = Bench(model, None if options.alone else NANOBOT)
        for name in options.rows or ROWS:
            await rows[name](bench)
    return bench.missed


if __name__ == "__main__":
    options = parse_options()
    if not options.alone:
        leave_the_network()
    keep_state_on_disk()
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 4096), most))
    sys.exit(bool(asyncio.run(run(options))))
