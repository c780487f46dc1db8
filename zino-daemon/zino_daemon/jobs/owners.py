"""Whether a job's owner may still use ZINO. A run passes no socket that would tell."""

from zino_common.errors import ZinoError
from zino_common.policy.callers import Caller

from .store import StoredJob


def require(job: StoredJob, owner: Caller) -> None:
    if owner.uid is None:
        raise ZinoError("not_found", f"its owner, {owner.user}, has no account")
    if job.group and job.group not in owner.groups:
        raise ZinoError("forbidden", f"its owner, {owner.user}, has left the group {job.group}")
