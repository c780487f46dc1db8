"""A host name that doesn't resolve, and the resolver's own files."""

import ipaddress
import os
import re
import stat
from collections.abc import Iterator

from ... import programs
from .. import daemons, findings, spelling, systemd
from ..case import Case
from ..findings import Finding, Line
from . import missing

HOSTS, SWITCH, RESOLV = "/etc/hosts", "/etc/nsswitch.conf", "/etc/resolv.conf"
DOTTED = re.compile(r"(?<![\w./-])[a-z][a-z0-9-]*(?:\.[a-z][a-z0-9-]+)+(?![\w-])")
_UNRESOLVED = (
    r"host not found|not known|resol(?:ve|ution)|getaddrinfo|unknown host|translate host"
    r"|no address associated|ENOTFOUND|EAI_AGAIN"
)
_AS_HOST = re.compile(
    r"(?:://|(?i:host\w*|server|upstream|addr\w*)[\"']?[\s=:\"']+)([a-z\d][\w.-]*\w)"
)
_UNANSWERED = r"unreachable|no route|timed out|refused"
_HERE = r"(?:runs?|running|lives?|moved|now) (?:\w+ )?(?:(?:on|to) (?:this|the same) |here|locally)"
_RETIRED = r"\bold\b|switched off|shut down|retired|decommission|migrat|\bmoved\b"
_SOURCES = ("files", "dns", "myhostname", "resolve", "mymachines")


def find(case: Case) -> Iterator[Finding]:
    """Only a name in the unit's own files is looked up, as a lookup sends it out."""
    if not (said := " ".join(case.says(_UNRESOLVED))):
        return
    used = {name: line for line in case.lines() for name in _AS_HOST.findall(line.code)}
    used |= {
        name: line for line in case.lines() for name in DOTTED.findall(line.code) if name in said
    }
    quoted = [name for name in used if re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-])", said)]
    for name in (quoted or [name for name in used if not case.daemon.config])[:3]:
        if not addresses(case, name):
            yield unresolved(case, name, used[name])


def addresses(case: Case, host: str) -> list[str]:
    if _is_address(host):
        return [host]
    if host not in case.resolved:
        said = programs.run(["getent", "ahosts", "--", host], case.scope).text
        said = said or programs.run(["getent", "hosts", "--", host], case.scope).text
        case.resolved[host] = [line.split()[0] for line in said.splitlines()]
    return case.resolved[host]


def _is_address(word: str) -> bool:
    try:
        return bool(ipaddress.ip_address(word))
    except ValueError:
        return False


def listed(case: Case) -> dict[str, Line]:
    return {name: line for line in case.draft.lines(HOSTS) for name in line.code.split()[1:]}


def unresolved(case: Case, name: str, line: Line | None) -> Finding:
    """`line` is the one that uses it."""
    known, cause = listed(case), f"{name} doesn't resolve"
    broken = [*resolver(case), *(e for e in case.findings if _changes_resolver(e))]
    if name in known or broken:
        return [*broken, Finding(f"{cause}.")][0]
    for each in case.draft.lines(HOSTS):
        words = each.text.lstrip("# \t").split()
        if name in words[1:] and _is_address(words[0]) and not each.code:
            steps = case.draft.edit(each, each.text.lstrip("# \t"))
            return Finding(f"{cause}, as {each} is commented out.", steps)
    if near := spelling.nearest_name(name, known):
        # The slip is where the user's words, or else the later change, put it.
        is_newer = line and os.path.getmtime(line.path) >= os.path.getmtime(HOSTS)
        if line and name not in case.problem and (is_newer or near[0] in case.problem):
            steps = case.draft.replace(line, name, near[0])
            return Finding(f"{line}: {cause}, but {near[0]} does.", steps)
        steps = case.draft.replace(known[near[0]], near[0], f"{name} {near[0]}")
        return Finding(f"{cause}, as {known[near[0]]} has {near[0]}.", steps)
    earlier = [
        each.code.split()[0] for each in case.backup_lines(HOSTS) if name in each.code.split()[1:]
    ]
    told = list(filter(_is_address, re.findall(r"\b[\d.]{7,15}\b", case.problem)))
    told += ["127.0.0.1"] * bool(re.search(_HERE, case.problem))
    if (address := [*told[:1], *earlier]) and (lines := case.draft.lines(HOSTS)):
        steps = case.draft.edit(lines[0], f"{lines[0].text}\n{address[0]} {name}")
        return Finding(f"{cause}, and is not in {HOSTS}.", steps)
    unknown = Finding(f"{cause}, and is not in {HOSTS}. Ask the user for its address.")
    return next(own_server(case, name), unknown)


def _changes_resolver(finding: Finding) -> bool:
    return any(step.get("path") in (HOSTS, SWITCH, RESOLV) for step in finding.steps)


def misdirected(case: Case, remote: dict[str, Line], *, is_served_here: bool) -> Iterator[Finding]:
    """`remote` has the other machines that it uses, with the lines that name them."""
    failures = " ".join(m for m in case.log if re.search(_UNANSWERED, m, re.IGNORECASE))
    own = [h for h in remote if not ipaddress.ip_address(addresses(case, h)[0]).is_global]
    words = set(re.findall(r"[\w.-]*\w", f"{failures} {case.problem}"))
    named = [host for host in remote if words & {host, *addresses(case, host)}]
    is_here = re.search(_HERE, case.problem)
    if len(meant := named or own) != 1 or not (is_here or (failures and is_served_here)):
        return
    entry = listed(case).get(host := meant[0])
    where, old = (entry, entry.code.split()[0]) if entry else (remote[host], host)
    # A server that is down for an hour has data that its namesake here hasn't.
    if not (is_here or re.search(_RETIRED, case.problem)):
        yield Finding(
            f"{where} leads to {old}, which doesn't answer. Ask the user if it has moved."
        )
        return
    cause = f"{where} leads to {old}, but that is served on this machine."
    alone = not entry or len(entry.code.split()) <= 3
    yield Finding(cause, case.draft.replace(where, old, "127.0.0.1") if alone else [])


def hosts_used(case: Case) -> dict[str, Line]:
    found = ((line, _AS_HOST.findall(line.code)) for line in case.config_lines())
    return {name: line for line, hosts in found for name in hosts if "." in name}


def resolver(case: Case) -> Iterator[Finding]:
    for path in (HOSTS, SWITCH, RESOLV):
        if os.path.islink(path) and not os.path.exists(path):
            yield missing.dangling(case, path)
        elif os.path.exists(path) and not (mode := stat.S_IMODE(os.stat(path).st_mode)) & 4:
            steps = [findings.chmod(path, mode=mode | 0o444)]
            yield Finding(f"Only root can read {path}, which every program needs.", steps)
    for line in case.draft.lines(SWITCH):
        if line.code.startswith("hosts:"):
            sources = line.code[6:].split()
            right = [
                each if each.startswith("mdns") else [*spelling.nearest(each, _SOURCES), each][0]
                for each in sources
            ]
            right = ["files"] * ("files" not in right) + right
            right += ["dns"] * (not {"dns", "resolve"} & set(right) and _asks_dns(case))
            if right != sources:
                steps = case.draft.edit(
                    line, re.sub(r"(?<=:)(\s*).*", rf"\1{' '.join(right)}", line.text)
                )
                yield Finding(f"{line} should be `hosts: {' '.join(right)}`.", steps)
    for line in case.draft.lines(HOSTS):
        if line.code and not _is_address(first := line.code.split()[0].partition("%")[0]):
            meant = first.translate(str.maketrans("Ool,", "001."))
            steps = case.draft.replace(line, first, meant) if _is_address(meant) else []
            yield Finding(f"{line}: `{first}` is no address.", steps, line)
    for line in case.draft.lines(RESOLV):
        if line.code and spelling.nearest(first := line.code.split()[0], ["nameserver"]):
            steps = case.draft.replace(line, first, "nameserver")
            yield Finding(f"{line}: `{first}` should be `nameserver`.", steps)


def _asks_dns(case: Case) -> bool:
    return any(line.code.startswith("nameserver") for line in case.draft.lines(RESOLV))


def own_server(case: Case, name: str) -> Iterator[Finding]:
    """If a name server on this machine has that name's domain, but is down or isn't asked."""
    domain = name.partition(".")[2] or name
    for each in systemd.listed(case.scope):
        if not (daemon := daemons.of(each.name)) or daemon.role != "dns":
            continue
        (unit,) = systemd.show([each.name], case.scope)
        lines = Case(unit, daemon, "", case.scope).config_lines()
        if unit.name == case.unit.name or not any(domain in line.code for line in lines):
            continue
        if not unit.is_up:
            yield Finding(f"{name} doesn't resolve, as {unit.name} is down.", units=[unit.name])
        own = sorted(e.address for e in case.listeners if e.port == 53 and e.unit == unit.name)
        own = ["127.0.0.1" if address == "0.0.0.0" else address for address in own]
        asked = [line for line in case.draft.lines(RESOLV) if line.code.startswith("nameserver ")]
        if own and asked and asked[0].code.split()[1] not in own:
            cause = f"{asked[0]} doesn't ask {unit.name}, which serves {domain} at {own[0]}."
            steps = case.draft.edit(asked[0], f"nameserver {own[0]}\n{asked[0].text}")
            yield Finding(cause, steps)
