"""The process behind glob and grep. It reads its order as JSON, and prints what it finds."""

import contextlib
import itertools
import json
import re
import resource
import stat
import sys
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from zino_common.policy import paths
from zino_common.text import opened

from ..workspace import nofollow
from . import grep_summary

_MAX_RESULTS = 2000
_MAX_EXPANSIONS = 64
_LINE_READ = 1024 * 1024
_LINE_SHOWN = 300
_SKIPPED = {".git", ".venv", ".zino", "__pycache__", "node_modules"}
"""Unless the pattern names them, or the search begins in them."""
_RLIMITS = {resource.RLIMIT_CPU: 60, resource.RLIMIT_DATA: 1024**3}


def find(
    root: str, shown: str, hidden: list[str], glob: str, regex: str | None = None, *, bare: bool
) -> Iterator[str]:
    """`bare` lines come without their file and number."""
    wanted = None if regex is None else re.compile(regex)
    patterns = [
        [name for name in spelling.split("/") if name not in ("", ".")]
        for spelling in itertools.islice(_brace_expansions(glob), _MAX_EXPANSIONS)
    ]
    passed_over = _SKIPPED.difference(*patterns)
    deepest = max(nofollow.MAX_DEPTH if "**" in names else len(names) for names in patterns)

    def skip(path: str) -> bool:
        names = path.split("/")
        is_hidden = any(paths.matches(pattern, f"{shown}/{path}") for pattern in hidden)
        return is_hidden or names[-1] in passed_over or len(names) > deepest

    def label(path: str) -> str:
        return str(Path(shown, path)).removeprefix(f"{paths.WORKSPACE}/")

    top = nofollow.status(Path(root))
    if wanted and top and not stat.S_ISDIR(top.st_mode):
        yield from _matching_lines(Path(root), None if bare else label(""), wanted)
        return
    for path, status in nofollow.walk(Path(root), skip):
        if not any(_matches(names, path.split("/")) for names in patterns):
            continue
        if wanted is None:
            yield label(path) + ("/" if stat.S_ISDIR(status.st_mode) else "")
        elif stat.S_ISREG(status.st_mode):
            with contextlib.suppress(OSError):
                yield from _matching_lines(Path(root, path), None if bare else label(path), wanted)


def _brace_expansions(pattern: str) -> Iterator[str]:
    if braces := re.search(r"\{([^{}]*,[^{}]*)\}", pattern):
        for choice in braces[1].split(","):
            yield from _brace_expansions(
                pattern[: braces.start()] + choice + pattern[braces.end() :]
            )
    else:
        yield pattern


def _matches(pattern: list[str], names: list[str]) -> bool:
    reached = {0}
    for part in pattern:
        if part == "**" and reached:
            reached = set(range(min(reached), len(names) + 1))
        else:
            reached = {i + 1 for i in reached if i < len(names) and fnmatchcase(names[i], part)}
    return len(names) in reached


def _matching_lines(path: Path, label: str | None, wanted: re.Pattern[str]) -> Iterator[str]:
    with nofollow.open_file(path) as file:
        # What can't be read of a text is no reason to miss a match in the rest.
        if not (found := opened(file, refuse=False)):
            raise OSError(0, "it is not text; search it with bash or python")
        text, number = found[0], 1
        while piece := text.readline(_LINE_READ):
            line = piece.rstrip("\r\n")
            if match := wanted.search(line):
                start = 0 if match.end() <= _LINE_SHOWN else max(match.start() - 100, 0)
                clipped = line[start : start + _LINE_SHOWN]
                yield line if label is None else f"{label}:{number}:{clipped}"
            number += piece.endswith("\n")


def _results(order: dict[str, Any]) -> Iterable[str]:
    if summary := order.pop("summary", None):
        summarise = {"count": grep_summary.counted, "values": grep_summary.commonest}[summary]
        return summarise(find(**order, bare=True))
    return find(**order, bare=False)


def main() -> None:
    for kind, most in _RLIMITS.items():
        with contextlib.suppress(ValueError):  # It is lower already.
            resource.setrlimit(kind, (most, most))
    try:
        results = list(itertools.islice(_results(json.load(sys.stdin)), _MAX_RESULTS + 1))
    except OSError as error:
        sys.exit(error.strerror)
    except (re.error, RecursionError, OverflowError) as error:
        sys.exit(f"the pattern is not valid: {error}")
    if len(results) > _MAX_RESULTS:
        results[-1] = f"[stopped at {_MAX_RESULTS} results; narrow the search]"
    sys.stdout.buffer.write("\n".join(results).encode(errors="replace"))


if __name__ == "__main__":
    main()
