"""How much memory a model could have here."""

import os
from contextlib import suppress
from pathlib import Path

# In a container this is the container's limit. A host has no such file.
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def memory_bytes() -> int:
    """All of it, not what is free now: the choice of a model outlasts today's other programs."""
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with suppress(OSError, ValueError):  # Without a limit it reads "max".
        return min(total, int(CONTAINER_LIMIT.read_text()))
    return total
