"""Docker, by a stand-in that prints what it does. The packages' tests run the real Podman."""

import os

from zino_host_tools import tools
from zino_host_tools.query import Scope

DOCKER = r"""case $1 in
ps) printf 'web\tUp 2 hours\tnginx:1.27\t0.0.0.0:80->80/tcp\ndb\tExited (1) 1 second ago\tpg\t\n';;
logs) echo "$*"; echo 'FATAL: password=ripe-plum' >&2;;
esac"""
REFUSED = "permission denied while trying to connect to the Docker daemon socket at unix:///a.sock"


def look(name="", scope=None):
    return tools.plan("host_status", {"show": "containers", "name": name}).run(scope or Scope())


def test_containers_are_listed_and_a_log_is_masked(program):
    program("docker", DOCKER)
    listed = look().splitlines()
    assert listed[0] == "docker web: Up 2 hours, nginx:1.27, 0.0.0.0:80->80/tcp"
    log = ["The end of its log:", "logs --tail=50 -- db", "FATAL: password=[held back]"]
    assert look("db").splitlines() == [listed[1], *log]
    assert look("other") == "There is no container named other here."


def test_a_closed_socket_does_not_pass_for_no_containers(program, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    program("docker", f"echo {REFUSED}; exit 1")
    assert "that this user can see" in look(scope=(scope := Scope()))
    assert scope.needed() == ["Docker's containers"]
