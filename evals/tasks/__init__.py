"""The tasks, all model-written. Whoever tunes ZINO must not open held_out.py."""

from ..task import KINDS
from . import held_out, tuning

TASKS = sorted([*tuning.TASKS, *held_out.TASKS], key=lambda task: KINDS.index(task.kind))

FOR_NANOBOT = (
    "savings",
    "days-between",
    "shopping-list",
    "mend-script",
    "server-errors",
    "region-sales",
    "memory-size",
    "git-version",
    "sum-and-save",
    "filter-and-count",
)
