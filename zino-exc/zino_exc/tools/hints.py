"""The model's next step after a call that went wrong, in one short line."""

import asyncio
import contextlib
import errno
import itertools
import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from zino_common.errors import clipped, closest
from zino_common.files import printable
from zino_common.policy import paths
from zino_common.policy.paths import WORKSPACE
from zino_common.text import glimpse, with_plain_ends

from ..sandbox import bubblewrap
from ..workspace import nofollow
from .invocation import Invocation

BACKGROUND = "[Its background processes were ended with it. To keep one running, use `shell`.]"
BACKGROUND_OF_SHELL = "[Its background processes were ended with it. Start it without `&`.]"

_OUTSIDE = f"[Only {WORKSPACE} can be written; use a relative path.]"
_OF_SANDBOX = (WORKSPACE, "/tmp", "/packages", "/skills", "/instruments", "/run/zino", "/dev/shm")
_PRINTS = {"python": "print()", "node": "console.log()"}
_SPELLINGS = {"python": "python3", "py": "python3", "pip": "python3 -m pip"}
_OF_HOST = re.compile(
    r"sudo|su|doas|service|apt(-\w+)?|dpkg|snap|docker|crontab|ufw|iptables|nft|reboot|shutdown"
    r"|(system|journal|login|hostname|timedate|network|resolve)ctl"
)

_MISSING_FILE = re.compile(
    r"""(?:No such file or directory:|ENOENT: no such file or directory, \w+) ['"](.+?)['"]"""
    r"|(?:can't open file|Cannot find module(?= '[./])) '(.+?)'"
    r"|^FileNotFoundError: (.+) not found\.$"
    r"|['\u2018]([^'\u2018\u2019\n]+)['\u2019](?: for \w+)?: No such file"
    r"|: (?:can't read )?([^:'\u2018\n]+): No such file",
    re.MULTILINE,
)
_HEADING_AS_NUMBER = re.compile(r"ValueError: (?:could not convert|invalid literal).*: '[A-Za-z]")
_FLOAT_NOISE = re.compile(r"(?<![\w.])-?\d{1,9}\.\d{1,4}(?:0{5,}|9{5,})\d{1,3}(?=\s*\Z)")
_MISSING_MODULE = re.compile(r"No module named '?(\w+)")
_MISSING_COMMAND = re.compile(r": ([\w.+-]+): (?:command )?not found")
_NOT_EXECUTABLE = re.compile(r"sh: (?:(?:line )?\d+: )?([^:\n]*/[^:\n]+): Permission denied")
_NO_SYSTEMD = re.compile(r"not been booted with systemd|No journal files|no new privileges")

_READ = 2000
"""The end of an output, where its error is."""
_LONGEST_NAME = 80
_LISTED = 5
_WALKED = 2000
_DEPTHS = (1, 2, 5)
_UNLISTED = ("__pycache__", "node_modules")
_COMPARED_LINES = 5000
_SHOWN_LINES = 3
_LONGEST_LINE = 160


def for_success(call: Invocation, printed: str, *, silent: bool) -> str | None:
    if silent and (function := _PRINTS.get(call.tool.executor or "")):
        return f"[To see a value, {function} it.]"
    # A small model copies or rounds a sum such as 70.36999999999998 wrongly.
    found = _FLOAT_NOISE.search(printed[-_LONGEST_LINE:])
    return f"[Rounded, that is {float(found[0]):.12g}.]" if found else None


async def for_code(call: Invocation, errors: str) -> str | None:
    errors = errors[-_READ:]
    if "EOFError: EOF when reading a line" in errors:
        return "[Nobody can type here; put the values in the code, or pipe them in.]"
    if _HEADING_AS_NUMBER.search(errors) and ".csv" in str(call.arguments):
        return "[If that is a column's heading, read the file with csv.DictReader.]"
    if "TypeError: sequence item" in errors:
        return "[To join numbers, use join(map(str, numbers)).]"
    if found := _MISSING_MODULE.search(errors):
        instead = "use the standard library, or pip install its package with bash"
        return f"[{_short(found[1])} is not installed; {instead}.]"
    if found := _MISSING_COMMAND.search(errors):
        return _for_command(call, _short(found[1]))
    if _NO_SYSTEMD.search(errors):
        return _for_the_host(call)
    if (found := _NOT_EXECUTABLE.search(errors)) and _is_own(found[1]):
        return f"[To run it, first: chmod +x {_short(found[1])}]"
    if re.search("(?i)read-only file system", errors):
        return _OUTSIDE
    if found := _MISSING_FILE.search(errors):
        path = next(filter(None, found.groups()))
        if _OF_HOST.fullmatch(path) or path in _SPELLINGS:  # Code tried to start it.
            return _for_command(call, path)
        return await asyncio.to_thread(_for_missing, call, path)
    return None


async def for_file(call: Invocation, path: str, error: OSError) -> str | None:
    """For a file tool. Only once the call is permitted is it known what policy hides."""
    if error.errno == errno.EROFS:
        return "[Use a relative path.]"
    if error.errno == errno.ENOENT and call.hidden_paths is not None:
        return await asyncio.to_thread(_for_missing, call, path)
    return None


def for_edit(data: bytes, old: str) -> str | None:
    """The lines that are most like an `old` that isn't in the file."""
    text = with_plain_ends(glimpse(data))
    lines = text.split("\n", _COMPARED_LINES)[:_COMPARED_LINES]
    keys = [line.strip()[:_LONGEST_LINE] for line in lines]
    wanted = old.strip("\r\n").splitlines()
    # Where it first departs from the file, or else its start, when only the spacing differs.
    exact = set(lines)
    telling = [line for line in wanted if line.strip() and line not in exact] or wanted or [""]
    key = telling[0].strip()[:_LONGEST_LINE]
    match = next((each for each in keys if key in each), None) or closest(key, filter(None, keys))
    if not key or match is None:
        return None
    first = keys.index(match)
    shown = lines[first : first + min(len(wanted), _SHOWN_LINES)]
    quoted = "\n".join(_short(line, _LONGEST_LINE) for line in shown).rstrip("\n")
    return f"[The closest is at line {first + 1}:]\n{quoted}"


def _for_command(call: Invocation, name: str) -> str:
    if name in _SPELLINGS:
        return f"[Use {_SPELLINGS[name]}.]"
    if _OF_HOST.fullmatch(name):
        return _for_the_host(call)
    return f"[{name} is not installed; use another program, or python.]"


def _for_the_host(call: Invocation) -> str:
    instead = "ask the user to run it" if call.here else "use a host tool"
    return f"[This is a sandbox, without root or the host's services; {instead}.]"


def _for_missing(call: Invocation, path: str) -> str:
    place = PurePosixPath(os.path.normpath(os.path.join(WORKSPACE, path)))
    files = list(_files(call.workspace, call.hidden_paths or []))
    # The shallowest of each name.
    by_name = {os.path.basename(file): file for file in reversed(files)}
    shown = (*_OF_SANDBOX, *bubblewrap.SYSTEM, *call.order.mounts)
    if not any(map(place.is_relative_to, shown)):
        if call.here and place.is_relative_to(call.here.path):
            return f"[That folder is {WORKSPACE} here; use a relative path.]"
        own = "for your own, use a relative path"
        if place.name in by_name:
            own = f"the workspace has {by_name[place.name]}"
        tool = "" if call.here else " and need a host tool"
        return f"[The host's files aren't in this sandbox{tool}; {own}.]"
    if name := closest(place.name, by_name):
        # The same relative path again would fail again, if the code has changed its folder.
        near = f"{WORKSPACE}/{by_name[name]}"
        return f"[Did you mean {near if near == str(place) else by_name[name]}?]"
    if not files:
        return "[The workspace has no files yet.]"
    return f"[The workspace has: {', '.join(files[:_LISTED])}{', …' * (len(files) > _LISTED)}]"


def _files(workspace: Path, hidden: list[str]) -> Iterator[str]:
    """The shallow ones first, so that no large folder crowds them out."""
    above = 0
    for depth in _DEPTHS:

        def skip(path: str, depth: int = depth) -> bool:
            name = os.path.basename(path)
            if name.startswith(".") or name in _UNLISTED or path.count("/") >= depth:
                return True
            if len(path) > _LONGEST_NAME or not path.isprintable():
                return True
            return any(paths.matches(pattern, f"{WORKSPACE}/{path}") for pattern in hidden)

        with contextlib.suppress(OSError):
            for path, status in itertools.islice(nofollow.walk(workspace, skip), _WALKED):
                if stat.S_ISREG(status.st_mode) and path.count("/") >= above:
                    yield path
        above = depth


def _is_own(path: str) -> bool:
    return not path.startswith("/") or path.startswith((f"{WORKSPACE}/", "/tmp/"))


def _short(text: str, most: int = _LONGEST_NAME) -> str:
    return printable(clipped(text, most))
