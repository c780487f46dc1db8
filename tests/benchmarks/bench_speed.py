"""ZINO's speed and size beside its first release's and nanobot's. See docs/performance.md."""

import argparse
import asyncio
import compileall
import os
import resource
import subprocess
import sys
import tempfile

from speed import compared, files, loads, processes
from speed.bench import Bench
from speed.contenders import MEASURED, NANOBOT, FirstRelease, Nanobot, Skeleton
from speed.instant_model import InstantModel

from support import CHECKOUT, FIRST_RELEASE

ROWS = {
    "plain": compared.plain,
    "shell": compared.shell,
    "throughput": compared.throughput,
    "one-shot": compared.one_shot,
    "memory": compared.memory,
    "waking": compared.waking,
    "files": files.files,
    "size": compared.request_size,
    "streams": loads.streams,
    "scaling": loads.scaling,
}


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(ROWS)}; or soak")
    parser.add_argument("--alone", action="store_true", help="leave the peers out")
    parser.add_argument(
        "--brief", action="store_true", help="one round, a fifth of the turns, and no nanobot"
    )
    parser.add_argument("--turns", type=int, default=20_000, help="of the soak (%(default)s)")
    options = parser.parse_args()
    if unknown := set(options.rows) - {*ROWS, "soak"}:
        parser.error(f"there is no row {min(unknown)}; choose from {', '.join(ROWS)} and soak")
    if options.turns < 400:
        parser.error("the soak needs at least 400 turns")
    peers = {FirstRelease: FIRST_RELEASE, Skeleton: MEASURED, Nanobot: NANOBOT}
    options.peers = {} if options.alone else peers
    if options.brief:
        options.peers.pop(Nanobot, None)
    for folder in (MEASURED, *options.peers.values()):
        if not (folder / ".made").exists():
            parser.error(f"{folder} is not ready: run `make bench-speed`")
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


def compile_sources():
    """As a package's installation does, so that no process compiles a module while it is timed."""
    for root in (CHECKOUT, FIRST_RELEASE / "source"):
        for folder in [*root.glob("common"), *root.glob("zino-*")]:
            compileall.compile_dir(folder, quiet=1)


async def run(options):
    rows = ROWS | {"soak": lambda bench: loads.soak(bench, options.turns)}
    with InstantModel() as model:
        bench = Bench(model, options.peers, options.brief)
        for name in options.rows or ROWS:
            await rows[name](bench)
    return bench.missed


if __name__ == "__main__":
    options = parse_options()
    if Nanobot in options.peers:
        leave_the_network()
    keep_state_on_disk()
    compile_sources()
    processes.adopt_orphans()
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 4096), most))
    sys.exit(bool(asyncio.run(run(options))))
