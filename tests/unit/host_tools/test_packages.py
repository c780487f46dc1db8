"""The real dpkg-query, on a database of the test's own."""

import pytest

from zino_common.errors import ZinoError
from zino_host_tools import packages, programs
from zino_host_tools.query import Scope

STATES = {
    "fine": "install ok installed",
    "half": "install ok half-configured",
    "held": "hold ok installed",
    "left": "deinstall ok config-files",
    "torn": "install reinstreq half-installed",
    "gone": "purge ok not-installed",
}


def look(**arguments):
    return packages.plan(arguments).run(Scope())


@pytest.fixture(autouse=True)
def database(etc, tmp_path, monkeypatch):
    rest = "Version: 1.0\nArchitecture: all\nMaintainer: -\nDescription: -\n"
    stanzas = (f"Package: {name}\nStatus: {state}\n{rest}" for name, state in STATES.items())
    (tmp_path / "status").write_text("\n".join(stanzas))
    (tmp_path / "info").mkdir()
    (tmp_path / "info/fine.list").write_text("/bin/fine\n")
    monkeypatch.setitem(programs._ENVIRONMENT, "DPKG_ADMINDIR", str(tmp_path))
    monkeypatch.setattr(packages, "APT", str(etc))


def test_each_state_is_told():
    assert look().splitlines()[:5] == [
        "fine 1.0",
        "half 1.0 (BROKEN: half-configured)",
        "held 1.0 (on hold)",
        "left 1.0 (removed, but its configuration is left)",
        "torn 1.0 (BROKEN: half-installed, must be reinstalled)",
    ]
    assert look(name="gone") == "No installed package matches gone."


def test_a_pin_is_shown_with_its_package_unless_apt_ignores_its_file(etc):
    (etc / "preferences.d").mkdir()
    for name in ("old", "old.bak"):
        (etc / "preferences.d" / name).write_text(
            "Package: a fi*\nPin: version 1\nPin-Priority: -1"
        )
    pinned = f"a fi* is pinned in {etc}/preferences.d/old: version 1, priority -1"
    assert look(name="fine") == f"fine 1.0\n{pinned}"
    assert "pinned" not in look(name="held")


def test_a_files_owner_is_found_by_either_of_its_names_but_by_no_pattern():
    assert look(file="/usr/bin/fine") == "/bin/fine belongs to fine"
    assert look(file="/bin/f*") == "No package owns /bin/f*."


@pytest.mark.parametrize("arguments", [{"file": "--all"}, {"show": "all"}, {"show": "changes"}])
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(ZinoError, match=r"must|give"):
        packages.plan(arguments)
