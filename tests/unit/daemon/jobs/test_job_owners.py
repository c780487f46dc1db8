"""Who keeps their jobs."""

import os

import pytest

from zino_common.api import JobDefinition
from zino_common.errors import ZinoError
from zino_common.policy.callers import Caller, admitting_group
from zino_daemon.jobs.run import require_owner
from zino_daemon.jobs.store import StoredJob

MEMBER = Caller(os.geteuid() + 1, "ann", frozenset({"zino"}))
OTHER = Caller(MEMBER.uid, "ann")


def job_of(owner):
    return StoredJob("ann", "j", JobDefinition("m"), group=admitting_group(owner))


def test_only_one_whom_the_group_let_in_has_to_stay_in_it():
    require_owner(job_of(MEMBER), MEMBER)
    require_owner(job_of(OTHER), OTHER)
    with pytest.raises(ZinoError, match="has left the group zino"):
        require_owner(job_of(MEMBER), OTHER)
