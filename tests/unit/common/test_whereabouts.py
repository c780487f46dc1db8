import itertools

from zino_common import socket_path


def waited(path):
    pauses = (socket_path.pause(str(path), tries) for tries in itertools.count(1))
    return round(sum(itertools.takewhile(bool, pauses)))


def test_only_an_installed_zinos_socket_is_waited_for(tmp_path, monkeypatch):
    path = tmp_path / "zino/daemon.sock"
    monkeypatch.setattr(socket_path, "DEFAULT_SOCKET", str(path))
    assert waited(path) == 0
    path.parent.mkdir()
    assert waited(path.with_name("other")) == 0
    assert waited(path) == 5
    path.touch()  # It may have come back just after the failure.
    assert waited(path) == 5
