"""A backup is made while ZINO runs, and a restore believes nothing in it."""

import io
import json
import os
import sqlite3
import tarfile

import pytest

from support.model import bash
from zino_cli.admin.archive.layout import Installation
from zino_cli.admin.archive.restore import restore
from zino_common.errors import ZinoError


def test_a_restore_brings_back_what_a_running_zino_held(make_zino, tmp_path):
    zino = make_zino(files={"prompts/personality.md": "Be brief.", "unrelated": ""}).start()
    (tmp_path / "outside").write_text("not ZINO's")
    made = f"echo fig > a; ln -s {tmp_path} out; mkfifo pipe; echo x > $'b\\xff\\n.db'"
    zino.run_tool(bash(made), channel_id="kept")
    file, config = tmp_path / "zino.tar.gz", ("--config", zino.config)
    done = zino.cli("backup", file, *config)
    assert (done.returncode, file.stat().st_mode & 0o777) == (0, 0o600), done.stderr
    with tarfile.open(file) as tar:
        assert not [name for name in tar.getnames() if name.endswith(("outside", "unrelated"))]
    assert "stop it first" in zino.cli("restore", file, *config).stderr

    zino.op("channel.rename", channel_id="kept", to="later")
    zino.write("prompts/personality.md", "Ramble.")
    zino.stop()
    done = zino.cli("--json", "restore", file, *config)
    old_config, old_state = json.loads(done.stdout)["kept"]
    assert (zino.folder / old_config / "prompts/personality.md").read_text() == "Ramble."
    assert (zino.folder / old_state / "mem/memory.db").exists()
    assert (zino.folder / "prompts/personality.md").read_text() == "Be brief."

    zino.start()
    assert [c["channel_id"] for c in zino.op("channel.list")["channels"]] == ["kept"]
    told = zino.run_tool(bash("cat a b*; readlink out"), channel_id="kept")
    assert told.split() == ["fig", "x", str(tmp_path)]
    assert zino.op("audit.verify")["records"] > 0


def member(name, content=b"", kind=tarfile.REGTYPE, link=""):
    info = tarfile.TarInfo(name)
    info.type, info.size, info.linkname, info.mode = kind, len(content), link, 0o4755
    return info, io.BytesIO(content)


def archive(folder, *members, form=1):
    manifest = member("manifest.json", json.dumps({"format": form, "zino": "0"}).encode())
    config = member("config/zino.yaml", f"state_dir: {folder}/theirs".encode())
    states = [member(f"state/{name}", kind=tarfile.DIRTYPE) for name in ("exc", "mem")]
    with tarfile.open(folder / "backup", "w:gz") as tar:
        for info, content in [manifest, config, *states, *members]:
            tar.addfile(info, content)
    return folder / "backup"


@pytest.fixture
def installation(tmp_path):
    (tmp_path / "own/state/mem").mkdir(parents=True)
    (tmp_path / "own/my.yaml").write_text("state_dir: state\nsocket: daemon.sock")
    return Installation(tmp_path / "own/my.yaml")


def assert_refused(installation, file, saying):
    before = set(file.parent.rglob("*"))
    with pytest.raises(ZinoError, match=saying):
        restore(installation, file)
    assert set(file.parent.rglob("*")) == before


LINK = {"kind": tarfile.SYMTYPE, "link": "../../../.."}


@pytest.mark.parametrize(
    "members",
    [
        [member("state/exc/../../../x")],
        [member("state/other", kind=tarfile.DIRTYPE)],
        [member("state/daemon", **LINK)],
        [member("state/exc/a", **LINK), member("state/exc/a/x")],
        [member("state/exc/a", kind=tarfile.SYMTYPE, link="../../x"), member("state/exc/a")],
        [member("state/exc/a", kind=tarfile.LNKTYPE, link="config/zino.yaml")],
        [member("state/exc/a", kind=tarfile.FIFOTYPE)],
        [member("state/mem/memory.db", b"no database" * 100)],
    ],
)
def test_an_odd_member_is_refused_and_nothing_changes(installation, tmp_path, members):
    assert_refused(installation, archive(tmp_path, *members), "nothing was changed")


def test_a_newer_or_cut_or_altered_backup_is_refused(installation, tmp_path):
    assert_refused(installation, archive(tmp_path, form=2), "format 2")
    file = archive(tmp_path, member("state/exc/a", os.urandom(50_000)))
    whole = file.read_bytes()
    for damaged in (whole[:-4], whole[:9000], whole[:9000] + b"oops" + whole[9004:], b"text"):
        file.write_bytes(damaged)
        assert_refused(installation, file, "damaged")


def test_an_installation_keeps_its_own_places_and_gains_no_setuid_file(installation, tmp_path):
    places = installation.locations()
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE t (a)")
    restore(installation, archive(tmp_path, member("state/mem/memory.db", database.serialize())))
    database.close()
    assert (installation.locations(), (tmp_path / "theirs").exists()) == (places, False)
    assert (tmp_path / "own/state/mem/memory.db").stat().st_mode & 0o7777 == 0o755
