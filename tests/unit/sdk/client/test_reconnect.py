import itertools

from zino_sdk.client import reconnect


def waited(path):
    tries = itertools.takewhile(lambda n: reconnect.may_appear(str(path), n), itertools.count(1))
    return round(len(list(tries)) * reconnect.PAUSE_SECONDS)


def test_only_an_installed_zinos_socket_is_waited_for(tmp_path, monkeypatch):
    path = tmp_path / "zino/daemon.sock"
    monkeypatch.setattr(reconnect, "DEFAULT_SOCKET", str(path))
    assert waited(path) == 0
    path.parent.mkdir()
    assert waited(path.with_name("other")) == 0
    assert waited(path) == 5
    path.touch()  # It may have come back just after the failure.
    assert waited(path) == 5
