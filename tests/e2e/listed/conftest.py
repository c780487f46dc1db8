"""One ZINO with the real zino-host beside it. Each test lists what it needs."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from support.model import Model
from support.screen import Screen
from support.zino import Zino
from support.zino_host import USER, ZinoHost


@pytest.fixture(scope="session")
def _with_host():
    with tempfile.TemporaryDirectory(prefix="host-", dir="/tmp") as top:
        host = ZinoHost(Path(top))
        # zino-cli looks for zino-host's records in a fixed place, and for its own in this one.
        (plans := Path(top, "home/zino/plans")).mkdir(parents=True)
        host.records.mkdir()
        (host.records / str(os.geteuid())).symlink_to(plans)
        with Zino(Model(), env=host.environment, memory={"consolidate": False}).running() as zino:
            yield zino, host
        host.close()


@pytest.fixture
def host(_with_host, monkeypatch):
    host = _with_host[1]
    monkeypatch.setenv("ZINO_HOST_FOLDER", str(host.folder))
    monkeypatch.setenv("ZINO_HOST_SOCKET", host.own_socket)
    for name in ("XDG_STATE_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(host.folder.parent / "home"))
    monkeypatch.delenv("SUDO_USER", raising=False)
    yield host
    for path in host.folder.glob("*.yaml"):
        path.unlink()
    shutil.rmtree(host.state, ignore_errors=True)
    for path in (*host.files.iterdir(), *(host.records / str(os.geteuid())).iterdir()):
        shutil.rmtree(path) if path.is_dir() else path.unlink()


@pytest.fixture
def zino(_with_host, host):
    zino = _with_host[0]
    zino.model.reset()
    yield zino
    for plan in zino.op("plan.list")["plans"]:
        zino.op("plan.drop", plan_id=plan["plan_id"])
    for token in zino.op("token.list")["tokens"]:
        zino.op("token.revoke", name=token["name"])


@pytest.fixture
def cli(zino):
    opened = []
    yield (
        lambda *words: opened.append(Screen(zino.cli_command(*words), size=(60, 200))) or opened[-1]
    )
    for screen in opened:
        screen.close()


@pytest.fixture
def list_action(host):
    """Lists `mark`, which writes a colour to the file that it returns."""

    def list_action(*, ask, then=(), **more):
        path = host.files / "mark"
        action = {
            "description": "Leave a mark.",
            "users": [USER],
            "parameters": {"colour": {"choices": ["red", "blue"]}},
            "steps": [{"do": "write", "path": str(path), "content": "{{colour}}"}, *then],
        }
        host.write("mark", {"actions": {"mark": action | {"ask": ask}}, **more})
        return path

    return list_action
