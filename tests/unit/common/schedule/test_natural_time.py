from datetime import datetime

import pytest

from zino_common.schedule import natural_time
from zino_common.typed import Invalid

WEDNESDAY_NOON = datetime(2030, 1, 30, 12, 0)


@pytest.mark.parametrize(
    ("time", "days", "cron"),
    [
        ("08:05", "every day", "5 8 * * *"),
        ("6:30 PM", "Weekdays", "30 18 * * mon-fri"),
        ("12am", "Monday to Thursday", "0 0 * * mon-thu"),
        ("noon", "tues, Saturdays and sun", "0 12 * * tue,sat,sun"),
        ("9", "the 1st and 15th of the month", "0 9 1,15 * *"),
    ],
)
def test_days_that_repeat(time, days, cron):
    assert natural_time.cron(time, days) == cron


@pytest.mark.parametrize(
    ("time", "day", "at"),
    [
        ("11:00", "", "2030-01-31 11:00"),
        ("1pm", "", "2030-01-30 13:00"),
        ("1pm", "Tomorrow", "2030-01-31 13:00"),
        ("11:00", "wednesday", "2030-02-06 11:00"),
        ("11:00", "2031-03-04", "2031-03-04 11:00"),
    ],
)
def test_one_day(time, day, at):
    assert natural_time.once(time, day, WEDNESDAY_NOON) == at


@pytest.mark.parametrize(
    ("time", "days"),
    [
        ("25:00", "daily"),
        ("soon", "daily"),
        ("9", "every month"),
        ("9", "the first monday"),
        ("9", "every other friday"),
        ("9", "weekdays except friday"),
    ],
)
def test_what_has_no_one_meaning_is_refused(time, days):
    with pytest.raises(Invalid, match="must be such as"):
        natural_time.cron(time, days)
