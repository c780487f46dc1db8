"""Against stand-ins for the host's programs. The packages' tests use the real ones."""

import pytest

from zino_common.errors import ZinoError
from zino_exc import host_tools
from zino_exc.host_tools import journal, packages, unit_status


@pytest.fixture(autouse=True)
def program(tmp_path, monkeypatch):
    monkeypatch.setitem(host_tools._ENVIRONMENT, "PATH", str(tmp_path))

    def install(name, script):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}")
        (tmp_path / name).chmod(0o755)

    return install


@pytest.mark.parametrize("value", ["--file=x", "-H", "/etc/a", "../a", "a b", "a\n", "_UID=0"])
def test_no_value_can_become_an_option_or_a_path(daemon, value):
    places = [(journal, name) for name in ("unit", "priority", "since", "until", "lines")]
    for tool, name in [*places, (unit_status, "unit"), (packages, "name")]:
        with pytest.raises(ZinoError, match=f"{name} must be"):
            daemon.run(tool, **{name: value})
    assert daemon.needs == []


def test_a_pattern_stays_one_argument_and_nothing_is_inherited(daemon, program, monkeypatch):
    monkeypatch.setenv("TEST_KEY", "plum")
    program("journalctl", 'for last; do :; done; echo "$last$TEST_KEY"')
    assert daemon.run(journal, grep="--file=/a $(b)", file="/a").text == "--grep=--file=/a $(b)"
    assert daemon.details[0].endswith("short-iso --lines=100 '--grep=--file=/a $(b)'")


def test_entries_come_oldest_first_with_their_lines_in_order(daemon, program):
    program("journalctl", r"printf 'new\n  more\nold\n'")
    assert daemon.run(journal).text == "old\nnew\n  more"


def test_only_installed_packages_are_listed(daemon, program):
    program("dpkg-query", r"printf 'installed a 1\nconfig-files b 2\nnot-installed c \n'")
    assert daemon.run(packages).text == "a 1"


def test_a_denied_command_does_not_run(daemon, program, tmp_path):
    program("systemctl", f": > {tmp_path}/ran")
    daemon.denied.add("call")
    with pytest.raises(ZinoError, match="denied"):
        daemon.run(unit_status)
    assert not (tmp_path / "ran").exists()


def test_output_and_time_are_bounded(daemon, program, monkeypatch):
    program("journalctl", "exec /usr/bin/yes entry")
    output = daemon.run(journal)
    assert len(output.text) <= host_tools.MAX_BYTES and "stopped after" in output.notes
    monkeypatch.setattr(host_tools, "SECONDS", 0.05)
    program("journalctl", "exec /bin/sleep 600")
    with pytest.raises(ZinoError, match="took more than"):
        daemon.run(journal)
