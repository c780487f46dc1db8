"""Leads a small model through a change to a file: list the files, read them, edit one.

Left to itself it guesses at names and text, or writes the file anew and loses a part.
"""

from zino_common import ops
from zino_common.ops import Due

from . import wording
from .outcomes import Outcome, texts_read

MAX_READS = 3
_MAX_CHOICES = 200


def next_calls(task: ops.RunAgent, done: list[Outcome]) -> list[Due]:
    """Each names a tool, not yet a shortcut."""
    texts = texts_read(done)
    listings = [result.text for call, result in done if call.name == "glob" and result.ok]
    named = [each.path for each in task.attachments] or wording.paths_in(task.request)
    if not listings and (not named or any(c.name == "read" and not r.ok for c, r in done)):
        return [Due("glob", {"pattern": ["**/*"]})]
    if listings:
        names = set(wording.files_in(task.request))
        listed = {line: wording.files_in(line) for line in listings[-1].splitlines()}
        named = [p for p, found in listed.items() if found and (not names or found[0] in names)]
    unread = [path for path in named if path not in texts][:_MAX_CHOICES]
    read = [Due("read", {"path": unread})] if unread and len(texts) < MAX_READS else []
    if not texts or (read and len(named) <= MAX_READS):
        return read
    return [*read, Due("edit", {"path": list(texts)})]
