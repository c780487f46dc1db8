"""The patterns that rules name paths by."""

import re
from fnmatch import translate
from functools import lru_cache
from pathlib import PurePosixPath

WORKSPACE = "/workspace"


def matches(pattern: str, path: str) -> bool:
    """A pattern covers what lies below it too. `*` crosses folders; it may be relative."""
    return any(spelling.match(f"{path}/") for spelling in _spellings(pattern))


@lru_cache(maxsize=1024)
def _spellings(pattern: str) -> list[re.Pattern[str]]:
    """A walk of a disk asks about every file."""
    whole = str(PurePosixPath(WORKSPACE, pattern.removesuffix("/**")))
    spellings = {whole, whole.replace("/**/", "/")}
    return [re.compile(translate(f"{each.rstrip('/')}/*")) for each in spellings]


def overlaps(pattern: str, folder: str) -> bool:
    """Whether it could cover the folder or anything in it."""
    whole, inside = str(PurePosixPath(WORKSPACE, pattern)), f"{folder.rstrip('/')}/"
    fixed, *wild = re.split(r"[*?[]", whole, maxsplit=1)
    may_enter = bool(wild) and inside.startswith(fixed)
    return may_enter or fixed.startswith(inside) or matches(pattern, folder)
