import pytest

from zino_host_tools import places, programs


@pytest.fixture
def etc(tmp_path, monkeypatch):
    """Stands in for /etc, beside `log` for /var/log and `srv` for the other open places."""
    for name in ("etc", "log", "srv"):
        (tmp_path / name).mkdir()
    monkeypatch.setattr(places, "SETTINGS", str(tmp_path / "etc"))
    monkeypatch.setattr(places, "LOGS", str(tmp_path / "log"))
    monkeypatch.setattr(places, "WIDER", [str(tmp_path / "srv")])
    return tmp_path / "etc"


@pytest.fixture
def program(tmp_path, monkeypatch):
    """Installs a script as one of the host's programs. There are then no others."""
    monkeypatch.setitem(programs._ENVIRONMENT, "PATH", str(tmp_path))

    def install(name, script):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}")
        (tmp_path / name).chmod(0o755)

    return install
