import pytest

from zino_host_tools.query import Scope
from zino_host_tools.units.case import Case
from zino_host_tools.units.daemons import Daemon
from zino_host_tools.units.systemd import Unit


@pytest.fixture
def case_of(etc):
    """A running unit that the user asks about, with real files."""

    def case_of(problem="", *, role="", files=None, unit="", named=True, **properties):
        for name, text in {"shop.service": unit, **(files or {})}.items():
            (etc / name).parent.mkdir(parents=True, exist_ok=True)
            (etc / name).write_text(text)
        usual = {"Id": "shop.service", "LoadState": "loaded", "ActiveState": "active"}
        usual["FragmentPath"] = str(etc / "shop.service")
        daemon = Daemon("shop", " ".join(str(etc / name) for name in files or ()), role=role)
        case = Case(Unit(usual | properties), daemon, problem, Scope())
        case.is_named, case.listeners = named, []
        return case

    return case_of


@pytest.fixture
def mends():
    """The steps that one of the causes suggests."""
    return lambda find, case: [step for finding in find(case) for step in finding.steps]
