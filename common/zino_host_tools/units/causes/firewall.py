"""What keeps other machines from a daemon that runs: the firewall, or listening on the loopback."""

import re
from collections.abc import Iterator

from .. import findings, lookup, systemd, wishes
from ..case import Case
from ..findings import Finding

FROM_OUTSIDE = (
    r"outside|(?<!to the )(?<!to our )(?<!to a )remote|externally|elsewhere"
    r"|(?:other|another) (?:machine|host|server|computer)"
    r"|(?:from|on|over|in) (?:the|our|my) (?:network|lan|office|internet|laptop)"
    r"|(?:on|from) the (?:server|machine) itself|works locally|only (?:\w+ ){0,3}localhost"
)
_UNREACHED = r"reach|connect|access|refused|time[sd]? out|timing out|get to|load|open|blocked"
_NFTABLES, _UFW = "/etc/nftables.conf", "/etc/ufw/ufw.conf"
_SERVICES = {22: "ssh", 25: "smtp", 53: "domain", 80: "http", 443: "https"}
_LOOPBACK = r"127\.0\.0\.1|localhost|loopback-only"
_BINDS = r"listen\w*|bind[\w-]*|inet_interfaces|interface|(?:host|address)(?=\s*=\s*\w)|-l"
"""Not a `host` line of pg_hba.conf, nor dnsmasq's `address=/name/127.0.0.1`."""


def find(case: Case) -> Iterator[Finding]:
    words = case.problem.lower()
    if not (case.unit.is_up and case.is_named and _is_unreached(case)):
        return
    own = [e for e in case.listeners if e.unit == case.unit.name and e.protocol == "tcp"]
    ports = {each.port for each in own if not each.address.startswith(("127.", "[::1]"))}
    # A backend that is named along with its proxy is meant to stay behind it.
    if own and not ports and case.daemon.config and re.search(FROM_OUTSIDE, words):
        for line, _ in case.matching(rf"(?:{_BINDS})\b.*(?:{_LOOPBACK})"):
            everywhere = {"postfix": "all", "postgresql": "*"}.get(case.unit.stem, "0.0.0.0")
            steps = case.draft.edit(line, re.sub(_LOOPBACK, everywhere, line.text, count=1))
            cause = f"{line}: it listens only on this machine."
            if case.daemon.role == "cache" and not case.matching("requirepass|aclfile|-S$"):
                yield Finding(f"{cause} It has no password, so opening it could harm.")
                return
            yield Finding(f"{cause} The plan opens it to others.", steps)
            ports = {each.port for each in own}
    named = {p for p in ports if re.search(rf"\b(?:{p}|{_SERVICES.get(p, p)})\b", words)}
    yield from openings(case, sorted(named or (ports if case.daemon.config else ())))


def _is_unreached(case: Case) -> bool:
    words, signs = case.problem.lower(), f"{FROM_OUTSIDE}|firewall"
    if case.daemon.role not in ("database", "cache"):
        signs += "|time.? out"
    elif "web" in lookup.roles_in(words):  # It may only be mentioned, and the site be meant.
        names = [case.unit.stem, case.daemon.role, "db", *case.daemon.called.split()]
        words = wishes.about(words, names)
    return bool(re.search(_UNREACHED, words) and re.search(signs, case.problem.lower()))


def openings(case: Case, ports: list[int]) -> Iterator[Finding]:
    for port in ports:
        if "ENABLED=yes" in (case.draft.text(_UFW) or ""):
            rules = case.draft.text("/etc/ufw/user.rules")
            if rules is not None and not re.search(rf"--dports? (?:\S+,)?{port}\b.*ACCEPT", rules):
                step = findings.run(f"ufw allow {port}/tcp", f"ufw delete allow {port}/tcp")
                yield Finding(f"ufw has no rule that opens port {port}.", [step])
        elif not systemd.show(["nftables.service"], case.scope)[0].is_up:
            return
        elif (finding := _in_nftables(case, port)) and finding.steps:
            case.afterwards = [findings.unit("nftables.service", "restart")]
            yield finding
        elif finding:
            yield finding


def _in_nftables(case: Case, port: int) -> Finding | None:
    lines = [line for line in case.draft.lines(_NFTABLES) if line.code]
    named = rf"tcp dport\b.*\b(?:{port}|{_SERVICES.get(port, port)})\b"
    for line in (line for line in lines if re.search(named, line.code)):
        if not re.search(r"\b(?:drop|reject)\b", line.code):
            return None
        is_plain = re.fullmatch(r"tcp dport \w+ (?:counter )?(?:drop|reject.*)", line.code)
        steps = case.draft.edit(line, re.sub("(?:drop|reject).*", "accept", line.text))
        cause = f"{line}: the firewall drops port {port}. Someone may have meant that."
        return Finding(cause, steps if is_plain else [])
    hooks = [at for at, line in enumerate(lines) if re.search("hook input.*policy drop", line.code)]
    if not hooks:
        return None
    end = next((at for at in range(hooks[0], len(lines)) if lines[at].code == "}"), len(lines))
    chain = lines[hooks[0] : end]
    last = [chain[0], *(line for line in chain if line.code.endswith("accept"))][-1]
    steps = case.draft.edit(last, f"{last.text}\n{last.indent}tcp dport {port} accept")
    return Finding(f"{chain[0]}: the firewall drops input, and no rule opens port {port}.", steps)
