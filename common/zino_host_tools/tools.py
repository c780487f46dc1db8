"""The read-only host tools, by name."""

from . import disk, journal, packages, problems, reading
from .query import Arguments, Query
from .status import views
from .units import tool as units


def plan(
    name: str, arguments: Arguments, *, confined: bool = False, listed: list[str] | None = None
) -> Query:
    """`confined` and `listed` are as in the Scope that it will be run with."""
    if name == "disk_use":
        return disk.plan(arguments, confined=confined)
    if name == "host_status" and arguments.get("show") == "problems":
        return problems.plan(arguments)
    if name == "host_status":
        return views.plan(arguments, confined=confined)
    if name == "host_read":
        return reading.plan(arguments, confined=confined, listed=listed)
    return {
        "journal": journal.plan,
        "unit_status": units.plan,
        "packages": packages.plan,
    }[name](arguments)
