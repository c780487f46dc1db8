"""Leads a small model through a change to a file: list the files, read them, edit one.

Left to itself it guesses at names and text, or writes the file anew and loses a part.
"""

import re
from pathlib import PurePath

from zino_common import ops
from zino_common.ops import Due

from .mentions import files_in, paths_in
from .outcomes import Outcome, texts_read

MAX_READS = 3
_MAX_CHOICES = 200


def next_calls(task: ops.RunAgent, done: list[Outcome]) -> list[Due]:
    """Each names a tool, not yet a shortcut."""
    texts = texts_read(done)
    listings = [result.text for call, result in done if call.name == "glob" and result.ok]
    named = [each.path for each in task.attachments] or paths_in(task.request)
    if not listings and (not named or any(c.name == "read" and not r.ok for c, r in done)):
        return [Due("glob", {"pattern": ["**/*"]})]
    if listings:
        names = set(files_in(task.request))
        listed = [line for line in listings[-1].splitlines() if files_in(line)]
        words = set(re.findall(r"\w+", task.request.lower()))
        meant = [path for path in listed if names.intersection(files_in(path))]
        hinted = [path for path in listed if PurePath(path).stem.lower() in words]
        named = meant if names else hinted or listed
    unread = [path for path in named if path not in texts][:_MAX_CHOICES]
    read = [Due("read", {"path": unread})] if unread and len(texts) < MAX_READS else []
    if not texts or (read and len(named) <= MAX_READS):
        return read
    return [*read, Due("edit", {"path": list(texts)})]
