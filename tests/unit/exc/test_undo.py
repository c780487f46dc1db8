import os
import shutil

import pytest

from zino_common.errors import ZinoError
from zino_exc import snapshots
from zino_exc.snapshots import Store
from zino_exc.undo import History


@pytest.fixture
def store(tmp_path):
    (tmp_path / "workspace").mkdir()
    return Store(tmp_path / "undo", tmp_path / "workspace", limit=1000)


def turn(store, name, change):
    History(store, 7).begin(name)
    change()
    History(store, 7).end(name)


def test_an_unchanged_file_is_not_read_again(store, monkeypatch):
    monkeypatch.setattr(snapshots, "_SETTLED_NS", 0)
    (store.workspace / "f").write_text("one")
    first = store.take()
    monkeypatch.delattr(Store, "_save")
    assert store.take() == first


def test_a_change_that_keeps_the_size_and_the_time_is_seen(store):
    file = store.workspace / "f"
    file.write_text("one")
    times, first = (file.stat().st_atime_ns, file.stat().st_mtime_ns), store.take()
    file.write_text("two")
    os.utime(file, ns=times)
    assert store.take() != first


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
