"""What is valid in a configuration, but doesn't do what it seems to. None of it stops a start."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .. import files
from ..config import yamlfile
from ..config.settings import Rule, Settings
from ..errors import ZinoError, closest
from ..policy import hosts, rule_warnings
from ..policy.rule_warnings import ConfigWarning, Known, place
from ..typed import Invalid, KeyPath, Source, decode
from . import loader

_OF_YAML_FILES = ("conf.d", "tools", "executors", "mcp", "workflows")
_LOOKS_LIKE_YAML = re.compile(r".*\.ya?ml(\.txt)?", re.IGNORECASE)
_LIKE_CONF_D = re.compile(r"(conf(ig)?|zino(\.ya?ml)?|policy|rules)[._-]?d", re.IGNORECASE)
_HOLDS_RULES = re.compile(r"^(policy|rules):", re.MULTILINE)
_STANDS_ALONE = re.compile(r"^(models|socket|state_dir):", re.MULTILINE)


def find(path: Path, served: dict[str, list[str]] | None = None) -> list[ConfigWarning]:
    """Raises as `loader.load` does. `served` is as for `Known`."""
    path = path.absolute()
    document = loader.read(path)
    settings, origins = loader.interpret(document), document.origins
    known = Known([files.shipped(), path.parent], settings.tools.secrets, served)
    keys = ("policy", "rules")
    return [
        *_ignored(path),
        *_replaced(path),
        *rule_warnings.find(settings.policy.rules, known, own=False, keys=keys, origins=origins),
        *_in_lists(settings, origins),
        *_in_jobs(path.parent / "jobs", known),
    ]


def _entries(folder: Path) -> list[Path]:
    with contextlib.suppress(OSError):
        return files.entries(folder)
    return []


def _yaml_in(folder: Path) -> list[Path]:
    return [entry for entry in _entries(folder) if _LOOKS_LIKE_YAML.fullmatch(entry.name)]


def _ignored(path: Path) -> Iterator[ConfigWarning]:
    """Such a file is not read after all: what it holds might stop a start, or allow more."""

    def unread(file: Path, folder: str) -> ConfigWarning:
        name = file.name.partition(".")[0] if _LOOKS_LIKE_YAML.match(file.name) else file.stem
        proper = path.parent / folder / f"{name}.yaml"
        return ConfigWarning(str(file), "is not read", f"move it to {proper}, or remove it")

    for entry in _entries(path.parent):
        if entry.name in _OF_YAML_FILES:
            yield from (unread(file, entry.name) for file in _misnamed_in(entry))
        elif os.path.isdir(entry):
            meant = "conf.d" if _LIKE_CONF_D.fullmatch(entry.name) else None
            if meant := meant or closest(entry.name.lower(), _OF_YAML_FILES):
                yield from (unread(file, meant) for file in _yaml_in(entry))
        elif _LOOKS_LIKE_YAML.fullmatch(entry.name) and _is_meant_to_count(entry, path):
            yield unread(entry, "conf.d")


def _misnamed_in(folder: Path) -> Iterator[Path]:
    """Beside a tool may lie its scripts, but conf.d holds nothing else."""
    if folder.name != "conf.d":
        yield from (file for file in _yaml_in(folder) if file.suffix != ".yaml")
        return
    for entry in _entries(folder):
        if os.path.isdir(entry):
            yield from _yaml_in(entry)
        elif entry.suffix not in (".yaml", ".md", ".example") and entry.stem != "README":
            yield entry


def _is_meant_to_count(file: Path, path: Path) -> bool:
    """A standalone's folder may hold other configurations, and its user's own rules."""
    own = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "zino")
    if file in (path, own / "policy.yaml") or os.path.realpath(file) in map(
        os.path.realpath, loader.paths(path)
    ):
        return False
    if file.stem.lower() == path.stem.lower():
        return True
    with contextlib.suppress(ZinoError):
        text = files.read_text(file) if os.path.isfile(file) else ""
        return bool(_HOLDS_RULES.search(text) and not _STANDS_ALONE.search(text))
    return False


def _replaced(path: Path) -> Iterator[ConfigWarning]:
    before: dict[KeyPath, tuple[list[Any], str]] = {}
    for document in map(yamlfile.read, loader.paths(path)):
        for keys, items in _lists_of_the_policy(document.data):
            old, origin = before.get(keys, ([], ""))
            if lost := sum(item not in items for item in old):
                problem = f"replaces the list at {origin}, and so drops {lost} of its {len(old)}"
                fix = "lists are not merged, so keep all of it in one file"
                yield ConfigWarning(place(keys, document.origins), problem, fix)
            before[keys] = items, document.origins.get(keys, str(document.path))


def _lists_of_the_policy(value: Any, keys: KeyPath = ()) -> Iterator[tuple[KeyPath, list[Any]]]:
    match keys, value:
        case _, None:
            pass
        case (
            ("policy", "rules" | "bypass")
            | ("tools", "grants", _)
            | ("tools", "secrets", _, "hosts"),
            _,
        ):
            yield keys, value if isinstance(value, list) else [value]
        case _, dict():
            for key, item in value.items():
                yield from _lists_of_the_policy(item, (*keys, str(key)))


def _in_lists(settings: Settings, origins: dict[KeyPath, str]) -> Iterator[ConfigWarning]:
    tools = settings.tools
    lists: dict[KeyPath, list[str]] = {("tools", "grants", n): h for n, h in tools.grants.items()}
    lists |= {("tools", "secrets", n, "hosts"): each.hosts for n, each in tools.secrets.items()}
    for keys, patterns in lists.items():
        for problem in rule_warnings.refusals(hosts.check_pattern, patterns):
            yield ConfigWarning(place(keys, origins), *problem)
    for name in settings.policy.bypass:
        kind = "group" if name.startswith("@") else "user"
        if not rule_warnings.has_account(kind, name.removeprefix("@")):
            problem = f"{name!r} is no {kind} of this machine", "list users, and groups as @NAME"
            yield ConfigWarning(place(("policy", "bypass"), origins), *problem)


def _in_jobs(folder: Path, known: Known) -> Iterator[ConfigWarning]:
    for file in _yaml_in(folder):
        with contextlib.suppress(ZinoError, Invalid):  # The scheduler names such a file.
            document = yamlfile.read(file)
            written = decode(list[Rule], document.data.get("rules") or [], Source.FILE)
            yield from rule_warnings.find(written, known, own=True, origins=document.origins)
