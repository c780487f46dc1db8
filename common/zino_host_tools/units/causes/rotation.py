"""A log that logrotate passes over."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from .. import spelling
from ..case import PATH, Case
from ..findings import Finding

_RULES = "{} {{\n\tweekly\n\trotate 12\n\tcompress\n\tmissingok\n\tcopytruncate\n}}\n"


def find(case: Case) -> Iterator[Finding]:
    if case.daemon.role != "rotation":
        return
    heads = [line for line in case.config_lines() if line.code.startswith("/var/")]
    patterns = {word: line for line in heads for word in re.findall(r"/[^\s{\"]+", line.code)}
    named = [path.rstrip(".") for path in PATH.findall(case.problem)]
    logs = [path for path in named if os.path.isfile(path) and case.sees(path)]
    missed = [log for log in logs if not any(fnmatchcase(log, each) for each in patterns)]
    for pattern, line in patterns.items():
        fixed = re.split(r"/[^/]*[*?\[]", pattern)[0]
        if os.path.exists(fixed) or case.is_as_shipped(line.path):
            continue
        own = [log for log in missed if os.path.basename(line.path) in log]
        if right := spelling.existing_path(fixed):
            steps = case.draft.replace(line, fixed, right)
            yield Finding(f"{line}: {fixed} doesn't exist, but {right} does.", steps)
            return
        if own:
            yield Finding(
                f"{line} doesn't match {own[0]}.", case.draft.replace(line, pattern, own[0])
            )
            return
    for log in missed:
        name = re.sub(r"\W", "-", os.path.basename(log).removesuffix(".log"))
        if not os.path.lexists(path := f"/etc/logrotate.d/{name}"):
            rules = _RULES.format(log).replace(
                "weekly", "daily" if "daily" in case.problem else "weekly"
            )
            yield Finding(
                f"No rule covers {log}.", [{"do": "write", "path": path, "content": rules}]
            )
