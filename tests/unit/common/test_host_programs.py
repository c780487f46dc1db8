"""Against stand-ins for the host's programs. The packages' tests use the real ones."""

import pytest

from zino_common.errors import ZinoError
from zino_common.host import programs
from zino_common.host.look import Scope
from zino_common.host.programs import journal, packages, unit_status


@pytest.fixture(autouse=True)
def program(tmp_path, monkeypatch):
    monkeypatch.setitem(programs._ENVIRONMENT, "PATH", str(tmp_path))
    monkeypatch.setattr(programs, "_journal_limit", str)

    def install(name, script):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}")
        (tmp_path / name).chmod(0o755)

    return install


@pytest.mark.parametrize("value", ["--file=x", "-H", "/etc/a", "../a", "a b", "a\n", "_UID=0"])
def test_no_value_can_become_an_option_or_a_path(value):
    places = [(journal, name) for name in ("unit", "priority", "since", "until", "lines")]
    for tool, name in [*places, (unit_status, "unit"), (packages, "name")]:
        with pytest.raises(ZinoError, match=f"{name} must be"):
            tool({name: value})


def test_a_pattern_stays_one_argument_and_nothing_is_inherited(program, monkeypatch):
    monkeypatch.setenv("TEST_KEY", "plum")
    program("journalctl", 'for last; do :; done; echo "$last$TEST_KEY"')
    look = journal({"grep": "--file=/a $(b)", "file": "/a"})
    assert look.run(Scope()) == "--grep=--file=/a $(b)"
    assert look.detail.endswith("short-iso --lines=100 '--grep=--file=/a $(b)'")


def test_entries_come_oldest_first_with_their_lines_in_order(program):
    program("journalctl", r"printf 'new\n  more\nold\n'")
    assert journal({}).run(Scope()) == "old\nnew\n  more"


def test_only_installed_packages_are_listed(program):
    program("dpkg-query", r"printf 'installed a 1\nconfig-files b 2\nnot-installed c \n'")
    assert packages({}).run(Scope()) == "a 1"


def test_output_and_time_are_bounded(program, monkeypatch):
    program("journalctl", "exec /usr/bin/yes entry")
    output = journal({}).run(Scope())
    assert len(output) <= programs.MAX_BYTES + 200 and "stopped after" in output
    monkeypatch.setattr(programs, "SECONDS", 0.05)
    program("journalctl", "exec /bin/sleep 600")
    with pytest.raises(ZinoError, match="took more than"):
        journal({}).run(Scope())
