"""The patterns that rules name paths by."""

import re
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

WORKSPACE = "/workspace"


def matches(pattern: str, path: str) -> bool:
    """A pattern covers what lies below it too. `*` crosses folders; it may be relative."""
    whole = str(PurePosixPath(WORKSPACE, pattern.removesuffix("/**")))
    spellings = (whole, whole.replace("/**/", "/"))
    return any(fnmatchcase(f"{path}/", f"{p.rstrip('/')}/*") for p in spellings)


def overlaps(pattern: str, folder: str) -> bool:
    """Whether it could cover the folder or anything in it."""
    whole, inside = str(PurePosixPath(WORKSPACE, pattern)), f"{folder.rstrip('/')}/"
    fixed, *wild = re.split(r"[*?[]", whole, maxsplit=1)
    may_enter = bool(wild) and inside.startswith(fixed)
    return may_enter or fixed.startswith(inside) or matches(pattern, folder)
