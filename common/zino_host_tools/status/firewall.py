"""The firewall's rules in force: ufw's, iptables' and nftables'."""

import os
import re

from zino_common.errors import ZinoError

from .. import places, programs, reading
from ..query import Scope, first

_SHOWN = 80
_IPTABLES = [
    f"{family}tables-{kind}-save" for kind in ("nft", "legacy") for family in ("ip", "ip6")
]


def show(scope: Scope) -> str:
    present = [name for name in ("ufw", "nft", *_IPTABLES) if programs.installed(name)]
    if not present:
        return "None of nft, iptables and ufw is installed, so no rules can be listed."
    if os.geteuid() != 0:
        scope.lacks("the firewall's rules")
        return "\n".join(["Only root can list the rules in force.", *_files(scope)])
    saved = {name: _saved(name, scope) for name in present if name in _IPTABLES}
    lines = _ufw(scope) if "ufw" in present else []
    lines += first([line for name in saved for line in _iptables(name, saved[name])], _SHOWN)
    lines += _nftables(saved, scope) if "nft" in present else []
    none = "No rule is in force, so nothing is blocked."
    if "nft" not in present:
        none = "iptables has no rule. Those of nftables can't be listed, as nft is not installed."
    return "\n".join([*(lines or [none]), *_files(scope)])


def _ufw(scope: Scope) -> list[str]:
    try:
        said = programs.run(["ufw", "status", "verbose"], scope, scratch=True).masked()
    except ZinoError as error:
        scope.check()
        return [f"ufw's rules are NOT shown: {error.message}"]
    if said == "Status: inactive":
        return []
    rows = (" ".join(line.split()) for line in said.splitlines())
    return ["ufw:", *first([row for row in rows if row.strip("- ")], _SHOWN)]


def _saved(program: str, scope: Scope) -> str:
    legacy = "/proc/net/ip6_tables_names" if "6" in program else "/proc/net/ip_tables_names"
    if "legacy" in program and not os.path.exists(legacy):
        return ""  # Asking would load the kernel's module.
    return programs.run([program], scope).masked()


def _iptables(program: str, saved: str) -> list[str]:
    """Without ufw's own chains, and without those that have no rule and accept all."""
    lines, table = [], ""
    for line in saved.splitlines():
        if line.startswith("*"):
            table = "" if line == "*filter" else f"-t {line[1:]} "
        elif policy := re.match(r":(\S+) (DROP|REJECT)", line):
            lines.append(f"{table}-P {policy[1]} {policy[2]}")
        elif line.startswith("-A") and not re.search(r"(?:-A|-j) ufw6?-", line):
            lines.append(table + line)
        elif not line.startswith(("#", ":", "-A", "COMMIT")):
            lines.append(line)
    return [f"{program.removesuffix('-save').removesuffix('-nft')} {line}" for line in lines]


def _nftables(saved: dict[str, str], scope: Scope) -> list[str]:
    """Without the tables that iptables has shown whole."""

    def is_shown(table: str) -> bool:
        head = re.match(r"table (ip6?) (\S+)", table)
        theirs = saved.get(f"{head[1]}tables-nft-save", "") if head else ""
        chains = re.findall(r"(?m)^\tchain (\S+)", table)
        return bool(head and f"*{head[2]}\n" in theirs and all(f":{c} " in theirs for c in chains))

    said = programs.run(["nft", "--stateless", "list", "ruleset"], scope).masked()
    tables = re.split(r"(?m)^(?=table )", re.sub(r"(?m)^#.*\n", "", said))
    text = "".join(table for table in tables if not is_shown(table))
    text = re.sub(r"\tchain \S+ \{\n\t\}\n", "", text)
    lines = [line.replace("\t", " ") for line in text.splitlines() if line.strip()]
    return ["nftables:", *first(lines, _SHOWN)] if lines else []


def _files(scope: Scope) -> list[str]:
    """Where a rule has to change, if the change is to last."""
    names = ("nftables.conf", "iptables/rules.v4", "iptables/rules.v6")
    found = [path for name in names if os.path.exists(path := f"{places.SETTINGS}/{name}")]
    if "ENABLED=yes" in (reading.text(f"{places.SETTINGS}/ufw/ufw.conf", scope) or ""):
        found.append(f"{places.SETTINGS}/ufw (enabled)")
    return [f"Saved rules: {', '.join(found)}"] if found else []
