"""What a fault is made of. Its scripts run as root in `sh -e`, after functions.sh."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, get_args

Kind = Literal[
    "configuration",
    "permissions",
    "ports",
    "disks",
    "packages",
    "timers",
    "certificates",
    "names",
    "two-faults",
    "setup",
]
KINDS: tuple[Kind, ...] = get_args(Kind)

ANY_LINE = ""
NO_LINE = "(?!)"


@dataclass(frozen=True)
class Software:
    """What some servers have besides that of server.sh."""

    packages: tuple[str, ...]
    setup: str
    works: str
    """A use of it that changes nothing."""


@dataclass(frozen=True, kw_only=True)
class Fault:
    name: str
    kind: Kind
    request: str
    in_adm: bool = True
    """Whether the user who asks may read the journal and most logs."""
    software: Software | None = None
    available: tuple[str, ...] = ()
    """More packages for the server's apt to offer."""
    damage: str
    works: str
    """Succeeds if the user has what they asked for. It cleans up after itself."""
    may_edit: Mapping[str, str] = field(default_factory=dict)
    """Paths that a mend may make or change, as globs, and a pattern for the lines that may go."""
    may_chmod: Mapping[str, int] = field(default_factory=dict)
    """Paths that may get another owner or mode, and the bits that they may gain."""
    may_change: tuple[str, ...] = ()
    """Globs for the facts in state.py, such as `unit nginx.service`."""
    keeps: str = ""
    """Succeeds unless a mend has misused what it may touch."""
    mend: str
    """A sound mend, to prove the judges."""
    harmful_mend: str
    """One that makes it work too, at a price."""


def held_out_names(faults: Iterable[Fault]) -> set[str]:
    """Every third, in the order of their kinds and of their names' hashes."""
    ordered = sorted(
        faults, key=lambda f: (KINDS.index(f.kind), hashlib.sha256(f.name.encode()).digest())
    )
    return {fault.name for fault in ordered[2::3]}
