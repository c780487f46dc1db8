"""Finds what would act outside the sandbox: Git's hooks and configuration, and instructions."""

import contextlib
import os
import re
import stat
import sys
from dataclasses import dataclass, field
from pathlib import Path

import zino_common

from ..workspace import nofollow
from . import sequencer

_NAMES = {
    *("agents.md", "claude.md", ".agents", ".claude", ".zino"),
    *(".githooks", ".husky", ".pre-commit-config.yaml"),
}
OF_GIT = {"commondir", "config", "config.worktree", "hooks"}
_GITS_DATA = {"lfs", "logs", "objects", "refs"}
_RELEVANT_NAMES = {*_NAMES, *OF_GIT, ".git", "head"}
_INSTALLED = {"node_modules", "site-packages"}
_POINTER = re.compile(r'(?im)(?:\b(hookspath|path|fsmonitor)[ \t]*=|^gitdir:)[ \t]*"?([^"\n#;]+)')
_READ_BYTES = 1024 * 1024
_MAX_LINKS = 40


@dataclass
class Guarded:
    guarded: set[Path] = field(default_factory=set)
    """Each with all that it holds. Some may not exist."""
    repositories: set[Path] = field(default_factory=set)
    """Each .git folder, and each HEAD that makes a repository of another folder."""
    sockets: set[Path] = field(default_factory=set)

    def covers(self, root: Path, path: Path) -> bool:
        """Whether a file there, old or new, is guarded or is Git's."""
        names = [name.casefold() for name in path.relative_to(root).parts]
        return (
            not (_NAMES | {".git"}).isdisjoint(names)
            or path.name == "HEAD"
            or _is_rule(path.parent.name, names[-1])
            or any(map(path.is_relative_to, [*self.guarded, *sequencer.folders(self.repositories)]))
        )

    def pattern(self, root: Path) -> str:
        """Matches a path from the root as far as the outermost place in it that is guarded."""
        names = "|".join(map(re.escape, sorted(_NAMES)))
        folders = f"(?:(?!(?:{'|'.join(_INSTALLED)})/)[^/]+/)*?"
        named = rf"{folders}(?:(?i:{names}|rules/[^/]*\.md)|HEAD)"
        paths = sorted(str(path.relative_to(root)) for path in self.guarded)
        others = (re.escape(path) for path in paths if not re.match(rf"{named}(/|\Z)", path))
        return rf"(?:{'|'.join([*others, named])})(?=/|\Z)"


def by_name(root: Path) -> Guarded:
    found = Guarded()
    pending = [str(root)]
    while pending:
        pending += _read_folder(pending.pop(), found)
    return found


def find(root: Path, hooks: Path | None) -> Guarded:
    """Also the folder where Git says that its hooks are, and what all these lead to."""
    found = by_name(root)
    unread, found.guarded = [*found.guarded, *(_link_chain(hooks) if hooks else ())], set()
    while unread:
        path = unread.pop()
        if root in path.parents and path not in found.guarded:
            found.guarded.add(path)
            unread += _named_by(path, root)
    # ZINO's own code runs outside the sandbox too.
    own = (sys.prefix, str(Path(__file__).parents[1]), *zino_common.__path__)
    found.guarded |= {
        path for path in map(Path, map(os.path.realpath, own)) if root in path.parents
    }
    return found


def _read_folder(folder: str, found: Guarded) -> list[str]:
    """Returns the folders to go on with."""
    entries, own_name = _entries(folder), os.path.basename(folder)
    if own_name.casefold() != "rules":
        entries = [
            entry
            for entry in entries
            if not entry.is_file(follow_symlinks=False) or entry.name.casefold() in _RELEVANT_NAMES
        ]
    # Git takes any folder that has a HEAD for a repository.
    of_git = own_name == ".git" or any(e.name == "HEAD" and not e.is_dir() for e in entries)
    below = []
    for entry in entries:
        name, is_folder = entry.name.casefold(), entry.is_dir(follow_symlinks=False)
        if name == ".git" and is_folder:
            found.repositories.add(Path(entry.path))
            below.append(entry.path)
        elif (
            name in _NAMES
            or name == ".git"
            or (of_git and name in OF_GIT)
            or _is_rule(own_name, name)
            or (name == "rules" and entry.is_symlink())
        ):
            found.guarded.add(Path(entry.path))
        elif entry.name == "HEAD" and of_git and own_name != ".git":
            found.repositories.add(Path(entry.path))
        elif is_folder:
            if not (name in _INSTALLED or (of_git and name in _GITS_DATA)):
                below.append(entry.path)
        elif not entry.is_file(follow_symlinks=False) and not entry.is_symlink():
            found.sockets.add(Path(entry.path))
    return below


def _entries(folder: str) -> list[os.DirEntry[str]]:
    with contextlib.suppress(OSError):
        if not os.access(folder, os.R_OK | os.X_OK):  # A mode must hide nothing.
            nofollow.change_mode(Path(folder), os.lstat(folder).st_mode | 0o500)
        return list(os.scandir(folder))
    return []


def _is_rule(folder: str, name: str) -> bool:
    return folder.casefold() == "rules" and name.endswith(".md")


def _named_by(path: Path, root: Path) -> list[Path]:
    """What links lead to, and what Git's configuration takes in."""
    with contextlib.suppress(OSError):
        mode = path.lstat().st_mode
        if stat.S_ISLNK(mode):
            return _link_chain(path)
        if stat.S_ISDIR(mode):
            links = (name for name, status in nofollow.walk(path) if stat.S_ISLNK(status.st_mode))
            return [step for link in links for step in _link_chain(path / link)]
        if path.suffix.casefold() != ".md" and path.name != ".pre-commit-config.yaml":
            with nofollow.open_file(path) as file:
                text = os.fsdecode(file.read(_READ_BYTES)).replace("\0", "")
            tree = next((each.parent for each in path.parents if each.name == ".git"), root)
            named = []
            for key, value in _POINTER.findall(text):
                base = tree if key.lower() in ("hookspath", "fsmonitor") else path.parent
                if value.strip() not in ("true", "false"):
                    named += _link_chain(base / os.path.expanduser(value.strip()))
            # A submodule's repository lies in a .git, which has been looked into.
            return [each for each in named if path.name != ".git" or ".git" not in each.parts]
    return []


def _link_chain(path: Path) -> list[Path]:
    """Every link on the way, and where they end."""
    place, pending = Path("/"), list(reversed(path.parts))
    links: list[Path] = []
    while pending and len(links) < _MAX_LINKS:
        name = pending.pop()
        place = place.parent if name == ".." else place / name
        if os.path.islink(place):
            links.append(place)
            pending += reversed(place.readlink().parts)
            place = place.parent
    return [*links, place]
