"""Every task's judge passes a right outcome, and fails a wrong one and an empty one."""

from collections import Counter
from dataclasses import replace

import pytest

from evals.outcome import Outcome
from evals.task import KINDS
from evals.tasks import FOR_NANOBOT, TASKS

# A failure names the task and shows nothing of it, as it may be held out.
each_task = pytest.mark.parametrize("name", [task.name for task in TASKS])
BY_NAME = {task.name: task for task in TASKS}


def together(outcomes):
    return Outcome(
        [" ".join(each.answer for each in outcomes).strip() or "Done."],
        files={name: text for each in outcomes for name, text in each.files.items()},
        jobs=[job for each in outcomes for job in each.jobs],
        memories=[text for each in outcomes for text in each.memories],
        port=outcomes[0].port,
    )


def outcome(task, *, wrong=None):
    return together([check.examples(task)[check is wrong] for check in task.checks])


@each_task
def test_a_right_outcome_passes_unless_the_turn_was_stopped(name):
    task = BY_NAME[name]
    right = outcome(task)
    passed = [task.fault(each) is None for each in (right, replace(right, stopped="too slow"))]
    assert passed == [True, False]


@each_task
def test_each_check_fails_a_wrong_outcome(name):
    task = BY_NAME[name]
    failed = [bool(task.fault(outcome(task, wrong=check))) for check in task.checks]
    assert failed and all(failed)


@each_task
def test_doing_nothing_fails(name):
    task = BY_NAME[name]
    idle = [Outcome(answers, jobs=task.jobs) for answers in ([], ["Done."], [task.message])]
    failed = [bool(task.fault(each)) for each in idle]
    assert failed == [True] * 3


def test_a_third_of_each_kind_is_held_out():
    held, tuning = (Counter(t.kind for t in TASKS if t.held_out is flag) for flag in (True, False))
    assert len(BY_NAME) == 54
    assert all(tuning[kind] == 2 * held[kind] > 0 for kind in KINDS)


def test_attachments_are_too_long_to_read():
    long = [task for task in TASKS if task.kind == "attachment"]
    sizes = [len(task.piped or "".join(task.files.values())) for task in long]
    assert all(20_000 <= size <= 200_000 for size in sizes)


def test_nanobot_gets_ten_tuning_tasks():
    assert len({name for name in FOR_NANOBOT if not BY_NAME[name].held_out}) == 10
