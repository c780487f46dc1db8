"""What keeps apt from working, besides the syntax of its files."""

import glob
import os
import platform
import re
from collections.abc import Iterator

from ... import packages, programs
from .. import findings, spelling, systemd, wishes
from ..case import Case
from ..findings import Finding, Line
from . import names, ports

_RELEASES = ("buster", "bullseye", "bookworm", "trixie", "forky", "sid")
_STAGES = ("oldstable", "stable", "testing", "unstable")
_TO_LEAVE = (
    r"\b(?:keep|leave|except|on purpose|deliberate\w*|(?:must|should|has to) (?:stay|remain))\b"
    r"|(?:\bdon.t|\bdo not|\bnever|without) (?:\w+ )?(?:up|install|unhold|touch|chang)"
)
_LISTS = "/var/lib/apt/lists"
_COMPONENTS = ("main", "contrib", "non-free", "non-free-firmware")


def find(case: Case) -> Iterator[Finding]:
    if case.daemon.role != "packages":
        return
    for line in case.config_lines():
        yield from _source(case, line) if "/sources.list" in line.path else _proxy(case, line)
    yield from _states(case)
    yield from _pins(case)


def _commented(case: Case, line: Line, mark: str = "#") -> list[findings.Step]:
    return case.draft.edit(line, f"{mark} {line.text}")


def _source(case: Case, line: Line) -> Iterator[Finding]:
    if not (found := re.match(r"(?:deb|deb-src|URIs:) +(?:\[.*?\] +)?(\S+)(.*)", line.code)):
        return
    is_one_line = not line.code.startswith("URIs")
    if (local := re.match(r"(?:file|copy):/*(/.*)", found[1])) and not os.path.exists(local[1]):
        cause = f"{line}: {local[1]} doesn't exist"
        if right := spelling.existing_path(local[1]):
            yield Finding(
                f"{cause}, but {right} does.", case.draft.replace(line, local[1].rstrip("/"), right)
            )
        else:
            yield Finding(f"{cause}.", _commented(case, line) if is_one_line else [], line)
        return
    releases = (_own_release(), *_RELEASES, *_STAGES)
    known = [f"{name}{end}" for name in releases for end in ("", "-updates", "-security")]
    known += _COMPONENTS
    for word in found[2].split():
        is_real = word in known or "/" in word or glob.glob(f"{_LISTS}/*_{glob.escape(word)}_*")
        if not is_real and (near := spelling.nearest_name(word, known)):
            yield Finding(
                f"{line}: `{word}` should be `{near[0]}`.", case.draft.replace(line, word, near[0])
            )
    host = re.match(r"https?://(?:[^/@]*@)?([\w.-]+)", found[1])
    has_proxy = any("::proxy" in each.code.lower() for each in case.config_lines())
    if host and not has_proxy and not names.addresses(case, host[1]):
        if near := spelling.nearest(host[1], ["deb.debian.org", "security.debian.org"]):
            yield Finding(
                f"{line}: `{host[1]}` should be `{near[0]}`.",
                case.draft.replace(line, host[1], near[0]),
            )
        else:
            is_extra = is_one_line and ".list.d/" in line.path and "debian.org" not in host[1]
            is_extra = is_extra and _has_a_sound_source(case)
            cause = f"{line}: {host[1]} doesn't resolve."
            yield Finding(cause, _commented(case, line) if is_extra else [])


def _own_release() -> str:
    return platform.freedesktop_os_release().get("VERSION_CODENAME", "")


def _has_a_sound_source(case: Case) -> bool:
    """Else it is the network that is at fault."""
    code = "\n".join(line.code for line in case.config_lines() if "/sources.list" in line.path)
    hosts = re.findall(r"https?://(?:[^/@]*@)?([\w.-]+)", code)
    return " file:" in code or any(names.addresses(case, host) for host in hosts)


def _proxy(case: Case, line: Line) -> Iterator[Finding]:
    if found := re.search(r'(?i)Proxy\s+"\w+://(?:[^/@]*@)?([\w.-]+):(\d+)', line.code):
        addresses = names.addresses(case, found[1])
        is_served = any(each.port == int(found[2]) for each in case.listeners)
        if not addresses or (ports.is_local(addresses[0]) and not is_served):
            yield Finding(
                f"{line}: no proxy answers at {found[1]}:{found[2]}.", _commented(case, line, "//")
            )


def _states(case: Case) -> Iterator[Finding]:
    known = packages.known("*", case.scope)
    broken = [each for each in known if each.broken]
    again = [each.name for each in broken if each.needs_reinstall or each.state == "half-installed"]
    if broken or glob.glob(f"{packages.DPKG}/updates/[0-9]*"):
        listed = ", ".join(f"{each.name} is {each.state}" for each in broken[:4])
        steps = [findings.run(f"apt-get install --yes --reinstall {' '.join(again)}")] * bool(again)
        if not _unmet(case):
            steps.append(findings.run("dpkg --configure --pending"))
        # A package's script fails if its daemon won't start.
        failed = [each.name for each in systemd.listed(case.scope) if each.state == "failed"]
        theirs = [unit for unit in failed if any(e.name.startswith(unit[:4]) for e in broken)]
        cause = f"dpkg has not finished: {listed or 'it was interrupted'}."
        yield Finding(cause, steps, units=theirs)
    if said := _unmet(case):
        # What it would remove may be the very thing that is wanted.
        steps = [] if "\nRemv " in said else [findings.run("apt-get install --yes --fix-broken")]
        changes = ", ".join(re.findall(r"^((?:Inst|Remv) \S+)", said, re.MULTILINE)[:6])
        yield Finding(f"Dependencies are unmet. `apt-get -f install` would: {changes}.", steps)
    held = [each.name for each in known if each.held]
    named = [name for name in held if _is_wanted(case, name)]
    for name in named:
        release = findings.run(f"apt-mark unhold {name}", f"apt-mark hold {name}")
        yield Finding(f"{name} is on hold.", [release, {"do": "install", "packages": [name]}])
    if held and not named and not case.findings:
        yield Finding(f"On hold, which someone may have meant: {', '.join(held[:10])}.")


def _is_wanted(case: Case, package: str) -> bool:
    """A name among the user's words may as well be one that they want left alone."""
    about = wishes.about(case.problem, [package])
    return bool(about) and not re.search(_TO_LEAVE, about)


def _unmet(case: Case) -> str:
    command = ["apt-get", "--simulate", *packages.NO_CACHE, "--fix-broken", "install"]
    said = programs.run(command, case.scope).text
    return said if "Correcting dependencies" in said else ""


def _pins(case: Case) -> Iterator[Finding]:
    for line, _ in case.matching(r"Pin-Priority:\s*-\d+"):
        above = "\n".join(each.text for each in case.draft.lines(line.path)[: line.number])
        pinned = [*re.findall(r"(?m)^Package:\s*(.*)", above)[-1:], "?"][0]
        source = "".join(re.findall(r"(?m)^Pin:\s*(.*?)\s*$", above)[-1:])
        own = rf"\w+ (?:\w=)?(?:\*|\"\"|Debian|stable|{_own_release()})"
        if pinned == "*" and not re.fullmatch(own, source):
            continue  # That is how the packages of another release, such as sid, are kept out.
        named = pinned.replace("*", "").split()
        is_asked = pinned == "*" or any(_is_wanted(case, name) for name in named)
        steps = case.draft.edit(line, "Pin-Priority: 500") if is_asked else []
        yield Finding(f"{line} forbids installing {pinned}.", steps)
