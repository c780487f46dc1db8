"""When jobs are due, and what their files may look like."""

from datetime import datetime

import pytest

from zino_common.api import JobDefinition
from zino_common.schedule import definitions, schedule
from zino_common.typed import Invalid


def at(text):
    return datetime.fromisoformat(text).timestamp()


def times(cron, start, count, zone="Europe/Berlin"):
    plan, found = schedule.of(JobDefinition("m", cron=cron, timezone=zone)), [at(start)]
    for _ in range(count):
        found.append(plan.first(found[-1]))
    return found[1:]


def test_a_time_that_the_clock_skips_is_not_lost():
    expected = ["2030-03-30T02:30+01:00", "2030-03-31T03:30+02:00", "2030-04-01T02:30+02:00"]
    assert times("30 2 * * *", "2030-03-30T00:00+01:00", 3) == list(map(at, expected))
    assert times("30 2 * * *", "2030-03-31T03:10+02:00", 1) == [at(expected[1])]


def test_a_time_that_the_clock_repeats_is_not_doubled():
    expected = ["2030-10-27T02:30+02:00", "2030-10-28T02:30+01:00"]
    assert times("30 2 * * *", "2030-10-27T00:00+02:00", 2) == list(map(at, expected))
    assert times("30 2 * * *", "2030-10-27T02:10+01:00", 1) == [at(expected[1])]


@pytest.mark.parametrize(
    ("zone", "start"),
    [
        ("Europe/Berlin", "2030-03-30T22:00Z"),
        ("Europe/Berlin", "2030-10-26T22:00Z"),
        ("Australia/Lord_Howe", "2030-04-06T12:00Z"),
        ("America/Santiago", "2030-09-08T01:00Z"),
    ],
)
def test_a_job_of_every_hour_keeps_its_pace_through_a_change(zone, start):
    assert times("*/15 * * * *", start, 24, zone) == [at(start) + 900 * n for n in range(1, 25)]


@pytest.mark.parametrize(
    ("cron", "expected"),
    [
        ("0 9-9 * * *", ["01-01T09:00", "01-02T09:00"]),
        ("5-5 9-9/2 * * *", ["01-01T09:05", "01-02T09:05"]),
        ("59/5 23/2 * * *", ["01-01T23:59", "01-02T23:59"]),
        ("0 0 31-31 mar-MAR *", ["03-31T00:00"]),
        ("0 0 31-L * *", ["01-31T00:00", "03-31T00:00"]),
        ("0 0 * * sun-sun", ["01-06T00:00", "01-13T00:00"]),
        ("0 0 * * 7-7", ["01-06T00:00", "01-13T00:00"]),
        ("0 0 * * 6-7", ["01-05T00:00", "01-06T00:00", "01-12T00:00"]),
        ("0 0 * * 0-7", ["01-02T00:00", "01-03T00:00"]),
        ("0 0 * * 1/2", ["01-02T00:00", "01-04T00:00", "01-07T00:00"]),
        ("0 0 1-7 * mon#1", ["01-07T00:00", "02-04T00:00"]),
        ("0 0 */1 * mon", ["01-02T00:00", "01-03T00:00"]),
        ("0 0 * * sat-mon", ["01-05T00:00", "01-06T00:00", "01-07T00:00", "01-12T00:00"]),
        ("0 22-2/2 ? * *", ["01-01T02:00", "01-01T22:00", "01-02T00:00"]),
        ("0 0 15 * 0-6", ["01-02T00:00", "01-03T00:00"]),
        ("0 0 1-31 * mon", ["01-02T00:00", "01-03T00:00"]),
        ("0 0 5 * mon", ["01-05T00:00", "01-07T00:00", "01-14T00:00"]),
        ("0 0 30 2 mon", ["02-04T00:00", "02-11T00:00"]),
        ("0 0 L * *", ["01-31T00:00", "02-28T00:00"]),
        ("0 0 * * fri#2", ["01-11T00:00", "02-08T00:00"]),
    ],
)
def test_fields_mean_the_same_with_any_croniter(cron, expected):
    """2030 begins on a Tuesday."""
    found = times(cron, "2030-01-01T00:00Z", len(expected), "UTC")
    assert found == [at(f"2030-{each}Z") for each in expected]


@pytest.mark.parametrize("hours", ["0-11,12-23", "0/1"])
def test_every_hour_may_be_spelled_in_any_way(hours):
    start = "2030-10-26T22:00Z"
    assert times(f"0 {hours} * * *", start, 6) == [at(start) + 3600 * n for n in range(1, 7)]


@pytest.mark.parametrize("timing", [{"cron": "@hourly", "timezone": "UTC"}, {"every": "1 hour"}])
def test_downtime_is_counted(timing):
    due = at("2030-01-01T00:00Z")
    overdue = schedule.of(JobDefinition("m", **timing)).overdue(due, due + 5.5 * 3600)
    assert overdue == schedule.Overdue(6, due + 5 * 3600, due + 6 * 3600)


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"cron": "* * * *"}, "cron: must be five fields"),
        ({"cron": "61 * * * *"}, "cron: must be five fields"),
        ({"cron": "*/0 * * * *"}, "cron: must be five fields"),
        ({"cron": "0 9-24 * * *"}, "cron: must be five fields"),
        ({"cron": "R * * * *"}, "cron: must be five fields"),
        ({"cron": "0 0 30 2 *"}, "cron: must name a day that exists"),
        ({"every": "60"}, "every: must be from 1s"),
        ({"every": "0s"}, "every: must be from 1s"),
        ({"at": "01/02/2030"}, "at: must be a date"),
        ({"at": "2030-01-01", "every": "1h"}, "at: can't go with `every`"),
        ({"timezone": "../etc/passwd"}, "timezone: .* is no time zone"),
        ({"agent": "a", "workflow": "w"}, "workflow: can't go with"),
        ({"mail_to": ["a@b.example\nBcc: c@d.example"]}, r"mail_to\[0\]"),
    ],
)
def test_a_mistake_is_named(fields, problem):
    with pytest.raises(Invalid, match=problem):
        definitions.check(JobDefinition("m", **fields))


def test_files_are_read_as_people_save_them(tmp_path):
    text = "owner: alice\r\nmessage: Grüße\r\nat: 2030-01-31 09:00:00\r\ntimezone: Asia/Tokyo\r\n"
    (tmp_path / "greet.yml").write_text(text, "utf-16", newline="")
    (tmp_path / ".#greet.yaml").write_text("{")
    (tmp_path / "bad.yaml").write_text("owner: bob\nmessage: m\nevery: soon\n")
    folder = definitions.read(tmp_path)
    (job,) = folder.jobs
    assert (job.owner, job.name, job.definition.message) == ("alice", "greet", "Grüße")
    assert schedule.of(job.definition).first(0) == at("2030-01-31T00:00Z")
    (problem,) = folder.problems.values()
    assert "bad.yaml:3: every: must be" in problem
