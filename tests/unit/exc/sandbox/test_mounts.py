import socket
import tempfile
from pathlib import Path

import pytest

from zino_common import ops
from zino_common.errors import ZinoError
from zino_exc.sandbox import mounts


@pytest.fixture
def host():
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        for folder in ("state/exc", "state/mem", "etc", "data"):
            Path(name, folder).mkdir(parents=True)
        yield Path(name)


def mount(host, path):
    settings = ops.Configuration(str(host / "state/exc"), [str(host / "etc")])
    return mounts.of_host(str(host / path), settings)


@pytest.mark.parametrize(
    "path",
    [
        *("/", "/proc/1", "/sys", "/dev", "/run/zino", "//run", "/var/log", "/etc", "/home/a/b"),
        *(".", "state/mem", "etc", "data/../etc", "/workspace"),
    ],
)
def test_what_is_guarded_is_never_mounted_nor_is_its_ancestor(host, path):
    with pytest.raises(ZinoError, match="would expose"):
        mount(host, path)


def test_a_folder_is_mounted_only_while_it_holds_no_socket(host):
    assert not mount(host, "data").writable
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(host / "data/s"))
        with pytest.raises(ZinoError, match="socket"):
            mount(host, "data")


def test_a_link_is_not_followed(host):
    (host / "data/link").symlink_to(host / "state")
    for path in ("data/link", "data/link/mem"):
        with pytest.raises(ZinoError, match="symbolic link"):
            mount(host, path)


def test_zinos_own_folder_among_the_systems_is_covered():
    assert mounts.hidden(ops.Configuration(folders=["/usr/local"])) == ["/usr/local"]
