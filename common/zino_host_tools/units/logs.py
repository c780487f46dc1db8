"""The lines of a unit's logs that tell what went wrong."""

import contextlib
import glob
import os
import re
import time

from .. import journal, reading
from ..query import Scope
from .systemd import Unit

TELLING = re.compile(
    r"error|fail|fatal|emerg|alert|crit|panic|denied|refus|valid|unknown|unrecogni|unexpected"
    r"|cannot|can.t|could ?n.t|unable|no such|not (?:found|exist|permitted|set|known|writ|read)"
    r"|missing|\bbad\b|in use|no space|read-only|expired|timed? ?out|already|exception|ignoring"
    r"|unused|unmet|unbound variable|too open|killed|stale|exists|malformed|syntax|>>>"
    r"|at line|^[EW]: |unsupported|must be|not a |duplicate|locked|unprotected",
    re.IGNORECASE,
)
_ROUTINE = re.compile(
    r"Failed to start|Start request repeated|Scheduled restart|test failed"
    r"|Action '\S+' failed|may have more information|still could not bind|\[NOTICE\]|:notice\]"
    r"|reliably determine|Failed password|Invalid user|Fatal errors found"
)
_ENDED = re.compile(r"process exited, code=exited|Failed with result")
"""The unit's state says as much."""
_OF_A_CLIENT = re.compile(
    r"\bclient:? [\da-f.:]|\brequest: |\b(?:GET|POST|HEAD) /|preauth|invalid user|\bfrom [\d.]{7}"
    r"|\bSTATEMENT: ",
    re.IGNORECASE,
)
_BEGUN = re.compile(r"systemd\[1\]: (?:Starting|Started) ")
_ENTRIES = 200
_FILE_LINES = 25
_RECENT_SECONDS = 24 * 3600


def is_telling(line: str) -> bool:
    return bool(TELLING.search(line)) and not _ROUTINE.search(line)


def quotes_client(line: str) -> bool:
    return bool(_OF_A_CLIENT.search(line))


def last_run(unit: Unit, scope: Scope) -> list[str]:
    """Its messages since it last began to start. systemd's own come too."""
    entries = journal.entries([f"--unit={unit.name}", f"--lines={_ENTRIES}"], scope)
    begun = [at for at, entry in enumerate(entries) if _BEGUN.search(entry)]
    # A unit that takes time to start has both lines.
    starting = [at for at in begun[-2:] if ": Starting " in entries[at]]
    first = (starting or begun or [0])[-1]
    entries = entries[first:]
    if entries and not unit.is_up and all("systemd[1]: " in entry for entry in entries):
        entries += _unattributed(unit, entries[0].split()[0], scope)
    messages = (entry.partition(": ")[2] for entry in entries)
    lines = (line.strip() for message in messages for line in message.split("\n"))
    return [
        line.removeprefix(f"{unit.name}: ") for line in lines if line and not _ENDED.search(line)
    ]


def _unattributed(unit: Unit, since: str, scope: Scope) -> list[str]:
    """The journal can't tell the unit of a process that has ended before its line is read."""
    programs = re.findall(r"path=(\S+)", f"{unit['ExecStartPre']} {unit['ExecStart']}")
    names = {unit["SyslogIdentifier"], *map(os.path.basename, programs)} - {""}
    options = [f"--since={since[:19].replace('T', ' ')}", f"--lines={_FILE_LINES}"]
    options += [f"--identifier={name}" for name in sorted(names)]
    return journal.entries(options, scope) if names else []


def in_files(patterns: list[str], scope: Scope) -> list[str]:
    """The last lines of those that were written lately."""
    lines = []
    for path in sorted({path for pattern in patterns for path in glob.glob(pattern)})[:4]:
        with contextlib.suppress(OSError):
            if time.time() - os.path.getmtime(path) < _RECENT_SECONDS:
                lines += (reading.text(path, scope) or "").splitlines()[-_FILE_LINES:]
    return lines


def distinct(lines: list[str]) -> list[str]:
    """Without time stamps and process numbers, and so without repeats."""
    stamp = (
        r"^(?:\d+:[A-Z] \d+ \w+ [\d :.]+[#*] |[\d/-]{10}[ T][\d:.,+]+(?: [A-Z]{3,4})?:? |\d{10}: "
        r"|\[\w{3} \w{3} [\d :.]+\] |nginx: )|\d+#\d+: (?:\*\d+ )?|\[(?:pid )?\d+(?::tid \d+)?\] "
        r"|, client: .*"
    )
    return list(dict.fromkeys(re.sub(stamp, "", line).strip()[:500] for line in lines))
