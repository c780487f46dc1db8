"""A port or an address that the unit can't have, or isn't looked for on."""

import glob
import ipaddress
import re
import shlex
import socket
from collections.abc import Iterator
from typing import NamedTuple

from ... import processes
from ...status import ports
from .. import daemons, findings, spelling, systemd, wishes
from ..case import Case
from ..findings import Finding, Line

_LISTENS = re.compile(
    r"""(?:^|[\s"{;=]-{0,2})(?:listen\w*|bind\w*|(?:\w+[._])?port|http\.server|-p)"?[\s=:"-]+"""
    r"(?P<address>[\d.]+:|\[[\da-f:]*\]:|\*:|localhost:)?(?P<port>\d{2,5})\b(?!\.)",
    re.IGNORECASE,
)
BACKEND = re.compile(
    r"(?:(?:proxy|fastcgi|uwsgi)_pass\s+|ProxyPass\s+\S+\s+\"?|server\s+(?:[\w-]+\s+)?)(?:\w+://)?"
    r"(?:unix:(?P<socket>/[^\s:;|]+)|(?P<host>[\w.-]+):(?P<port>\d+))"
)
_ADDRESS = r"\b\d{1,3}(?:\.\d{1,3}){3}\b"
_ANY = ("", "*", "0.0.0.0", "[::]")
_LEFTOVER = r"\b(?:old|legacy|obsolete|leftover|stray|forgotten|temporary|tmp|test|debug|demo)\b"
_TO_SPARE = (
    r"(?:n.t|\bnot|\bnever|without) (?:\w+ )?(?:stop|disabl|touch|remov|kill|break)"
    r"|\b(?:keep|leave|stay|must)\b"
)
_UNWANTED = (
    r"(?:don.t|do not|\bnever|no longer|nobody) (?:use|need|want)|(?:n.t|not) (?:used|needed)"
    r"|can go|rid of|replaced|by mistake|(?:^|please |just |and |can )(?:stop|disable|remove)\b"
)
_NOT_OURS = re.compile(r"ssh|systemd|dbus|zino|init|docker|containerd|libpod|cri|machine|lxc")
_OF_A_SERVER_USED = re.compile(
    r"(?:db|database|redis|mysql|pg|postgres\w*|smtp|cache|upstream|backend|remote|check)"
    r"[-._ ]port",
    re.IGNORECASE,
)
_SAMPLE_PAGE = re.compile("Debian Default Page|Welcome to nginx|Placeholder page")


class Wanted(NamedTuple):
    port: int
    address: str
    line: Line | None


def wanted_by(case: Case) -> list[Wanted]:
    found = [
        Wanted(int(said["port"]), (said["address"] or "").rstrip(":"), line)
        for line in case.lines()
        for said in _LISTENS.finditer(_OF_A_SERVER_USED.sub("", line.code))
    ]
    return found or [Wanted(int(port), "", None) for port in case.daemon.ports.split()]


def find(case: Case) -> Iterator[Finding]:
    if not case.unit.is_up:
        yield from _taken(case)
        yield from _unusable(case)
    yield from _elsewhere(case)


def _taken(case: Case) -> Iterator[Finding]:
    said = " ".join(case.says("in use|EADDRINUSE|(?:cannot|could not|failed to) bind"))
    # The ports in the files of fail2ban or rsyslog are those of others.
    is_server = case.daemon.ports or case.daemon.role in ("web", "proxy")
    wanted = wanted_by(case) if said or is_server else []
    code = {word: line for line in case.lines() for word in re.findall(r"\b\d{2,5}\b", line.code)}
    numbers = re.findall(r"(?<![\w.])\d{2,5}\b(?!\.\d)", said) or (
        [] if wanted or not said else code
    )
    wanted += [Wanted(int(port), "", code[port]) for port in numbers if port in code]
    for each in wanted:
        for holder in case.listeners:
            overlaps = each.address in _ANY or holder.address in (*_ANY, each.address)
            is_own = holder.unit in (case.unit.name, *case.unit["TriggeredBy"].split())
            is_same = holder.port == each.port and (said or holder.protocol == "tcp")
            if is_same and overlaps and not is_own:
                yield _held(case, each, holder)
                break


def _held(case: Case, wanted: Wanted, holder: ports.Listener) -> Finding:
    if holder.pid is None:
        case.scope.lacks(f"the process on port {holder.port}")
    who = holder.unit if holder.unit.endswith((".service", ".socket")) else ""
    cause = f"Port {wanted.port} is held by {who or holder.program or 'another process'}"
    if wanted.line and (meant := _meant_port(case, wanted)):
        steps = case.draft.replace(wanted.line, str(wanted.port), str(meant))
        return Finding(f"{cause}, and {wanted.line} should have {meant}.", steps)
    if who and not _NOT_OURS.match(who):
        (other,) = systemd.show([who], case.scope)
        if why := _dispensable(case, other):
            steps = [findings.unit(who, "stop")] + [
                findings.unit(who, "disable")
            ] * other.is_enabled
            return Finding(f"{cause}, {why}. The plan stops it.", steps)
    elif holder.pid and not who and case.is_named and _is_stray(case, holder):
        cause += f" (pid {holder.pid}), a copy that was started by hand. The plan ends it."
        # A proposed plan may wait for hours, and the number be another process's by then.
        is_same = f"grep -Fqsx -- {shlex.quote(holder.program)} /proc/{holder.pid}/comm"
        end = f"kill {holder.pid}; timeout 10 tail --pid={holder.pid} -f /dev/null"
        script = shlex.quote(f"if {is_same}; then {end}; fi")
        return Finding(cause, [findings.run(f"sh -c {script}")])
    advice = "Someone may need that: ask the user whether to stop it, or which port to move to"
    return Finding(f"{cause}. {advice}" + (f" in {wanted.line}." if wanted.line else "."))


def _meant_port(case: Case, wanted: Wanted) -> int | None:
    """A free one that the user has named, or that the unit has had, or that a proxy expects."""
    moves = re.findall(r"\b(?:to|on) (80|443|\d{4,5})\b(?![-/]|\.\d)", case.problem)
    named = [*map(str, wishes.ports(case.problem)), *moves]
    held = {each.port for each in case.listeners}
    if not named and wanted.line:
        earlier = (_LISTENS.search(line.code) for line in case.backup_lines(wanted.line.path))
        named = [said["port"] for said in earlier if said]
        named += re.findall(r"(?:port |:)(\d{2,5})\b", case.unit["Description"])
        named += case.daemon.ports.split() or _expected_by_proxies(case, held)
    return next((int(port) for port in named if int(port) not in held), None)


def _expected_by_proxies(case: Case, held: set[int]) -> list[str]:
    """The one port on this machine to which a web server passes requests in vain."""
    proxies = [d for d in daemons.DAEMONS if d.role in ("web", "proxy") and not case.daemon.config]
    lines = (n for d in proxies for n in Case(systemd.absent(""), d, "", case.scope).config_lines())
    backends = filter(None, (BACKEND.search(line.code) for line in lines))
    local = {each["port"] for each in backends if each["host"] in ("127.0.0.1", "localhost")}
    unserved = [port for port in local if int(port) not in held]
    return unserved if len(unserved) == 1 else []


def _dispensable(case: Case, other: systemd.Unit) -> str | None:
    """Why stopping it is unlikely to be missed."""
    daemon = daemons.of(other.name)
    called = [other.name, other.stem, *(daemon.called.split() if daemon else [])]
    about = wishes.about(case.problem, map(str.lower, called))
    if re.search(_TO_SPARE, about):
        return None
    if re.search(_UNWANTED, about):
        return "which the user doesn't need"
    has_data = daemon and daemon.role == "database"
    if re.search(r"\b(?:need|use|using)", about) or has_data or not case.is_named:
        return None
    if re.search(_LEFTOVER, f"{other.stem} {other['Description']}", re.IGNORECASE):
        return "which calls itself temporary or old"
    is_unplanned = other["UnitFileState"] == "disabled" and not other["TriggeredBy"]
    if other["Transient"] == "yes" or is_unplanned:
        return "which was started by hand, and wouldn't be at boot"
    is_rival = daemon and daemon.role == case.daemon.role != ""
    has_site = case.daemon.role == "web" and _has_own_pages(case)
    if is_rival and not has_site and not Case(other, daemon, "", case.scope).is_configured():
        return "which has only its package's default configuration"
    return None


def _has_own_pages(case: Case) -> bool:
    """A web server's default configuration serves these."""
    pages = (case.draft.text(path) or "" for path in glob.glob("/var/www/html/*"))
    return not all(map(_SAMPLE_PAGE.search, pages))


def _is_stray(case: Case, holder: ports.Listener) -> bool:
    words = processes.read(holder.pid or 0, "cmdline").replace("\0", " ")
    is_casual = re.search(r"^(?:\S*/)?(?:nc|ncat|socat)\b|-m http\.server", words)
    is_copy = holder.program == case.unit.stem or any(path in words for path in case.scripts())
    return bool(is_casual or is_copy) and not any(
        map(_NOT_OURS.match, (holder.program, holder.unit))
    )


def _unusable(case: Case) -> Iterator[Finding]:
    if said := " ".join(case.says("assign requested address|EADDRNOTAVAIL|no local interface")):
        own = re.findall(r"([\d.]+)\n +/32 host", processes.read("self", "net/fib_trie"))
        for line in case.lines():
            binds = re.search(r"(?i)listen|bind|host|addr|interface|-l", line.code)
            for address in re.findall(_ADDRESS, line.code) if binds else []:
                is_meant = address in said or not re.search(_ADDRESS, said)
                if is_meant and not is_local(address):
                    yield _foreign(case, line, address, own)
    low = [each.port for each in wanted_by(case) if each.port < 1024]
    denied = [m for m in case.says("denied|EACCES") if "/" not in m or "bind" in m]
    if low and denied and case.setting("User") and not case.setting("AmbientCapabilities"):
        setting = "AmbientCapabilities=CAP_NET_BIND_SERVICE"
        step = findings.drop_in(case.unit.name, "port", "Service", setting)
        yield Finding(f"{case.user} may not bind port {low[0]}, as it is below 1024.", [step])


def _foreign(case: Case, line: Line, address: str, own: list[str]) -> Finding:
    cause = f"{line}: {address} is no address of this machine"
    near, listed = spelling.nearest(address, own), re.findall(_ADDRESS, line.code)
    if not near and (len(listed) > 1 or "localhost" in line.code):
        one = re.escape(address)
        rest = re.sub(rf"[, ]+{one}\b(?=[, ]|$)(?<!= {one})|\b{one}[, ]+", "", line.text, count=1)
        return Finding(f"{cause}.", case.draft.edit(line, rest))
    # Only within its own network, or an admin page that waits for a VPN would be laid open.
    network = address.rsplit(".", 2)[0]
    same = [each for each in dict.fromkeys(own) if each.startswith(f"{network}.")]
    is_private = re.search(r"(?i)localhost|only .{0,30}this (?:machine|server|host)", case.problem)
    right = ["127.0.0.1"] if is_private else [each for each in near if each in same] or same
    if len(right) != 1:
        return Finding(f"{cause}. Its interface may be down, or the address has changed.")
    return Finding(f"{cause}; {right[0]} is.", case.draft.replace(line, address, right[0]))


def is_local(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
        with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            probe.bind((str(address), 0))
    except (OSError, ValueError):
        return False
    return True


def _elsewhere(case: Case) -> Iterator[Finding]:
    """It listens, but not where the user looks for it."""
    if len(asked := wishes.ports(case.problem)) != 1 or not case.is_named:
        return
    (port,) = asked
    # It may be the port of a server that it uses. https takes more than a number.
    others = [each.ports for each in daemons.DAEMONS if each.role != case.daemon.role]
    is_anothers = str(port) in ["443", *others] and str(port) != case.daemon.ports
    is_used = any(re.search(rf"\b{port}\b", line.code) for line in case.lines())
    if is_anothers or is_used or any(each.port == port for each in case.listeners):
        return
    wanted = [each for each in wanted_by(case) if each.line]
    changed = [each for each in wanted if each.line and not case.is_as_shipped(each.line.path)]
    near = [e for e in changed if spelling.nearest(str(e.port), [str(port)])] or changed or wanted
    if len({each.port for each in near}) == 1:
        lines = [each.line for each in near if each.line]
        lines += [line for line, _ in case.matching(rf"<VirtualHost \S+:{near[0].port}>")]
        for line in lines:
            cause = f"{line} has port {near[0].port}, and nothing listens on {port}."
            yield Finding(cause, case.draft.replace(line, str(near[0].port), str(port)))
