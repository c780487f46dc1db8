"""A server that the unit uses, behind a proxy or as its database, and that doesn't answer."""

import os
import re
from collections.abc import Iterator

from .. import daemons, lookup, spelling, systemd
from ..case import Case
from ..findings import Finding, Line
from . import names, paths, ports


def find(case: Case) -> Iterator[Finding]:
    if case.daemon.role in ("web", "proxy"):
        yield from _backends(case)
    elif not case.daemon.config and (case.problem or case.unit.has_failed):
        yield from _servers_used(case)


def _backends(case: Case) -> Iterator[Finding]:
    backends = [(line, b) for line in case.config_lines() if (b := ports.BACKEND.search(line.code))]
    used = {int(each["port"] or 0) for _, each in backends}
    served = {each.port for each in case.listeners if each.unit != case.unit.name}
    remote, is_served_here = dict[str, Line](), False
    for line, backend in backends:
        if re.search(r"\s(?:backup|down|disabled)\b", line.code):
            continue
        if path := backend["socket"]:
            owners = _units_naming(case, re.escape(path)) if paths.is_absent(path) else []
            if owners:
                yield Finding(f"{line}: nothing serves {path}.", units=owners)
            else:
                yield from paths.check(case, path, "socket", line)
            continue
        host, port = backend["host"], int(backend["port"])
        addresses = names.addresses(case, host)
        if not addresses:
            yield names.unresolved(case, host, line)
        elif not any(map(ports.is_local, addresses)):
            remote[host] = line
            is_served_here |= port in served
        elif all(each.port != port for each in case.listeners):
            yield _unserved(case, line, port, used)
    yield from names.misdirected(case, remote, is_served_here=is_served_here)


def _servers_used(case: Case) -> Iterator[Finding]:
    """By a program of the administrator's: its database, say."""
    said = " ".join(case.says("refused|unreachable|no route|timed out|connect"))
    code = "\n".join(line.code for line in case.lines())
    numbers = set(re.findall(r"(?<![\w.])\d{2,5}\b(?!\.\d)", code))
    wanted = {int(number) for number in numbers} - {each.port for each in ports.wanted_by(case)[:1]}
    served = {each.port for each in case.listeners if each.unit != case.unit.name}
    remote = dict[str, Line]()
    for host, line in list(names.hosts_used(case).items())[:4]:
        if not (addresses := names.addresses(case, host)):
            yield names.unresolved(case, host, line)
        elif not any(map(ports.is_local, addresses)):
            remote[host] = line
    yield from names.misdirected(case, remote, is_served_here=bool(wanted & served))
    for each in systemd.listed(case.scope) if said else []:
        daemon = daemons.of(each.name)
        its = set(map(int, daemon.ports.split())) if daemon else set()
        is_named = any(re.search(rf"\b{port}\b", said) for port in its)
        if each.state != "active" and (its & wanted or is_named) and not its & served:
            yield Finding(f"It needs {each.name}, which is not running.", units=[each.name])


def _unserved(case: Case, line: Line, port: int, used: set[int]) -> Finding:
    cause = f"{line}: nothing listens on port {port}"
    if owners := _units_naming(case, rf"\b{port}\b"):
        return Finding(f"{cause}, which is that of {owners[0]}.", units=owners)
    local = {unit.name: unit for unit in _local_services(case)}
    idle = {e.port: e.unit for e in case.listeners if e.unit in local and e.port not in used}
    # Any other service may be one that is not for the public.
    words = _parts(f"{os.path.basename(line.path)} {case.problem}")
    akin = [n for n, unit in idle.items() if words & _parts(f"{unit} {local[unit]['Description']}")]
    near = [int(each) for each in spelling.nearest(str(port), map(str, idle))] or akin
    if len(near) != 1:
        others = ", ".join(f"{unit} listens on {n}" for n, unit in list(idle.items())[:3])
        return Finding(f"{cause}; {others}." if others else f"{cause}.")
    steps = case.draft.replace(line, str(port), str(near[0]))
    return Finding(f"{cause}, but {idle[near[0]]} does on {near[0]}.", steps)


def _parts(text: str) -> set[str]:
    return set(lookup.words_of(re.sub(r"[-_.@]", " ", text)))


def _local_services(case: Case) -> list[systemd.Unit]:
    files = sorted(os.listdir(systemd.LOCAL))
    own = [name for name in files if re.fullmatch(r"\w[\w.-]*\.service", name)]
    own += [each.name for each in systemd.listed(case.scope) if "-fpm." in each.name]
    units = systemd.show(own[:60], case.scope)
    return [unit for unit in units if unit.is_local or "-fpm" in unit.name]


def _units_naming(case: Case, pattern: str) -> list[str]:
    """The services that are down, and in whose files this is found."""
    down = (unit for unit in _local_services(case) if not unit.is_up)
    cases = (Case(unit, daemons.of(unit.name), "", case.scope) for unit in down)
    return [c.unit.name for c in cases if any(re.search(pattern, line.code) for line in c.lines())]
