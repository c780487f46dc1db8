"""What is said when a part can't be listed. The packages' tests run the real programs."""

import os

import pytest

from zino_common.errors import ZinoError
from zino_host_tools import programs
from zino_host_tools.query import Scope
from zino_host_tools.status import firewall


@pytest.fixture(autouse=True)
def _as_root(etc, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 0)


def test_without_nft_it_is_not_said_that_nothing_is_blocked(program):
    program("iptables-nft-save", "")
    assert "nft is not installed" in firewall.show(Scope())
    program("nft", "")
    assert "nothing is blocked" in firewall.show(Scope())


def test_where_ufw_can_have_no_overlay_the_other_rules_are_still_shown(program, monkeypatch):
    def run(command, scope, *, scratch=False):
        if scratch:
            raise ZinoError("failed", "ufw was not run")
        return plainly(command, scope)

    plainly = programs.run
    monkeypatch.setattr(programs, "run", run)
    program("ufw", "")
    program("iptables-nft-save", "echo '-A INPUT -j DROP'")
    said = firewall.show(Scope())
    assert said == "ufw's rules are NOT shown: ufw was not run\niptables -A INPUT -j DROP"
