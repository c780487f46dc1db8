"""Reads what an unfinished rebase, cherry-pick, revert or `git am` has left for `--continue`.

The user's own Git would act on it, outside the sandbox. Only what is known to be harmless passes.
"""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from ..workspace import nofollow

_STEP = (
    r"\s*+(?:[^a-zA-Z].*|(?:[bdeflmprstu]|break|drop|edit|fixup|label|merge|noop|pick|reset|revert"
    r"|reword|squash|update-ref)(?:\s.*)?)?"
)
_STRATEGY = "(?:octopus|ort|ours|recursive|resolve|subtree)"
_MERGE_OPTION = (
    r"(?:diff-algorithm|find-renames|histogram|ignore-[a-z-]+|no-renames|(?:no-)?renormalize|ours"
    r"|patience|rename-threshold|subtree|theirs)(?:=\S*)?"
)
_APPLY_OPTION = r"-[Cpq]\d*|--(?:directory|exclude|ignore-[a-z-]+|include|reject|whitespace)(=\S*)?"
_HARMLESS = {
    "rebase-apply": {"apply-opt": rf"(?> *(?:{_APPLY_OPTION}))*+"},
    "rebase-merge": {
        "git-rebase-todo": _STEP,
        "strategy": f"{_STRATEGY}?",
        "strategy_opts": rf"(?> *(?:--)?{_MERGE_OPTION})*+",
    },
    "sequencer": {
        "todo": _STEP,
        "opts": rf"\s*+(?:\[options\]|strategy = {_STRATEGY}|strategy-option = {_MERGE_OPTION}"
        r"|(?!strategy)[a-z-]+ = \w*)?",
    },
}
"""Each line of these files, without its quotes. The other files name no program and no option."""
_MAX_BYTES = 16 * 1024 * 1024


def folders(repositories: Iterable[Path]) -> list[Path]:
    """Where such state would lie, for each .git or HEAD."""
    tops = (path.parent if path.name == "HEAD" else path for path in repositories)
    return [top / name for top in tops for name in _HARMLESS]


def commands(repositories: Iterable[Path]) -> set[tuple[Path, str]]:
    """Each line that could run something, with its file. What can't be judged is an empty line."""
    found = set()
    for folder in folders(repositories):
        if folder.is_symlink():
            found.add((folder, ""))
            continue
        for name, harmless in _HARMLESS[folder.name].items():
            found |= {(folder / name, line) for line in _suspect(folder / name, harmless)}
    return found


def _suspect(path: Path, harmless: str) -> list[str]:
    try:
        with nofollow.open_file(path) as file:
            data, names = file.read(_MAX_BYTES + 1), os.fstat(file.fileno()).st_nlink
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError:
        return [""]
    # Through a link, which fails above, or a second name it could be written later, unseen.
    if names > 1 or len(data) > _MAX_BYTES:
        return [""]
    lines, pattern = data.decode("latin-1").split("\n"), re.compile(harmless, re.ASCII)
    return [line for line in lines if not pattern.fullmatch(re.sub("['\"]", "", line))]
