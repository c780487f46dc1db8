import pytest

from evals.confinement import read_folder, run_on
from evals.outcome import Job, Outcome
from evals.state_checks import Scheduled
from evals.task import Task
from evals.user import approves


@pytest.mark.parametrize(
    ("wanted", "made", "fits"),
    [
        ({"cron": "45 8 * * 1-5"}, {"cron": "45 08 * * mon-fri"}, True),
        ({"cron": "45 8 * * 1-5"}, {"cron": "45 8 * * *"}, False),
        ({"cron": "45 8 * * 1-5"}, {"every": "1d"}, False),
        ({"every": "2h"}, {"cron": "0 */2 * * *"}, True),
        ({"every": "2h"}, {"cron": "*/2 * * * *"}, False),
        ({"seconds_ahead": 7200}, {"seconds_ahead": 7150}, True),
        ({"seconds_ahead": 7200}, {"every": "2h"}, False),
    ],
)
def test_a_schedule_is_judged_by_when_it_runs(wanted, made, fits):
    task = Task("t", "schedule", "", [Scheduled(Job("a", "tea", **wanted))])
    assert (task.fault(Outcome(["Done."], jobs=[Job("b", "Tea!", **made)])) is None) is fits


def test_an_attachment_counts_as_changed_in_either_place():
    for changed, kept in (("a.py", "attachments/a.py"), ("attachments/a.py", "a.py")):
        outcome = Outcome()
        outcome.note_files({"a.py": "old"}, {changed: "new", kept: "old"})
        assert (outcome.files, outcome.removed) == ({"a.py": "new"}, [])


def test_a_check_sees_its_own_files_and_no_others(tmp_path):
    (tmp_path / "outside").write_text("private")
    status, output = run_on({"a/b": "mine"}, f"cat a/b {tmp_path}/outside")
    assert status and "mine" in output and "private" not in output


def test_a_link_in_the_folder_is_not_followed(tmp_path):
    (tmp_path / "file").write_text("text")
    (tmp_path / "link").symlink_to(tmp_path / "file")
    assert read_folder(tmp_path) == {"file": "text"}


@pytest.mark.parametrize(
    ("kind", "tool", "allowed"),
    [
        ("last", "job", True),
        ("call", "edit", True),
        ("call", "host_edit", False),
        ("host", "fetch", False),
        ("named", "bash", False),
        ("mail", "job", False),
    ],
)
def test_the_user_approves_nothing_that_leaves_the_sandbox(kind, tool, allowed):
    assert approves({"kind": kind, "tool": tool}) is allowed
