"""What undo saves when it can't save all, and what it says of the rest."""

import os
import subprocess
from pathlib import Path

import pytest

from support.faults import SmallDisks
from support.here import folder as folder
from support.here import told
from support.model import Model, bash, call
from support.zino import Zino

MIB = 2**20


@pytest.fixture(scope="module")
def cramped():
    zino = Zino(Model())
    zino.disks = SmallDisks(zino)
    with zino.running():
        zino.exc = Path(f"/proc/{zino.process.pid}/root{zino.state}/exc")
        yield zino


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def test_a_snapshot_that_does_not_fit_is_told_of_once_and_nothing_of_it_stays(cramped, channel):
    zino = cramped
    zino.run_tool(bash("true"), channel_id=channel)
    (workspace,) = zino.exc.glob("workspaces/*/*/*")
    for number in range(7):
        (workspace / f"f{number}").write_bytes(os.urandom(MIB * 9 // 8 if number else 1000))
    zino.model.script(bash("ls"), bash("ls"), "Done.")
    done = zino.cli("-c", channel, "Go.")
    assert done.stderr.count("without undo for f1, f2, f3, f4, f5 and 1 more") == 1
    assert done.stderr.index("nearly full") < done.stderr.index("[bash]")
    assert told(zino).count("without undo") == 1
    assert "f6" in zino.model.last_result
    assert size_of(zino.exc / "undo") < 1000
    zino.run_tool(bash("rm f0"), channel_id=channel)
    assert zino.op("workspace.undo", channel_id=channel)["changes"][0]["path"] == "f0"
    assert zino.op("channel.delete", channel_id=channel)["type"] == "done"


def test_commands_run_when_not_even_a_folder_can_be_made(make_zino):
    zino = make_zino()
    (zino.state / "exc").mkdir(parents=True)
    script = 'mount -t tmpfs -o size=16m,nr_inodes=200 tmpfs "$0/exc"; exec "$@"'
    zino.command = ["unshare", "-rm", "sh", "-ec", script, zino.state, *zino.command]
    zino.start()
    assert zino.run_tool(call("write", path="junk", content="x"), channel_id="c").startswith("Wro")
    exc = Path(f"/proc/{zino.process.pid}/root{zino.state}/exc")
    subprocess.run(["rm", "-rf", exc / "packages", exc / "skills", exc / "undo"], check=True)
    for number in range(os.statvfs(exc).f_ffree):
        (exc / str(number)).touch()
    assert "No space" in zino.run_tool(bash("ls"), channel_id="new")  # And the turn goes on.
    said = zino.run_tool(bash("ls; ! mkdir new && rm junk"), channel_id="c")
    assert said.startswith("junk\n") and "No space" in said and "without undo" in said
    assert list(exc.glob("workspaces/*/*/*/*")) == []


def test_a_small_file_is_saved_however_much_data_comes_before_it(make_zino):
    zino = make_zino(limits={"workspace_mb": 1}).start()
    zino.run_tool(bash("mkdir data src; printf 'print(1)\n' >src/main.py"), channel_id="c")
    (workspace,) = zino.state.glob("exc/workspaces/*/*/*")
    for number in range(4):
        with (workspace / f"data/{number}").open("w") as file:
            file.truncate(MIB // 4)
    for block, warned in (
        (call("write", path="src/main.py", content="gone"), False),
        (bash("for f in */*.py; do echo gone >$f; done"), True),
    ):
        zino.model.script(block, "Done.")
        events = zino.events("Go.", channel_id="c")
        (start,) = (event for event in events if event["type"] == "tool_start")
        assert ("without undo for data/3: too large" in str(start.get("warning"))) == warned
        assert (workspace / "src/main.py").read_text().startswith("gone")
        assert zino.op("workspace.undo", channel_id="c")["type"] == "done"
        assert (workspace / "src/main.py").read_text() == "print(1)\n"


def test_here_warns_before_it_changes_a_file_too_large_to_save(zino, folder):
    with open("huge", "w") as file:
        file.truncate(300 * MIB)
    Path("small").write_text("old")
    zino.model.script(bash("echo new >small"), bash("rm huge"), "Done.")
    said = zino.cli("--here", "Go.").stderr
    assert said.count("without undo for huge") == 1
    assert said.index("without undo") < said.index("[bash]")
    assert "without undo for huge" in told(zino)
    assert "huge stays changed" in zino.cli("undo", "--here", "--force").stderr
    assert Path("small").read_text() == "old"


def test_here_saves_a_file_that_it_edits_among_installed_ones(zino, folder):
    Path("node_modules/a").mkdir(parents=True)
    Path("node_modules/a/index.js").write_text("old")
    zino.model.script(call("edit", path="node_modules/a/index.js", old="old", new="new"), "Done.")
    assert "undo" not in zino.cli("--here", "Go.").stderr.lower()
    assert zino.cli("undo", "--here").returncode == 0
    assert Path("node_modules/a/index.js").read_text() == "old"


def test_here_moves_an_unsaved_file_back_and_names_what_stays(zino, folder):
    Path("web/node_modules").mkdir(parents=True)
    with open("web/huge", "w") as file:
        file.truncate(300 * MIB)
    zino.model.script(bash("mv web site"), "Done.")
    zino.cli("--here", "Go.")
    assert "site/node_modules is kept" in zino.cli("undo", "--here").stderr
    assert Path("web/huge").stat().st_size == 300 * MIB


def test_among_many_files_a_shell_that_writes_through_a_mapping_is_undone(zino, channel):
    zino.run_tool(bash("touch {1..1100}; printf old >f"), channel_id=channel)
    code = "import mmap; f = open('f', 'r+b'); m = mmap.mmap(f.fileno(), 0); print('mapped'); "
    code += "m[:] = input().encode(); print('written'); input()"
    assert "mapped" in zino.run_tool(
        call("shell", command=f'python3 -c "{code}"'), channel_id=channel
    )
    zino.run_tool(call("shell", action="type", text="new", seconds=1), channel_id=channel)
    changes = zino.op("workspace.undo", channel_id=channel)["changes"]
    assert [change["path"] for change in changes] == ["f"]
    assert zino.run_tool(bash("cat f"), channel_id=channel) == "old"
