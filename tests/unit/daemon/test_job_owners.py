"""Who keeps their jobs."""

import os

import pytest

from zino_common.api import JobDefinition
from zino_common.errors import ZinoError
from zino_common.policy.callers import Caller, admitting_group
from zino_daemon.jobs import owners
from zino_daemon.jobs.store import StoredJob

MEMBER = Caller(os.geteuid() + 1, "ann", frozenset({"zino"}))
OTHER = Caller(MEMBER.uid, "ann")


def job_of(owner):
    return StoredJob("ann", "j", JobDefinition("m"), group=admitting_group(owner))


def test_only_one_whom_the_group_let_in_has_to_stay_in_it():
    owners.require(job_of(MEMBER), MEMBER)
    owners.require(job_of(OTHER), OTHER)
    with pytest.raises(ZinoError, match="has left the group zino"):
        owners.require(job_of(MEMBER), OTHER)
