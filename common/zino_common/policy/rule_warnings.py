"""Finds the rules that bind less, or otherwise, than they seem to."""

import contextlib
import grp
import os
import pwd
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import islice
from pathlib import Path

from .. import files
from ..config import yamlfile
from ..config.settings import Rule
from ..errors import ZinoError, brief, closest
from ..typed import KeyPath, dotted
from . import hosts, mailboxes, paths, rules
from .rules import WHAT, WHO, ParsedRule

_AT_MOST = 20
_REPORT = "report"
"""A job's report is judged as a call of this tool."""
_SEE_EVERY_PATH = {"bash", "shell", "python", "node"}
_NO_PATH = re.compile(r"\A(~|\w+://|\^)|\$[A-Z]|\$\Z|[\\{]|(\A|/)\.\.(/|\Z)|\A//|\A\s+\Z")


@dataclass(frozen=True)
class ConfigWarning:
    where: str
    problem: str
    fix: str

    @property
    def detail(self) -> str:
        return f"{self.where}: {self.problem}"

    def __str__(self) -> str:
        return f"{self.detail}; {self.fix}"


@dataclass
class Known:
    """What rules can name here. Each kind is looked up only when a rule needs it."""

    folders: Sequence[str | Path]
    secrets: Iterable[str] | None = None
    """None if they can't be told from here."""
    served: dict[str, list[str]] | None = None
    """The tools of those MCP servers that have been asked."""

    @cached_property
    def agents(self) -> list[str]:
        return ["default", *self._stems("agents/*")]

    def tools(self) -> Iterator[str]:
        """The dearest to find come last."""
        yield from self._defined
        yield from self._builtin

    def may_be_served(self, pattern: str) -> bool:
        server, dunder, _ = pattern.lower().partition("__")
        unasked = (name for name in self._stems("mcp/*.yaml") if name not in (self.served or {}))
        if dunder or "*" in server:
            wanted = server if dunder else server.partition("*")[0].rstrip("_") + "*"
            return any(fnmatchcase(name.lower(), wanted) for name in unasked)
        return False

    @cached_property
    def _defined(self) -> list[str]:
        served = [tool for tools in (self.served or {}).values() for tool in tools]
        return [*self._stems("tools/*.yaml"), *served, _REPORT]

    @cached_property
    def _builtin(self) -> list[str]:
        return list(yamlfile.read(files.shipped() / "builtin-tools.yaml").data)

    def _stems(self, pattern: str) -> list[str]:
        with contextlib.suppress(OSError):
            return [path.stem for path in files.layered(self.folders, pattern)]
        return []


def find(
    written: list[Rule],
    known: Known,
    *,
    own: bool,
    keys: KeyPath = ("rules",),
    origins: dict[KeyPath, str] | None = None,
) -> list[ConfigWarning]:
    """`keys` lead to the list, and `origins` are those of its file."""

    def warnings() -> Iterator[ConfigWarning]:
        readings = [rules.read(rule, own=own) for rule in written]
        for index, (rule, reading) in enumerate(zip(written, readings, strict=True)):
            for key in WHO + WHAT:
                if (*keys, index, key) in (origins or {}) and not getattr(rule, key):
                    problem = "is empty, which matches every one"
                    fix = "remove the rule if it is meant for none, or else the key"
                    yield ConfigWarning(place((*keys, index, key), origins), problem, fix)
                for text in getattr(rule, key):
                    single = rules.read(Rule(rule.action, **{key: [text]}), own=own)
                    for problem, fix in _CHECKS[key](key, text, single, known):
                        yield ConfigWarning(place((*keys, index, key), origins), problem, fix)
            for problem, fix in _as_a_whole(reading, [] if own else readings[:index]):
                yield ConfigWarning(place((*keys, index), origins), problem, fix)

    return list(islice(warnings(), _AT_MOST))


def place(keys: KeyPath, origins: dict[KeyPath, str] | None) -> str:
    return f"{origins[keys]}: {dotted(keys)}" if origins and keys in origins else dotted(keys)


def has_account(key: str, name: str) -> bool:
    try:
        return bool(pwd.getpwnam(name) if key == "user" else grp.getgrnam(name))
    except (KeyError, ValueError):
        return False


Problems = Iterator[tuple[str, str]]
"""Each with its fix."""


def _nearest(name: str, names: Iterable[str], otherwise: str) -> str:
    by_lower = {each.lower(): each for each in names}
    match = closest(name.lower().partition("(")[0], by_lower)
    return f"did you mean {by_lower[match]!r}?" if match else otherwise


def _tool(key: str, text: str, single: ParsedRule, known: Known) -> Problems:
    each_alone = single.narrows or len(single.tool) > 1
    for name in (rules.parts(text) or [text]) if each_alone else single.tool:
        alone = rules.read(Rule(single.action, tool=[name]), own=single.narrows)
        if not (alone.selects(key, known.tools()) or any(map(known.may_be_served, alone.tool))):
            problem = f"{brief(name)} is no known tool, so it binds only a lent or personal one"
            yield problem, _nearest(name, known.tools(), "write a name from docs/tools.md")


def _listed(key: str, text: str, single: ParsedRule, known: Known) -> Problems:
    names = known.agents if key == "agent" else known.secrets
    for name in getattr(single, key) if names is not None else ():
        alone = ParsedRule(single.action, narrows=single.narrows, **{key: [name]})
        if name != "*" and not alone.selects(key, names or ()):
            lister = "`zino-cli agents`" if key == "agent" else "tools.secrets"
            fix = _nearest(name, names or (), f"write one that {lister} lists")
            yield f"{brief(name)} is no known {key}", fix


def _account(key: str, text: str, single: ParsedRule, known: Known) -> Problems:
    """A directory may not list its accounts, so a wildcard is taken on trust."""
    for name in getattr(single, key):
        spellings = {name, name.lower()} if single.narrows else {name}
        if not (re.search(r"[*?[]", name) or any(has_account(key, each) for each in spellings)):
            fix = f"write one that `getent {'passwd' if key == 'user' else 'group'}` knows"
            if key == "user" and name.startswith("@"):
                fix = f"for a group, write `group: {name[1:61]}`"
            yield f"{brief(name)} is no {key} of this machine", fix


def _path(key: str, text: str, single: ParsedRule, known: Known) -> Problems:
    meant = (single.path[1:] if single.narrows else None) or single.path
    listed = not single.narrows and ", " in text
    if listed or any(map(_NO_PATH.search, meant)):
        fix = "write each path in full, such as /home/ann/.ssh, with no other wildcard than *"
        yield f"{brief(text)} is taken letter for letter, and so is unlikely to match", fix


def _host(key: str, text: str, single: ParsedRule, known: Known) -> Problems:
    yield from refusals(hosts.exactly, single.host)
    if single.narrows:
        for url in filter(hosts.has_path, rules.parts(text)):
            problem = f"{brief(url)} binds its whole host, since a rule can't tell paths apart"
            yield problem, "write the host alone"


def _mail(key: str, text: str, single: ParsedRule, known: Known) -> Problems:
    return refusals(mailboxes.check_pattern, single.mail)


def refusals(check: Callable[[str], object], patterns: list[str]) -> Problems:
    for pattern in patterns:
        try:
            check(pattern)
        except ZinoError as error:
            problem, _, fix = error.message.rpartition("; ")
            yield problem, fix


_CHECKS: dict[str, Callable[[str, str, ParsedRule, Known], Problems]] = {
    "user": _account,
    "group": _account,
    "agent": _listed,
    "tool": _tool,
    "path": _path,
    "host": _host,
    "secret": _listed,
    "mail": _mail,
}


def _as_a_whole(rule: ParsedRule, earlier: list[ParsedRule]) -> Problems:
    blind = sorted(_SEE_EVERY_PATH.intersection(map(str.lower, rule.tool)))
    inside = (paths.matches(paths.WORKSPACE, os.path.join(paths.WORKSPACE, p)) for p in rule.path)
    if blind and rule.action != "allow" and any(inside):
        problem = f"`path` doesn't bind {' or '.join(blind)}, which can see the whole workspace"
        yield problem, "add a rule for that tool without `path`"
    if rule.path and "host_run" in map(str.lower, rule.tool):
        yield "`path` doesn't bind host_run, whose command can reach any", "remove `path`"
    for index, other in enumerate(earlier if rule.action == "deny" else []):
        if other.action != "deny" and _covers(other, rule):
            problem = f"never decides, since rules[{index}] says {other.action} to all of it first"
            yield problem, "put it before that one"
            break


def _covers(first: ParsedRule, second: ParsedRule) -> bool:
    def covered(key: str, pattern: str) -> bool:
        if key == "host":
            # `*` allows no private address, so a denial of one still counts.
            return not hosts.networks(pattern) and any(
                hosts.matches(each, pattern) for each in first.host
            )
        if key == "path":
            whole = os.path.join(paths.WORKSPACE, pattern)
            return any(paths.matches(each, whole) for each in first.path)
        return first.selects(key, [pattern])

    about = [key for key in WHAT if getattr(first, key)]
    if about and about != [key for key in WHAT if getattr(second, key)]:
        return False
    if not about and (second.host or second.secret or second.mail):
        return False
    pairs = [(key, getattr(second, key)) for key in WHO + WHAT if getattr(first, key)]
    return all(all(covered(key, each) for each in patterns or ["*"]) for key, patterns in pairs)
