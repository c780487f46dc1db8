"""The read-only host tools, by name."""

from . import disk, programs, reading, status
from .query import Arguments, Query


def plan(name: str, arguments: Arguments, *, confined: bool = False) -> Query:
    """`confined` is for zino-exc, whose unit hides processes and alters mounts."""
    if name == "disk_use":
        return disk.plan(arguments, confined=confined)
    if name == "host_status":
        return status.plan(arguments, confined=confined)
    return {
        "host_read": reading.plan,
        "journal": programs.journal,
        "unit_status": programs.unit_status,
        "packages": programs.packages,
    }[name](arguments)
