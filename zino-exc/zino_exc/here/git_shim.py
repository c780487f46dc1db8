"""Runs in a sandbox, before Git, and refuses a command that the guard would stop halfway.

Git changes files one by one, and carries on past one that is read-only. So this works out first
what a command could change among the guarded files. It protects nothing: the guard does that.

Its arguments are the real Git and that program's. With --preview and commands as JSON in their
place, it prints those files and their diffs, and runs no command.
It may import only the standard library.
"""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

SETTINGS = "/run/zino/git/settings.json"
CONFLICT = re.compile(r"(?:<{7}|\|{7}|={7}|>{7})(?: .*)?")
_STRATEGY = "-X --strategy --strategy-option"
COMMANDS = {
    "checkout": "-b -B --orphan --conflict",
    "cherry-pick": f"-m --mainline {_STRATEGY}",
    "merge": f"-m -F -s {_STRATEGY}",
    "pull": f"-s --depth {_STRATEGY}",
    "rebase": f"-s -x --onto --exec {_STRATEGY}",
    "reset": "",
    "restore": "-s --source",
    "revert": f"-m --mainline {_STRATEGY}",
    "rm": "",
    "stash": "-m --message",
    "switch": "-c -C --create --force-create --orphan --conflict",
}
"""Those that write the work tree, each with its options that take the next word."""
_PATCHERS = dict.fromkeys(
    ("am", "apply"), "-C -p --directory --exclude --include --patch-format --whitespace"
)
"""The same for those that take patches, which can't be foreseen as the code may make them."""
CHECKED = COMMANDS | _PATCHERS

_PLAIN = ["--no-ext-diff", "--no-textconv", "--no-color", "--no-renames", "--no-relative"]
_PATCH = [*_PLAIN, "--patch", "--text", "--no-prefix"]
_LOCAL = ["diff", "-R", "HEAD"]
_ONLY_SHOWING = ("--show-current-patch", "--help", "-h")

Comparison = list[str]
"""The arguments of a `git diff` or `git log`."""


class Command:
    def __init__(self, git: str, arguments: list[str], *, permitted: bool = False) -> None:
        """Until it is permitted, its own settings are left out, as they can name programs."""
        self._git, rest = [git], list(arguments)
        while rest and rest[0].startswith("-"):
            count = 2 if rest[0] in ("-c", "-C", "--git-dir", "--work-tree") else 1
            self._git += rest[:count] if permitted or rest[0] == "-C" else []
            del rest[:count]
        self.name, self.options = rest.pop(0) if rest else "", list[tuple[str, str]]()
        self.words: list[str] = []
        self.paths: list[str] = []
        valued = CHECKED.get(self.name, "").split()
        while rest:
            if (word := rest.pop(0)) == "--":
                self.paths, rest = rest, []
            elif word.startswith("--"):
                name, _, value = word.partition("=")
                self.options.append((name, rest.pop(0) if word in valued and rest else value))
            elif word.startswith("-") and word != "-":
                for place, letter in enumerate(word[1:], 2):
                    if f"-{letter}" in valued:
                        value = word[place:] or (rest.pop(0) if rest else "")
                        self.options.append((f"-{letter}", value))
                        break
                    self.options.append((f"-{letter}", ""))
            else:
                self.words.append("@{-1}" if word == "-" and self.name in COMMANDS else word)

    def ask(self, *words: str, given: bytes = b"") -> str:
        done = subprocess.run([*self._git, *words], input=given, capture_output=True)
        return done.stdout.decode(errors="backslashreplace")

    def leaves_commands(self, root: str) -> bool:
        runs = self.name == "rebase" and self._has("-x", "--exec")
        return runs and Path(self._place("--absolute-git-dir")).is_relative_to(root)

    def patched(self, root: str, guarded: str) -> set[str]:
        """The guarded files that its patches name, by their paths from `root`."""
        looks = self._has("--cached", "--check", "--numstat", "--stat", "--summary")
        resumes = self._has("--abort", "--continue", "--quit", "--resolved", "-r", "--skip")
        if (looks and not self._has("--apply")) or resumes or self._has(*_ONLY_SHOWING):
            return set()
        here = os.path.join(".", *(b for a, b in pairwise(self._git) if a == "-C"))
        top = self._place("--show-toplevel") or here
        patches = [_peek(name, here) for name in self.words + self.paths or ["-"]]
        listing = ["apply", "--numstat", "-z", f"-p{self._value('-p') or 1}"]
        selecting = ("--directory", "--exclude", "--include")
        listing += [f"{name}={value}" for name, value in self.options if name in selecting]
        listing += ["--recount"] * self._has("--recount")
        if self.name == "am":
            patches = [patch for mailbox in patches for patch in self._mailed(mailbox)]
            listing = ["-C", top, *listing]
        # Of a file that is renamed, only the reverse gives the old name.
        said = (self.ask(*listing, *way, given=patch) for patch in patches for way in ([], ["-R"]))
        names = re.findall(r"[\d-]+\t[\d-]+\t([^\0]+)\0", "".join(said))
        return set(_guarded_among(names, top, root, guarded).values())

    def _mailed(self, mailbox: bytes) -> Iterator[bytes]:
        with tempfile.TemporaryDirectory() as folder:
            self.ask("mailsplit", "-b", f"-o{folder}", given=mailbox)
            for mail in list(Path(folder).iterdir()):
                self.ask("mailinfo", f"{folder}/message", str(mail), given=mail.read_bytes())
                yield mail.read_bytes()

    def changes(self, root: str, guarded: str) -> tuple[set[str], str]:
        """The guarded files that it could change, by their paths from `root`, and the diffs."""
        if not (top := self._place("--show-toplevel")):
            return set(), ""
        paths, patch = set[str](), ""

        def among(listing: str) -> list[str]:
            found = _guarded_among(listing.split("\0"), top, root, guarded)
            paths.update(found.values())
            return list(found)

        for tool, *revisions in self._comparisons():
            only = ["--format="] * (tool == "log") + ["--name-only", "-z", *_PLAIN]
            if names := among(self.ask(tool, *only, *revisions, "--", *self.paths)):
                whole = ["--format=%h %s"] * (tool == "log") + _PATCH
                exactly = (f":(top,literal){name}" for name in names)
                patch += self.ask(tool, *whole, *revisions, "--", *exactly)
                patch += self._rest_of_removed(patch)
        if self.name == "stash" and self._has("-u", "--include-untracked", "-a", "--all"):
            heeded = [] if self._has("-a", "--all") else ["--exclude-standard"]
            where = self.paths or [":/"]
            for name in among(self.ask("ls-files", "-oz", "--full-name", *heeded, "--", *where)):
                patch += self.ask("-C", top, "diff", "--no-index", *_PATCH, "--", name, os.devnull)
        return paths, patch

    def _rest_of_removed(self, patch: str) -> str:
        """A file that another commit removes or renames may have gained lines here."""
        names = re.findall(r"(?m)^--- (.*?)\t?\n\+\+\+ /dev/null$", patch)
        exactly = [f":(top,literal){name}" for name in names]
        whole = self.ask("diff", *_PATCH, "-R", self._empty, "--", *exactly) if names else ""
        return whole if lines_of(whole, "-") - lines_of(patch, "-") else ""

    def _comparisons(self) -> Iterator[Comparison]:
        """Between them they show all that it could write, and perhaps more."""
        if self._has("--quit", "--edit-todo", *_ONLY_SHOWING):
            return
        if self._has("--abort"):
            began = self._state(
                "rebase-merge/orig-head", "rebase-apply/orig-head", "sequencer/head"
            )
            yield ["diff", "-R", began.strip() or "HEAD"]
        elif self._has("--continue", "--skip"):
            yield from [_LOCAL] * self._has("--skip")
            todo = self._state("rebase-merge/git-rebase-todo", "sequencer/todo")
            yield from self._picked(re.findall(r"(?m)^\w+ (?:-[cC] )?([0-9a-f]{4,})\b", todo))
        elif self.name in ("switch", "checkout", "restore", "reset", "rm"):
            yield from self._checkout()
        elif self.name in ("cherry-pick", "revert"):
            yield from self._picked(self.words)
        elif self.name == "stash":
            yield from self._stash()
        else:
            yield from [_LOCAL] * self._has("--autostash")
            yield from self._integration()

    def _checkout(self) -> Iterator[Comparison]:
        first = self._commit(self.words[0]) if self.words else None
        side = next(filter(self._has, ("--ours", "--theirs")), None)
        if self.name == "rm":
            self.paths += self.words
            yield from [] if self._has("--cached") else [["diff", "-R", self._empty]]
        elif self.name == "restore":
            self.paths += self.words
            staged, source = self._has("-S", "--staged"), self._value("-s", "--source")
            if not staged or self._has("-W", "--worktree"):
                yield ["diff", "-R", *filter(None, [side or source or "HEAD" * staged])]
        elif self.name == "reset":
            if self._has("--hard", "--merge", "--keep"):
                yield ["diff", "-R", first or "HEAD"]
        elif self.name == "checkout" and (paths := self.words[bool(first) :] + self.paths):
            self.paths = paths
            yield ["diff", "-R", *filter(None, [side or first])]
        else:
            target = self._empty if self.name == "switch" and self._has("--orphan") else first
            forced = self._has("-f", "--force", "--discard-changes", "-m", "--merge")
            yield ["diff", "-R" if forced else "HEAD", target or "HEAD"]

    def _integration(self) -> Iterator[Comparison]:
        others, branch, rebases = self.words or ["@{upstream}"], "HEAD", self.name == "rebase"
        if rebases:
            others, branch = others[:1], [*others, "HEAD"][1]
        elif self.name == "pull":
            others = [self._pulled()]
            how = (self._value("--rebase") or "true") if self._has("-r", "--rebase") else None
            if how is None and not self._has("--no-rebase", "--ff-only"):
                settings = self.ask("config", "--get-regexp", r"^(pull|branch\..*)\.rebase$")
                how = "true" if re.search(r"(?m) (?!false$)", settings) else None
            rebases = how not in (None, "false")
        for other in others:
            if not rebases:
                related = self.ask("merge-base", "HEAD", other)
                yield from [["diff", f"HEAD...{other}"]] * bool(related)
                yield from [["diff", "HEAD", other]] * (not related or self._prefers_theirs)
                continue
            yield ["diff", "HEAD", self._value("--onto") or other]
            yield ["log", "--reverse", branch if self._has("--root") else f"{other}..{branch}"]

    def _pulled(self) -> str:
        if len(self.words) < 2:
            return "@{upstream}"
        remote, branch = self.words[:2]
        tracking = branch if remote == "." else f"refs/remotes/{remote}/{branch}"
        return self._commit(tracking) or "FETCH_HEAD"

    def _picked(self, commits: list[str]) -> Iterator[Comparison]:
        if commits:
            back = ["-R"] * (self.name == "revert")
            yield ["log", "--no-walk", "--diff-merges=first-parent", *back, *commits]
            for commit in commits * self._prefers_theirs:
                yield ["diff", "HEAD", commit.rpartition("..")[2] + "^" * bool(back)]

    @property
    def _prefers_theirs(self) -> bool:
        """Whether a conflict may cost lines that the other side never had."""
        return ("-X", "theirs") in self.options or ("--strategy-option", "theirs") in self.options

    def _stash(self) -> Iterator[Comparison]:
        action, *rest = self.words or ["push"]
        if action in ("push", "save"):
            self.paths += rest if action == "push" else []
            yield _LOCAL
        elif action in ("pop", "apply", "branch"):
            stash = [*rest[action == "branch" :], "0"][0]
            stash = f"stash@{{{stash}}}" if stash.isdigit() else stash
            yield ["diff", f"{stash}^1", stash]
            yield ["diff", self._empty, f"{stash}^3"]
            yield from [["diff", "HEAD", f"{stash}^1"]] * (action == "branch")

    def _commit(self, name: str) -> str | None:
        """Also of a branch that only a remote has."""
        found = self.ask("rev-parse", "-q", "--verify", f"{name}^{{commit}}")
        if not found and not os.path.lexists(name):
            found = self.ask("for-each-ref", "--format=%(objectname)", f"refs/remotes/*/{name}")
        return found.partition("\n")[0] or None

    @property
    def _empty(self) -> str:
        return self.ask("hash-object", "-t", "tree", os.devnull).strip()

    def _place(self, option: str) -> str:
        return self.ask("rev-parse", option).removesuffix("\n")

    def _state(self, *names: str) -> str:
        folder = Path(self._place("--absolute-git-dir"))
        found = (folder / name for name in names if (folder / name).is_file())
        return next((path.read_text(errors="replace") for path in found), "")

    def _has(self, *options: str) -> bool:
        return any(name in options for name, _ in self.options)

    def _value(self, *options: str) -> str | None:
        return next((value for name, value in reversed(self.options) if name in options), None)


def lines_of(patch: str, signs: str = "+- ") -> set[str]:
    """The lines of files that it shows as added, removed or kept."""
    body = re.sub(r"(?m)^--- .*\n\+\+\+ .*\n(?=@@)", "", patch)
    return {line[1:].rstrip("\r") for line in body.split("\n") if line and line[0] in signs}


def _guarded_among(names: Iterable[str], top: str, root: str, guarded: str) -> dict[str, str]:
    """By its name in the repository at `top`, each one's path from `root`."""
    paths = {name: os.path.relpath(f"{top}/{name}", root) for name in names if name}
    return {n: p for n, p in paths.items() if not p.startswith("../") and re.match(guarded, p)}


def _peek(name: str, folder: str) -> bytes:
    """What Git will read there. A pipe is replaced by a copy of what it held."""
    passed = re.fullmatch(r"-|/dev/stdin|/dev/fd/(\d+)", name)
    try:
        if not passed:
            return path.read_bytes() if (path := Path(folder, name)).is_file() else b""
        if os.isatty(descriptor := int(passed[1] or 0)):
            return b""
        with open(descriptor, "rb", closefd=False) as pipe, tempfile.TemporaryFile() as copy:
            copy.write(data := pipe.read())
            copy.seek(0)
            os.dup2(copy.fileno(), descriptor)
    except OSError:  # Git will say what is wrong.
        return b""
    return data


def _needs_approval(paths: set[str]) -> str:
    return f"it could change {', '.join(sorted(paths)[:5])}, which needs approval"


def main(git: str, arguments: list[str]) -> None:
    settings = json.loads(Path(SETTINGS).read_bytes())
    root, guarded = settings["root"], settings["guarded"]
    if arguments[:1] == ["--preview"]:
        found = [Command(git, words).changes(root, guarded) for words in json.loads(arguments[1])]
        names = sorted({path for paths, _ in found for path in paths})
        print(json.dumps([names, "".join(dict.fromkeys(patch for _, patch in found))]))
        return
    command = Command(git, arguments, permitted=True)
    refused, ask = f"git {command.name} was not run", 'call bash with "grants": ["guarded-files"]'
    if not settings["unguarded"] and command.leaves_commands(root):
        sys.exit(f"{refused}: --exec can leave commands for the user's Git. To ask, {ask}")
    if command.name in _PATCHERS and not settings["unguarded"]:
        if paths := command.patched(root, guarded):
            sys.exit(
                f"{refused}: {_needs_approval(paths)}. Leave that out with --exclude and use the "
                f"edit tool for it, or {ask}"
            )
    elif command.name in COMMANDS:
        # Or Git would write a file anew only because its owner looks different in here.
        command.ask("update-index", "-q", "--refresh")
        if command.name == "pull":
            command.ask("fetch", *command.words)
        paths, patch = command.changes(root, guarded)
        added = lines_of(patch, "+") - lines_of(settings["patch"])
        removed = lines_of(patch, "-") - lines_of(settings["patch"], "+-")
        if paths - set(settings["paths"]) or added or not all(map(CONFLICT.fullmatch, removed)):
            place = os.path.relpath(os.getcwd(), root)
            alone = shlex.join(["git", *["-C", place] * (place != "."), *arguments])
            advice = f"To ask, call bash with only this: {alone}"
            sys.exit(f"{refused}: {_needs_approval(paths)}. {advice}")
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(git, [git, *arguments])


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
