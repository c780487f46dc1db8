import asyncio

import pytest

from zino_agr.small_models import job_answers
from zino_agr.task import Task
from zino_common.ops.agr import Toolset
from zino_common.prompt.attachments import with_job_note
from zino_common.prompt.record import Call, Result


@pytest.mark.parametrize(
    ("message", "condition"),
    [
        ("Tell me only if nginx is not running.", "nginx is not running"),
        ("Let me know when the load is above 1.5", "the load is above 1.5"),
        ("Check the disks, and only mail me if one is full.", "one is full"),
        ("Summarise the log, and tell me if anything is wrong.", None),
        ("Tell me if it will rain or not.", None),
        ("Tell me if nginx is down. Also list the largest files.", None),
    ],
)
def test_a_condition_counts_only_if_no_report_is_due_without_it(message, condition):
    assert job_answers.condition_in(message) == condition


@pytest.mark.parametrize(
    ("looked", "said", "is_due"),
    [(True, 'No". It', True), (True, 'No" for /', False), (True, "", False), (False, "No.", False)],
)
def test_only_a_plain_no_after_a_good_look_is_silence(looked, said, is_due):
    async def complete(beginning, end):
        assert beginning == 'It runs.\nIs it true that nginx is down? Yes or no? The answer is "'
        return end.split(said)[0]

    message = with_job_note("Tell me if nginx is down.", "", "Or answer NO_REPLY.")
    steps = [Call("1", "unit_status", {}), Result("1", looked, "active")]
    task = Task(message, steps, Toolset([]), 9, "small", in_job=True)
    assert asyncio.run(job_answers.is_silent(task, "It runs.", complete)) == is_due


@pytest.mark.parametrize(
    ("message", "answer"),
    [
        ("Remind me to call Ann.", "Reminder: call Ann."),
        ("Remind me to take an umbrella if it rains.", ""),
        ("Remind me of the meeting. Look up the room.", ""),
    ],
)
def test_a_plain_reminder_needs_no_model(message, answer):
    task = Task(with_job_note(message, "", "It is due."), [], Toolset([]), 9, "small", in_job=True)
    assert job_answers.reminder(task) == answer
