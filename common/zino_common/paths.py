"""The patterns that rules name paths by."""

from fnmatch import fnmatchcase
from pathlib import PurePosixPath

WORKSPACE = "/workspace"


def matches(pattern: str, path: str) -> bool:
    """A pattern covers what lies below it too. `*` crosses folders; it may be relative."""
    whole = str(PurePosixPath(WORKSPACE, pattern.removesuffix("/**")))
    spellings = (whole, whole.replace("/**/", "/"))
    return any(fnmatchcase(f"{path}/", f"{p.rstrip('/')}/*") for p in spellings)
