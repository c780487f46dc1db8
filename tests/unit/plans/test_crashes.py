"""The real program, ended before each of its acts in turn, and then again while it recovers."""

import json
import os
import stat
import subprocess
import sys
from dataclasses import asdict
from itertools import count

import zino_plans
from zino_plans import paths
from zino_plans.plan import Step
from zino_plans.record import Entry, Record, load

# Each try is a fork, as starting Python would take most of the time.
SERVER = """
import json, os, sys
from zino_plans import orders
ACTS = ("os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.chmod", "os.symlink")
def crash(event, arguments):
    global left
    if event in ACTS or (event == "subprocess.Popen" and arguments[1][0] == "cp"):
        if (left := left - 1) == 0:
            os._exit(9)
run = orders.timer.programs.run
orders.timer.programs.run = lambda *w, **k: "" if w[0] == "sync" else run(*w, **k)
for line in sys.stdin:
    left, order = json.loads(line)
    reading, writing = os.pipe()
    if not (child := os.fork()):
        os.write(writing, json.dumps(order).encode() + b"\\n")
        os.dup2(reading, 0), os.dup2(os.open(os.devnull, os.O_WRONLY), 1), os.setsid()
        sys.addaudithook(crash)
        orders.serve()
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
    os.close(reading), os.close(writing)
"""


def state(folder):
    def of(path):
        mode = path.lstat().st_mode
        return mode, path.read_bytes() if stat.S_ISREG(mode) else os.path.realpath(path)

    return {path: of(path) for path in folder.rglob("*")}


def planned(site):
    steps = [
        Step("edit", f"{site}/conf", "a", "b"),
        Step("edit", f"{site}/conf", "b", "c"),
        Step("write", f"{site}/new/deep/file", content="new", mode="600"),
        Step("remove", f"{site}/old"),
        Step("link", f"{site}/link", target="new"),
        Step("chmod", f"{site}/conf", mode="600"),
    ]
    record = Record("1" * 20, "Change it", list(map(Entry, steps)), uid=os.geteuid())
    record.files = {step.path: paths.fingerprint(step.path) for step in steps}
    return record


def test_a_crash_at_any_point_ends_in_the_old_state_or_the_new(tmp_path):
    (site := tmp_path / "site").mkdir()
    (site / "conf").write_text("a")
    (site / "old").mkdir()
    (site / "old/data").write_text("data")
    (site / "link").symlink_to("old")
    old, pipe = state(site), subprocess.PIPE
    words = [sys.executable, "-c", SERVER]
    with subprocess.Popen(words, stdin=pipe, stdout=pipe, text=True) as server:

        def crashes(at, do, **order):
            print(json.dumps([at, {"do": do, **order}]), file=server.stdin, flush=True)
            status = int(server.stdout.readline())
            assert status in (0, 9)
            return status == 9

        def take_back(folder, at=0):
            return crashes(at, "undo", folders=[str(folder)], adopted={}, force=False)

        def apply(folder, at=0):
            return crashes(at, "apply", folder=str(folder), plan=asdict(planned(site)))

        def require_the_old_state(folder):
            if (folder / "record.json").exists():
                is_settled = load(folder).state in ("applied", "reverted")
                assert is_settled or folder.with_suffix(zino_plans.OPEN).exists()
                take_back(folder)
                assert (load(folder).state, load(folder).stays) == ("reverted", [])
            assert state(site) == old, folder

        for forward in count(1):
            crashed = apply(folder := tmp_path / f"plans/forward-{forward}", forward)
            if not crashed:
                new = state(site)
            require_the_old_state(folder)
            if not crashed:
                break
        for back in count(1):
            apply(folder := tmp_path / f"plans/back-{back}")
            crashed = take_back(folder, back)
            assert load(folder).state != "applied" or state(site) == new
            require_the_old_state(folder)
            if not crashed:
                break
    assert new != old and min(forward, back) > 20
