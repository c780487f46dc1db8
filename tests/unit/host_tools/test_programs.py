"""Against stand-ins for the host's programs. The packages' tests use the real ones."""

import pytest

from zino_common.errors import ZinoError
from zino_host_tools import journal as journal_tool
from zino_host_tools import programs
from zino_host_tools.journal import plan as journal
from zino_host_tools.packages import plan as packages
from zino_host_tools.query import Scope
from zino_host_tools.units.tool import plan as unit_status


@pytest.fixture(autouse=True)
def _no_journal(program, monkeypatch):
    monkeypatch.setattr(journal_tool, "FOLDERS", ())


@pytest.mark.parametrize("value", ["--file=x", "-H", "/etc/a", "../a", "a b", "a\n", "_UID=0"])
def test_no_value_can_become_an_option_or_a_path(value):
    places = [(journal, name) for name in ("unit", "priority", "since", "until", "lines")]
    for tool, name in [*places, (unit_status, "unit"), (packages, "name")]:
        with pytest.raises(ZinoError, match=f"{name} must be"):
            tool({name: value})


def test_a_pattern_stays_one_argument_and_nothing_is_inherited(program, monkeypatch):
    monkeypatch.setenv("TEST_KEY", "plum")
    program("journalctl", 'echo "host a: b$TEST_KEY"')
    program("grep", 'for last; do :; done; echo "$last$TEST_KEY"; exit 2')
    look = journal({"grep": "--file=/a $(b)", "file": "/a"})
    with pytest.raises(ZinoError) as said:
        look.run(Scope())
    assert said.value.message == "--regexp=--file=/a $(b)"
    assert journal({}).run(Scope()) == "host a: b"
    assert look.detail.endswith("short-iso --lines=100 '--grep=--file=/a $(b)'")


def test_entries_come_oldest_first_with_their_lines_in_order(program):
    program("journalctl", r"printf 'new\n  more\nold\n'")
    assert journal({}).run(Scope()) == "old\nnew\n  more"


def test_a_search_of_the_journal_cannot_guess_a_masked_value(program):
    program("grep", 'exec /bin/grep "$@"')
    program("journalctl", r"printf 'host a: Login failed\n  password=plum\nhost b: failed\n'")
    for pattern in ("plum", "password=p", "^failed.+"):
        assert journal({"grep": pattern}).run(Scope()) == "No entries."
    entry = "host a: Login failed\n  password=[held back]"
    assert journal({"grep": "^login"}).run(Scope()) == entry
    assert journal({"grep": "failed"}).run(Scope()) == f"host b: failed\n{entry}"
    assert journal({"grep": "failed", "lines": 1}).run(Scope()) == entry
    assert journal({"grep": "Failed"}).run(Scope()) == "No entries."


def test_a_search_of_the_journal_goes_back_until_it_has_enough_or_says_how_far(
    program, monkeypatch
):
    monkeypatch.setattr(programs, "MAX_BYTES", 1000)
    program("grep", 'exec /bin/grep "$@"')
    program("journalctl", "exec /usr/bin/seq -f 'today host a: entry %.0f' 1 inf")
    assert journal({"grep": "00$", "lines": 3}).run(Scope()).splitlines() == [
        f"today host a: entry {n}" for n in (300, 200, 100)
    ]
    monkeypatch.setattr(journal_tool, "SEARCH_SECONDS", 0)
    assert "searched only back to today" in journal({"grep": "absent"}).run(Scope())


def test_a_units_description_is_masked(program):
    listed = "echo a.service loaded failed failed /bin/app --token plum"
    shown = "echo Id=a.service; echo ActiveState=failed; echo Description=/bin/app --token plum"
    program("systemctl", f'case "$*" in *show*) {shown};; *) {listed};; esac')
    for unit in ("a.service", "a*", ""):
        said = unit_status({"unit": unit}).run(Scope(withheld=["journal", "host_read"]))
        assert "--token [held back]" in said and "plum" not in said


def test_output_and_time_are_bounded(program, monkeypatch):
    program("journalctl", "exec /usr/bin/yes entry")
    output = journal({}).run(Scope())
    assert len(output) <= programs.MAX_BYTES + 200 and "stopped after" in output
    monkeypatch.setattr(programs, "SECONDS", 0.05)
    program("journalctl", "exec /bin/sleep 600")
    with pytest.raises(ZinoError, match="took more than"):
        journal({}).run(Scope())
