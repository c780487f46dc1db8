"""Docker, by a stand-in that prints what it does. The packages' tests run the real Podman."""

import os

import pytest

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


def test_no_log_is_shown_in_a_turn_that_may_not_read_the_journal(program):
    program("docker", DOCKER)
    said = look("db", Scope(withheld=["journal"]))
    assert "Exited (1)" in said and "FATAL" not in said


@pytest.mark.parametrize("active", ["docker.socket", "docker.*"])
def test_a_stopped_docker_is_not_started_through_its_socket(program, active):
    program("docker", DOCKER)
    program("systemctl", f"case $3 in {active}) exit 0;; esac; exit 3")
    assert ("NOT running" in look()) == ("docker web" not in look()) == (active == "docker.socket")


def test_podman_is_not_run_under_dockers_name(program):
    program("docker", f"# exec podman\n{DOCKER}")
    assert look() == "There is no container here."
