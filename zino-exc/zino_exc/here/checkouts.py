"""Lets Git change guarded files in the work tree, once the user has seen the diffs."""

import contextlib
import json
import os
import shlex
from dataclasses import dataclass
from pathlib import Path

from zino_common.policy.paths import WORKSPACE

from ..sandbox import sandbox
from ..sandbox.bubblewrap import Job, Mount
from . import git_shim

WHY = "Git may change instruction files or hooks, as shown"

_PYTHON = "/usr/bin/python3"
_FOLDER = os.path.dirname(git_shim.SETTINGS)
_SYSTEM_GIT, _MOVED_GIT = "/usr/bin/git", f"{_FOLDER}/system/git"
_SHIM = f"{_FOLDER}/shim.py"
_SECONDS = 60
# Python takes 50 ms to start, and a build may run Git thousands of times.
_GIT = f"""#!/bin/sh
set -f; IFS=:; zino_git={_SYSTEM_GIT}
case $0 in
*/git-*) set -- "${{0##*/git-}}" "$@" ;;  # A link, such as git-upload-pack.
{_FOLDER}/git)
    for zino_folder in $PATH; do
        [ "$zino_folder" != {_FOLDER} ] && [ -x "$zino_folder/git" ] || continue
        zino_git=$zino_folder/git; break
    done ;;
esac
[ "$zino_git" -ef {_SYSTEM_GIT} ] && [ -e {_MOVED_GIT} ] && zino_git={_MOVED_GIT}
for zino_word do
    case $zino_word in {"|".join(git_shim.CHECKED)}|--preview)
        exec {_PYTHON} -IS {_SHIM} "$zino_git" "$@" ;;
    esac
done
exec "$zino_git" "$@"
"""


@dataclass(frozen=True)
class Checkout:
    """What some code's Git commands could do to guarded files."""

    code: str = ""
    paths: tuple[str, ...] = ()
    patch: str = ""

    @property
    def shown(self) -> str:
        return f"{self.code}\n\n# Git may change or remove {', '.join(self.paths)}:\n{self.patch}"


def install_shim(job: Job, guarded: str, approved: Checkout, *, unguarded: bool = False) -> None:
    """First in PATH, and in the place of the system's Git."""
    if not os.access(_PYTHON, os.X_OK):
        return
    places = [f"{_FOLDER}/git"]
    if os.path.isfile(_SYSTEM_GIT) and not os.path.islink(_SYSTEM_GIT):
        places.append(_SYSTEM_GIT)
        job.mounts.append(Mount(_MOVED_GIT, Path(_SYSTEM_GIT)))
    settings = {"root": WORKSPACE, "guarded": guarded, "unguarded": unguarded, **vars(approved)}
    job.mounts.append(Mount(_SHIM, Path(git_shim.__file__)))
    job.files |= {git_shim.SETTINGS: json.dumps(settings), **dict.fromkeys(places, _GIT)}
    job.executables += places
    job.environment["PATH"] = f"{_FOLDER}:{job.environment['PATH']}"


def commands_in(code: str) -> list[list[str]]:
    """The arguments of each plain Git command in shell code that writes the work tree."""
    lexer = shlex.shlex(code.replace("\\\n", ""), posix=True, punctuation_chars="();<>|&\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t", True, ""
    simple: list[list[str]] = [[]]
    with contextlib.suppress(ValueError):  # A quote that never ends, as in a here-document.
        for word in lexer:
            if word and not word.strip("();<>|&\n"):
                if word[0] in "<>" and simple[-1][-1:] in (["1"], ["2"]):
                    simple[-1].pop()
                simple.append([])
            else:
                simple[-1].append(word)
    found, place = [], "."
    for words in simple:
        if words[:1] == ["cd"] and words[1:]:
            place = os.path.join(place, words[1])
        elif "git" in (names := [os.path.basename(word) for word in words]):
            arguments = ["-C", place, *words[names.index("git") + 1 :]]
            if git_shim.Command("git", arguments).name in git_shim.COMMANDS:
                found.append(arguments)
    return found


async def preview(code: str, job: Job, guarded: str) -> Checkout:
    """In `job`, which can write nothing: Git reads a repository that the model could shape."""
    install_shim(job, guarded, Checkout())
    job.command = ["env", f"{_FOLDER}/git", "--preview", json.dumps(commands_in(code))]
    outcome = await sandbox.run(job, _SECONDS)
    try:
        paths, patch = json.loads(outcome.stdout.text())
    except ValueError:  # Then nothing is opened.
        return Checkout()
    in_work_tree = (p for p in paths if {"..", ".git"}.isdisjoint(p.casefold().split("/")))
    return Checkout(code, tuple(in_work_tree), patch)
