from zino_common import whereabouts


def test_only_an_installed_zinos_missing_socket_is_waited_for(tmp_path, monkeypatch):
    path = tmp_path / "zino/daemon.sock"
    monkeypatch.setattr(whereabouts, "DEFAULT_SOCKET", str(path))
    assert not list(whereabouts.pauses(str(path)))
    path.parent.mkdir()
    assert not list(whereabouts.pauses(str(path.with_name("other"))))
    assert round(sum(whereabouts.pauses(str(path)))) == 5
    pauses = whereabouts.pauses(str(path))
    next(pauses)
    path.touch()
    assert not list(pauses)
