"""A turn that changes nothing costs one scan, and that shortcut hides no change."""

import mmap
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from zino_common.errors import ZinoError
from zino_exc.workspace import nofollow, quota, scanning, snapshots
from zino_exc.workspace.inotify import Watch
from zino_exc.workspace.scanning import Scan, status_of
from zino_exc.workspace.snapshots import LEFT_OUT_HERE, Store
from zino_exc.workspace.statx import Statuses
from zino_exc.workspace.undo import History

MAP = "import mmap; f = open('d/a', 'r+b'); mmap.mmap(f.fileno(), 0)[:3] = b'new'"


class Project:
    """Each step has a History of its own, as after a restart."""

    def __init__(self, root, skip):
        self.root, self.path, self.skip, self.limit = root, root / "workspace", skip, 10**6
        (self.path / "d").mkdir(parents=True)
        self.sh("printf old >d/a; printf old >b; ln -s b link; mkdir -p .venv/lib")
        self.turn("true")

    @property
    def history(self):
        return History(Store(self.root / "undo", self.path, self.limit, self.skip), 7)

    def sh(self, script):
        return subprocess.check_output(["sh", "-ec", script], cwd=self.path, text=True)

    def begin(self, name):
        time.sleep(0.04)  # Younger files have no fingerprint.
        watch = Watch()
        self.history.begin(name, watch=watch)
        return watch

    def turn(self, script):
        watch = self.begin(script)
        self.sh(script)
        self.history.end(script, watch)

    def changed(self):
        return [change.path for change in self.history.diff(None).changes]


@pytest.fixture(params=[0, 1000], ids=["watched", "small"])
def watched(request, monkeypatch):
    monkeypatch.setattr(scanning, "WATCHED_FROM", request.param)
    return request.param == 0


@pytest.fixture(params=[(), LEFT_OUT_HERE], ids=["channel", "here"])
def project(request, tmp_path, watched):
    return Project(tmp_path, request.param)


def test_a_turn_that_changes_nothing_reads_no_snapshot(project, watched, monkeypatch):
    loaded, scans, load, scan = [], [], Store.load, Store.scan
    monkeypatch.setattr(Store, "load", lambda s, name: loaded.append(name) or load(s, name))
    monkeypatch.setattr(Store, "scan", lambda *given: scans.append(1) or scan(*given))
    monkeypatch.delattr(Store, "entries")
    project.turn("cat b; ls -R")
    assert "index.json" not in loaded and len(scans) == (1 if watched else 2)
    with pytest.raises(ZinoError, match="no turn"):
        project.changed()


@pytest.mark.parametrize(
    "script",
    [
        "printf new >d/a",
        "cp -p d/a .venv/a; printf new >d/a; touch -r .venv/a d/a; rm .venv/a",
        "ln d/a c; printf new >c; rm c",
        "ln d/a .venv/lib/c; printf new >.venv/lib/c; rm .venv/lib/c",
        f'{sys.executable} -c "{MAP}"',
        "chmod 700 d/a",
        "rm d/a",
    ],
)
def test_however_a_turn_changes_a_file_it_is_undone(project, script):
    before = project.sh("stat -c %a d/a; cat d/a")
    project.turn(script)
    assert project.changed() == ["d/a"]
    assert project.history.undo(None, force=False).turn_id == script
    assert project.sh("stat -c %a d/a; cat d/a") == before


def test_a_change_behind_more_events_than_the_kernel_keeps_is_seen(project):
    watch = project.begin("1")
    for _ in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())):
        os.utime(project.path / "d")
        os.utime(project.path)
    (project.path / "b").write_text("new")
    project.history.end("1", watch)
    assert project.changed() == ["b"]


def test_what_no_watch_sees_between_turns_is_in_the_next_snapshot(project):
    with (project.path / "b").open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        project.turn("true")
        project.sh("ln d/a ../twin; printf out >../twin; rm ../twin")
        mapped[:] = b"out"
        project.turn("rm b d/a")
    project.history.undo(None, force=False)
    assert project.sh("cat b d/a") == "outout"


def test_a_turn_whose_end_never_came_is_recorded_under_its_own_id(project):
    project.begin("cut off")
    project.sh("printf new >b")
    project.turn("true")
    assert project.history.undo("cut off", force=False).turn_id == "cut off"
    assert project.sh("cat b") == "old"


def test_a_snapshot_is_not_taken_over_after_a_reboot(project, monkeypatch):
    (project.root / "undo/unchanged.json").write_text("")
    monkeypatch.setattr(snapshots, "_boot_id", lambda: "another")
    project.turn("rm b")
    assert project.changed() == ["b"]


def test_a_file_is_saved_once_the_limit_allows(project):
    project.limit = 100
    project.sh("seq 1000 >big")
    project.turn("true")
    project.limit = 10**6
    project.turn("rm big")
    assert project.history.undo(None, force=False).not_reverted == []


def test_a_watch_that_the_kernel_refuses_is_never_quiet(tmp_path):
    watch = Watch()
    watch.start()
    assert watch.is_quiet
    watch.add(2**20)
    assert not watch.is_quiet


def test_the_quota_counts_each_entry_and_a_linked_file_once(tmp_path):
    (tmp_path / "closed").mkdir()
    (tmp_path / "closed/a").write_bytes(os.urandom(2**20))
    (tmp_path / "b").hardlink_to(tmp_path / "closed/a")
    (tmp_path / "closed").chmod(0)
    assert quota.Meter(tmp_path).measure() == Scan(tmp_path).used == 2**20 + 2 * 4096


def test_a_scan_gives_what_lstat_gives(tmp_path):
    (tmp_path / "d").mkdir()
    (tmp_path / "link").symlink_to("d")
    os.mkfifo(tmp_path / "pipe")
    for number, name in enumerate([os.fsdecode(b"\xff"), "a\nb", *map(str, range(1100))]):
        (tmp_path / "d" / name).write_text("x" * number)
    os.utime(tmp_path / "d/1", ns=(0, -1_500_000_000))
    os.utime(tmp_path / "d/2", ns=(0, 10**19 + 1))
    wanted = {str(p.relative_to(tmp_path)): status_of(p.lstat()) for p in tmp_path.rglob("*")}
    assert dict(Scan(tmp_path, keep=2000).entries()) == wanted


@pytest.mark.parametrize(("names", "found"), [(["gone", "a"], {"a": 3}), (["gone"], {})])
def test_a_file_that_has_gone_since_the_listing_is_left_out(tmp_path, names, found):
    (tmp_path / "a").write_text("abc")
    with nofollow.folder(tmp_path) as folder:
        statuses = Statuses(folder, names)
    assert dict(zip(statuses.names, statuses.column("size"), strict=True)) == found
