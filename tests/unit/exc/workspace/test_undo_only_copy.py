"""Undo never destroys the only copy of what a turn found, and names what it leaves."""

import itertools
import multiprocessing
import os
import subprocess
import sys
import time

import pytest

from zino_common.errors import ZinoError
from zino_exc.workspace.snapshots import LEFT_OUT_HERE, Store
from zino_exc.workspace.undo import History

LISTING = "find . -printf '%p %y %m\n' | sort; find . -type f -exec cksum {} + | sort"


class Project:
    """data/big and data/huge are too large to be saved."""

    def __init__(self, root):
        self.path = root / "workspace"
        self.path.mkdir(parents=True)
        self.history = History(Store(root / "undo", self.path, 1000, LEFT_OUT_HERE), 7)
        self.sh("mkdir data; seq 3000 >data/big; seq 4000 >data/huge; echo s >data/small")
        self.sh("echo n >notes; touch -d yesterday data/big data/huge")

    def sh(self, script):
        return subprocess.check_output(["sh", "-ec", script], cwd=self.path, text=True)

    def turn(self, script):
        time.sleep(0.02)  # Files are dated by a coarse clock.
        self.history.begin(script)
        self.sh(script)
        self.history.end()


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.mark.parametrize(
    "script",
    [
        "mv data/big data/big2",
        "mv data old; chmod 500 old",
        "mv data/big notes",
        "mv data/big data/big.1; echo new >data/big",
        "cd data; mv big t; mv huge big; mv t huge",
        "mv data/big t; mkdir data/big; mv t data/big/inside",
        "mv data/big t; mv data old; mv t data",
    ],
)
def test_an_unsaved_file_is_moved_back_even_if_undo_is_killed_at_any_step(tmp_path, script):
    def undo_until(step):
        steps = itertools.count()
        changing = ("os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.chmod")
        sys.addaudithook(lambda event, _: event in changing and next(steps) == step and os._exit(9))
        done = project.history.undo(None, force=False)
        assert done.not_reverted == done.kept == []

    for step in itertools.count():
        project = Project(tmp_path / str(step))
        before = project.sh(LISTING)
        project.turn(script)
        child = multiprocessing.get_context("fork").Process(target=undo_until, args=[step])
        child.start()
        child.join()
        assert child.exitcode in (0, 9)
        if child.exitcode:
            project.history.undo(None, force=False)
        assert project.sh(LISTING) == before
        if not child.exitcode:
            break


def test_the_moves_of_two_turns_are_taken_back_one_by_one(project):
    before = project.sh(LISTING)
    project.turn("mv data old")
    project.turn("mv old older")
    for _ in range(2):
        project.history.undo(None, force=False)
    assert project.sh(LISTING) == before


@pytest.mark.parametrize(
    ("script", "kept", "read"),
    [
        ("mkdir new; cp data/big new/copy; rm data/big", "new/copy", "cat"),
        ("gzip data/big", "data/big.gz", "zcat"),
        ("mv data/big moved; echo more >>moved", "moved", "head -3000"),
        ("gzip <data/big >notes; rm data/big", "notes.kept", "zcat"),
        ("rm notes; mkdir notes; cp data/big notes; rm data/big", "notes.kept", "grep -rh ."),
    ],
)
def test_what_could_be_the_copy_of_a_lost_file_is_kept_and_named(project, script, kept, read):
    project.turn(f"{script}; echo t >data/small; touch empty")
    with pytest.raises(ZinoError, match="too large to be saved: data/big;"):
        project.history.undo(None, force=False)
    done = project.history.undo(None, force=True)
    assert project.sh(f"{read} {kept}") == project.sh("seq 3000")
    assert (done.not_reverted, done.kept) == (["data/big"], [kept])
    reverted = {change.path for change in done.changes}
    assert reverted - {"notes", "notes/big"} == {"data/small", "empty"}
    assert project.sh("cat notes data/small; test ! -e empty") == "n\ns\n"


def test_a_file_with_only_the_inode_and_size_of_a_lost_one_does_not_pass_for_it(project):
    project.turn("mv data/big other; printf x | dd of=other conv=notrunc status=none")
    done = project.history.undo(None, force=True)
    assert (done.not_reverted, done.kept) == (["data/big"], ["other"])


def test_another_name_that_a_lost_file_always_had_is_not_taken_from_it(project):
    project.sh("ln data/big twin")
    project.turn("rm data/big")
    project.history.undo(None, force=True)
    assert project.sh("cat twin") == project.sh("seq 3000")


def test_what_no_snapshot_holds_is_named_if_it_stays_in_a_folder_that_the_turn_made(project):
    project.sh("mkdir -p web/app/node_modules; echo a >web/a; echo n >web/app/node_modules/n")
    project.turn("mv web site")
    assert project.history.undo(None, force=False).kept == ["site/app/node_modules"]
    assert project.sh("cat web/a site/app/node_modules/n") == "a\nn\n"


@pytest.mark.parametrize("then", ["true", "mkdir .venv", "touch old/new"])
def test_a_folder_that_no_snapshot_holds_is_kept_under_its_new_name(project, then):
    project.sh("mkdir -p .venv/lib; echo patched >.venv/lib/a.py; touch -d yesterday .venv/lib/*")
    project.turn(f"mv .venv old; {then}; echo a >added")
    done = project.history.undo(None, force=False)
    assert project.sh("cat old/lib/a.py; test ! -e added") == "patched\n"
    assert done.kept == ["old"]


def test_what_was_moved_out_of_such_a_folder_is_kept(project):
    project.sh("mkdir -p node_modules/foo; echo patched >node_modules/foo/i.js")
    project.turn("mkdir vendor; mv node_modules/foo vendor; touch vendor/new")
    assert project.history.undo(None, force=False).kept == ["vendor/foo"]
    assert project.sh("cat vendor/foo/i.js; ls vendor") == "patched\nfoo\n"


@pytest.mark.parametrize(
    "script",
    [
        "rm -r __pycache__; mkdir new __pycache__; mv data/big notes new",
        "mkdir new; echo a >new/a; touch -d yesterday new/a",
    ],
)
def test_old_dates_and_reused_inodes_keep_nothing(project, script):
    project.sh("mkdir __pycache__")
    before = project.sh(LISTING)
    project.turn(script)
    assert project.history.undo(None, force=False).kept == []
    assert project.sh(LISTING) == before


@pytest.mark.parametrize("since", ["echo broken >data/big", "rm data/big", "true"])
def test_a_backup_is_kept_once_its_original_has_changed_or_gone(project, since):
    project.turn("gzip <data/big >big.gz; echo small >added")
    project.sh(since)
    kept = project.history.undo(None, force=False).kept
    assert kept == ["big.gz"] * (since != "true")
    assert project.sh("ls").split() == [*kept, "data", "notes"]


def test_a_file_that_was_moved_back_has_not_changed_since_the_turn_that_made_it(project):
    project.turn("seq 5000 >new")
    project.turn("mv new newer")
    for _ in range(2):
        project.history.undo(None, force=False)
    assert project.sh("ls").split() == ["data", "notes"]
