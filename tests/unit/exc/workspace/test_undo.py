import hashlib
import itertools
import multiprocessing
import os
import random
import shutil
import subprocess
import sys
import time

import pytest

from zino_common.errors import ZinoError
from zino_exc.workspace import scanning, snapshots
from zino_exc.workspace.recording import Recording
from zino_exc.workspace.snapshots import Store
from zino_exc.workspace.undo import History


@pytest.fixture
def store(tmp_path):
    (tmp_path / "workspace").mkdir()
    return Store(tmp_path / "undo", tmp_path / "workspace", limit=1000)


def take(store):
    return store.take(store.scan(), (), History(store, 7).prune)


def turn(store, name, change):
    History(store, 7).begin(name)
    change()
    History(store, 7).end(name)


def test_an_unchanged_file_is_not_read_again(store, monkeypatch):
    monkeypatch.setattr(scanning, "_SETTLING_NS", 0)
    (store.workspace / "f").write_text("one")
    first = take(store)
    monkeypatch.delattr(Store, "_save")
    assert take(store) == first


def test_what_a_turn_wrote_is_not_read_again_by_the_next(store, monkeypatch):
    monkeypatch.setattr(scanning, "_SETTLING_NS", 0)
    turn(store, "1", lambda: (store.workspace / "f").write_text("one"))
    monkeypatch.delattr(Store, "_save")
    turn(store, "2", (store.workspace / "f").unlink)
    History(store, 7).undo(None, force=False)
    assert (store.workspace / "f").read_text() == "one"


def test_what_a_turn_wrote_and_the_user_changed_is_saved_anew(store, monkeypatch):
    monkeypatch.setattr(scanning, "_SETTLING_NS", 0)
    turn(store, "1", lambda: (store.workspace / "f").write_text("one"))
    (store.workspace / "f").write_text("other")
    turn(store, "2", (store.workspace / "f").unlink)
    History(store, 7).undo(None, force=False)
    assert (store.workspace / "f").read_text() == "other"


def test_what_a_turn_wrote_holds_no_more_than_the_limit(store, monkeypatch):
    monkeypatch.setattr(scanning, "_SETTLING_NS", 0)
    for name in "ab":
        turn(store, name, lambda name=name: (store.workspace / name).write_text(name * 600))
    assert sum(store.objects.sizes[digest] for digest in store.indexed()) == 600


def test_a_copy_that_a_power_cut_left_short_is_made_again(store, monkeypatch):
    monkeypatch.setattr(scanning, "_SETTLING_NS", 0)
    (store.workspace / "f").write_text("one")
    store.objects.path(take(store)["f"].content).write_bytes(b"")
    store = Store(store.folder, store.workspace, store.limit)
    turn(store, "1", (store.workspace / "f").unlink)
    History(store, 7).undo(None, force=False)
    assert (store.workspace / "f").read_text() == "one"


@pytest.mark.parametrize("saved_by", ["a turn's end", "a snapshot"])
def test_a_folder_swapped_after_the_scan_lends_no_file_its_content(store, monkeypatch, saved_by):
    def write():
        for name in "ab":
            (store.workspace / name).mkdir()
            (store.workspace / name / "f").write_text(name)

    def swap():
        for old, new in ("at", "ba", "tb"):
            (store.workspace / old).rename(store.workspace / new)

    def save_swapped(*arguments):
        swap()
        found = save(*arguments)
        swap()
        return found

    monkeypatch.setattr(scanning, "_SETTLING_NS", 0)
    save = Store._save
    with monkeypatch.context() as patch:
        patch.setattr(Store, "_save", save_swapped)
        if saved_by == "a snapshot":
            write()
            take(store)
        else:
            turn(store, "1", write)
    turn(store, "2", (store.workspace / "a/f").unlink)
    History(store, 7).undo(None, force=False)
    assert (store.workspace / "a/f").read_text() == "a"


def test_no_copy_stays_of_what_an_undone_turn_wrote(store, monkeypatch):
    monkeypatch.setattr(scanning, "_SETTLING_NS", 0)
    (store.workspace / "old").write_text("one")
    turn(store, "1", lambda: (store.workspace / "new").write_text("two"))
    History(store, 7).undo(None, force=False)
    History(store, 7).prune()
    assert [copy.read_text() for copy in store.folder.glob("objects/*")] == ["one"]


def test_a_damaged_copy_is_named_as_that(store):
    (store.workspace / "f").write_text("one")
    turn(store, "1", (store.workspace / "f").unlink)
    (copy,) = store.folder.glob("objects/*")
    copy.write_bytes(bytes(3))
    with pytest.raises(ZinoError, match="the saved copy is damaged: f; use --force"):
        History(store, 7).undo(None, force=False)


def test_a_change_that_keeps_the_size_and_the_time_is_seen(store):
    file = store.workspace / "f"
    file.write_text("one")
    times, first = (file.stat().st_atime_ns, file.stat().st_mtime_ns), take(store)
    file.write_text("two")
    os.utime(file, ns=times)
    assert take(store) != first


def test_a_forced_undo_does_not_write_through_a_link_that_came_later(store, tmp_path):
    folder, private = store.workspace / "a", tmp_path / "private"
    folder.mkdir()
    private.mkdir()
    (folder / "f").write_text("one")
    turn(store, "1", (folder / "f").unlink)
    shutil.rmtree(folder)
    folder.symlink_to(private)
    with pytest.raises(ZinoError, match="changed since"):
        History(store, 7).undo(None, force=False)
    History(store, 7).undo(None, force=True)
    assert ((folder / "f").read_text(), os.listdir(private)) == ("one", [])


def test_a_file_that_was_too_large_to_save_is_not_silently_lost(store):
    (store.workspace / "big").write_text("x" * 2000)
    turn(store, "1", (store.workspace / "big").unlink)
    with pytest.raises(ZinoError, match="too large to be saved: big"):
        History(store, 7).undo(None, force=False)


def test_old_turns_are_forgotten_when_they_take_too_much_or_expire(store):
    for name in "12345":
        turn(store, name, lambda name=name: (store.workspace / "f").write_text(name * 400))
    assert History(store, 7).diff("4").turn_id == "4"
    with pytest.raises(ZinoError):
        History(store, 7).diff("3")
    History(store, 0).prune()
    assert len(os.listdir(store.folder / "objects")) == 1


def test_a_turn_cannot_escape_undo_by_making_too_many_files(store, monkeypatch):
    def wreck():
        (store.workspace / "z").write_text("wrecked")
        for name in "abcde":
            (store.workspace / name).touch()

    monkeypatch.setattr(snapshots, "MAX_ENTRIES", 3)
    (store.workspace / "z").write_text("kept")
    turn(store, "1", wreck)
    History(store, 7).undo(None, force=False)
    assert (store.workspace / "z").read_text() == "kept"


def stored(store):
    return sum(path.stat().st_size for path in (store.folder / "objects").iterdir())


def test_what_the_user_rebuilds_between_turns_does_not_pile_up(store):
    for name in "12345":
        (store.workspace / "built").write_text(name * 100)
        turn(store, name, lambda: None)
    assert stored(store) == 100


def test_the_store_never_holds_more_than_twice_the_limit_and_the_last_turn_can_be_undone(store):
    chance = random.Random(1)

    def scribble():
        for name in chance.sample("abcdef", 3):
            (store.workspace / name).write_bytes(chance.randbytes(chance.randrange(1, 700)))

    for number in map(str, range(60)):
        scribble()
        history, target = History(store, 7), store.workspace / chance.choice("abcdef")
        target.touch()
        history.begin(number)
        assert history.include(number, [target.name]) == set()
        assert stored(store) <= 2 * store.limit
        old = target.read_bytes()
        target.write_text(number)
        scribble()
        history.end()
        assert stored(store) <= 2 * store.limit
        if chance.random() < 0.3:
            history.undo(number, force=True)
            assert target.read_bytes() == old


def test_a_file_that_only_lost_its_place_in_the_snapshot_is_no_change(store):
    (store.workspace / "z").write_text("z" * 900)
    turn(store, "1", lambda: (store.workspace / "a").write_text("a" * 900))
    assert [change.path for change in History(store, 7).undo(None, force=False).changes] == ["a"]


def test_a_file_is_saved_for_writing_in_a_workspace_of_too_many(store, monkeypatch):
    monkeypatch.setattr(snapshots, "MAX_ENTRIES", 3)
    for name in "abcde":
        (store.workspace / name).write_text("old")
    recording, history = Recording("1"), History(store, 7)
    assert "without undo: the workspace has over 3 files" in recording.before_running(history, "ls")
    for path in ("e", "new/f"):
        assert recording.before_writing(history, path) is None
        (store.workspace / path).parent.mkdir(exist_ok=True)
        (store.workspace / path).write_text("new")
    history.undo(None, force=False)
    assert [path.read_text() for path in store.workspace.iterdir()] == ["old"] * 5


def test_a_file_that_code_names_is_saved_first(store):
    for name in "ab":
        (store.workspace / name).write_text(name * 900)
    warning = Recording("1").before_running(History(store, 7), "wc ./b >/dev/null")
    assert "without undo for a:" in warning


def test_a_copy_that_was_cut_short_is_not_restored(store):
    (store.workspace / "f").write_text("old")
    turn(store, "1", lambda: (store.workspace / "f").write_text("new"))
    (store.folder / "objects" / hashlib.sha256(b"old").hexdigest()).write_text("")
    assert History(store, 7).undo(None, force=True).not_reverted == ["f"]
    assert (store.workspace / "f").read_text() == "new"


def test_an_undo_that_is_killed_at_any_step_is_finished_by_the_next(tmp_path):
    def sh(script):
        return subprocess.check_output(["sh", "-ec", script], cwd=store.workspace)

    def undo_until(step):
        steps = itertools.count()
        changing = ("os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.symlink", "os.chmod")
        sys.addaudithook(lambda event, _: event in changing and next(steps) == step and os._exit(9))
        History(store, 7).undo(None, force=False)

    listing = "find . -printf '%p %y %m %l\n' | sort; grep -r . | sort"
    for step in itertools.count():
        (tmp_path / f"workspace{step}").mkdir()
        store = Store(tmp_path / f"undo{step}", tmp_path / f"workspace{step}", limit=1000)
        sh("echo 1 >a; echo 2 >b; ln -s a link; mkdir -m 700 c d; echo 3 >c/f; echo 4 >d/f")
        before = sh(listing)
        turn(store, "1", lambda: sh("echo 5 >a; rm -r b c d; mkdir b; touch b/f c; ln -sf b link"))
        child = multiprocessing.get_context("fork").Process(target=undo_until, args=[step])
        child.start()
        child.join()
        if child.exitcode:
            History(store, 7).undo(None, force=False)
        assert sh(listing) == before
        if not child.exitcode:
            break
    assert step > 10


def test_snapshots_of_version_1_are_undone(store):
    old, new = (hashlib.sha256(text).hexdigest() for text in (b"old", b"new"))
    for folder in ("objects", "turns"):
        (store.folder / folder).mkdir(parents=True)
    (store.folder / "objects" / old).write_text("old")
    (store.folder / "objects" / new).write_text("new")
    changes = {"f": [["file", 0o644, old], ["file", 0o644, new]]}
    store.dump(f"turns/{time.time_ns()}.json", {"turn_id": "1", "changes": changes})
    store.dump("open.json", {"turn_id": "2", "before": {"f": ["file", 0o644, new]}})
    store.dump("index.json", {"f": ["1 3 4 5", new]})
    for name, text in (("2", "new"), ("1", "old")):
        assert History(store, 7).undo(None, force=False).turn_id == name
        assert (store.workspace / "f").read_text() == text
