"""A rule in nftables' file that drops what comes to a port of the unit's."""

import re
from collections.abc import Iterator

from ..case import Case
from ..findings import Finding, unit

_RULES = "/etc/nftables.conf"


def find(case: Case) -> Iterator[Finding]:
    if not (case.unit.is_up and case.is_named and case.problem) or case.findings:
        return
    lines = [line for line in case.draft.lines(_RULES) if line.code]
    own = {e.port for e in case.listeners if e.unit == case.unit.name and e.protocol == "tcp"}
    for port in sorted(own):
        named = [line for line in lines if re.search(rf"dport\b[^a-z]*\b{port}\b", line.code)]
        for line in named:
            if re.search(r"\b(?:drop|reject)\b", line.code):
                is_plain = re.fullmatch(
                    rf"tcp dport {port} (?:counter )?(?:drop|reject.*)", line.code
                )
                steps = (
                    case.draft.edit(line, re.sub(r"^\s*", r"\g<0># ", line.text))
                    if is_plain
                    else []
                )
                cause = f"{line}: the firewall drops port {port}. Someone may have meant that."
                yield Finding(cause, steps and [*steps, unit("nftables.service", "restart")])
        for line in [] if named else lines:
            if re.search(r"hook input.*policy drop", line.code):
                yield Finding(
                    f"{line}: the firewall drops all input, and no rule opens port {port}."
                )
