"""The plan for a daemon that is to be set up: its package, a file of settings, and the firewall."""

import os
import re

from zino_common.prompt import repairs

from ..query import Scope
from . import daemons, findings, lookup, systemd
from .case import Case
from .causes import firewall, missing, names
from .config_test import Verdict
from .diagnosis import Diagnosis
from .findings import Finding, Step

_ORDER = (
    r"(?:^|[.!] |please |you |to )(?:set ?up|install|configure|add|create|serve|host|publish)\b"
)
_TROUBLE = r"n.t\b|\bcannot\b|\bfail|\berror|\bbroke|\bdown\b"
_SETTINGS = r"\d{2}|/\w|\w\.\w\w|password|anonymous|listen|only|forward|network|limit"
"""Words that ask for more than the package's defaults."""


def asked_for(problem: str, units: list[systemd.Listed], scope: Scope) -> Diagnosis | None:
    words = problem.lower()
    if not re.search(_ORDER, words) or re.search(_TROUBLE, words) or scope.confined:
        return None
    if not (daemon := _meant(problem, units)):
        return None
    name = f"{daemon.units.split()[0].rstrip('@*')}.service"
    (unit,) = systemd.show([name], scope)
    case = Case(unit if unit.exists else systemd.absent(name), daemon, problem, scope)
    case.is_new = True
    if not unit.exists:
        if not (absent := missing.not_installed(case, daemon.package, "It must be installed")):
            return None
        case.accept(absent)
    if daemon.local and re.search(_SETTINGS, words):
        case.accept(_settings(case))
    if re.search(f"{firewall.FROM_OUTSIDE}|firewall", words):
        ports = re.findall(r"port (\d{2,5})\b", words) or daemon.ports.split()
        for finding in firewall.openings(case, list(map(int, ports))):
            case.accept(finding)
    actions = ["enable"] * (unit.exists and not unit.is_enabled) + ["restart"]
    starting = [Finding("", [findings.unit(name, action) for action in actions])]
    return Diagnosis(case, Verdict(True, []) if daemon.test else None, starting=starting)


def _meant(problem: str, units: list[systemd.Listed]) -> daemons.Daemon | None:
    words, known = set(lookup.words_of(problem)), [d for d in daemons.DAEMONS if d.package]
    named = (d for d in known if words & {d.package, *d.units.split(), *d.called.split()})
    running = [daemons.of(each.name) for each in units if each.state == "active"]
    playing = [d for d in known if d.role in lookup.roles_in(problem)]
    return next(named, None) or next(
        (d for d in playing if d in running), next(iter(playing), None)
    )


def _settings(case: Case) -> Finding:
    is_site = case.daemon.role == "web"
    name = [*names.DOTTED.findall(case.problem.lower()), "local"][0] if is_site else "local"
    path = case.daemon.local.format(name)
    while os.path.lexists(path):
        name += "-new"
        path = case.daemon.local.format(name)
    # Begun for it, a small model writes settings, and not a sample file with all its comments.
    start = re.split("[A-Z]{4}", case.daemon.form)[0].rstrip()
    steps: list[Step] = [{"do": "write", "path": path, "content": f"{start}{repairs.BLANK}\n"}]
    if "/sites-available/" in path:
        steps.append(
            {"do": "link", "path": path.replace("-available/", "-enabled/"), "target": path}
        )
    return Finding(f"It needs settings, in the form: {case.daemon.form}", steps)
