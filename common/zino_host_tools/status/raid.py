"""The state of software RAID, and of ZFS pools."""

import re
from pathlib import Path

from .. import programs
from ..query import Scope

MDSTAT = Path("/proc/mdstat")


def show(scope: Scope) -> str:
    lines = arrays(MDSTAT.read_text()) if MDSTAT.exists() else []
    if programs.installed("zpool") and not scope.confined:
        lines.append("ZFS: " + programs.run(["zpool", "status", "-x"], scope).masked())
    return "\n".join(lines) or "There is no software RAID (md). A hardware controller isn't seen."


def arrays(mdstat: str) -> list[str]:
    lines = []
    for name, head, rest in re.findall(r"(?m)^(md\w+) : (.*)((?:\n[ \t]+\S.*)*)", mdstat):
        members = re.findall(r"(\S+)\[\d+\]((?:\(\w\))*)", head)
        kind = re.sub(r" ?\S+\[\d+\]\S*", "", head)
        parts = [f"{kind} on {' '.join(sorted(disk for disk, _ in members))}"]
        if counts := re.search(r"\[(\d+)/(\d+)\]", rest):
            health = "healthy" if counts[1] == counts[2] else "DEGRADED"
            parts.append(f"{health}, {counts[2]} of {counts[1]} disks work")
        for mark, word in (("(F)", "has FAILED"), ("(S)", "is a spare")):
            parts += [f"{disk} {word}" for disk, marks in members if mark in marks]
        if work := re.search(r"(\w+) = *([\d.]+%).*finish=([\d.]+)min", rest):
            parts.append(f"{work[1]} at {work[2]}, {float(work[3]):.0f} minutes left")
        parts += [f"{each} is waiting" for each in re.findall(r"(\w+)=(?:DELAYED|PENDING)", rest)]
        lines.append(f"{name}: {'; '.join(parts)}")
    return lines
