"""Telling of a problem once, and again when it is over."""

import pytest

from zino_common import api
from zino_common.schedule import briefing, looks, problems, verdicts
from zino_common.schedule.problems import CALM_SECONDS, MAX_PROBLEMS, Finding
from zino_common.typed import Invalid


class Watch:
    def __init__(self):
        self.known, self.now = [], 1e9

    def sees(self, *findings, after=60):
        self.now += after
        given = [Finding("check", each) if isinstance(each, str) else each for each in findings]
        change = problems.compare(self.known, given, self.now)
        self.known = change.known
        return [f"+{p.line}" for p in change.new] + [f"-{p.line}" for p in change.over]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("/ is 91% full, with 1.2 GiB free", "/ is 100% full, with 900 MiB free"),
        ("a.pem expires in 5 days", "a.pem expires in 1 day"),
        ("no backup for 59 minutes", "no backup for 1 hour, 4 minutes"),
        ("load: 4.01 3,5", "load: 12.50 9,1"),
        ("queue:1.5 temp=71C", "queue:2.5 temp=80C"),
        ("Dec 31 23:59:01 mail is stuck", "Jan  1 00:04:01 mail is stuck"),
        ("2030-01-31T09:00:00Z late", "2030-02-01T10:00:00Z late"),
        ("/dev/sda1   9.8G  980M  91% /", "/dev/sda1    10G  1.1G 92% /"),
        ("disk 91% full", "disk 92% full"),
        ("a.service has failed [exit-code]", "a.service has failed [in a restart loop]"),
    ],
)
def test_a_change_of_figures_is_no_new_problem(first, second):
    watch = Watch()
    assert (watch.sees(first), watch.sees(second)) == ([f"+{first}"], [])
    assert watch.sees("") == [f"-{second}"]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("/dev/sda1 is full", "/dev/sda2 is full"),
        ("db [a] is down [1 min]", "db [b] is down [1 min]"),
        ("/mnt/1 is full", "/mnt/2 is full"),
        ("10.0.0.5 is down", "10.0.0.6 is down"),
        ("port 80 is closed", "port 443 is closed"),
        ("db:5432 is closed", "db:5433 is closed"),
        ("worker@1.service has failed", "worker@2.service has failed"),
        ("php8.2-fpm has failed", "php8.3-fpm has failed"),
        ("1.example.org is down", "2.example.org is down"),
    ],
)
def test_another_name_makes_another_problem(first, second):
    watch = Watch()
    watch.sees(first)
    assert watch.sees(second) == [f"+{second}", f"-{first}"]


def test_lines_that_differ_only_in_figures_are_counted():
    watch = Watch()
    watch.sees("job 7 hangs")
    assert watch.sees("job 3 hangs\r\n\r\njob 7 hangs") == ["+job 3 hangs"]
    assert watch.sees("job 3 hangs") == ["-job 7 hangs"]


def test_a_problem_that_flaps_is_over_only_once_it_stays_away():
    watch = Watch()
    told = [line for _ in range(50) for text in ("down", "") for line in watch.sees(text)]
    assert told == ["+down", "-down", "+down"]
    assert watch.sees("", after=CALM_SECONDS) == ["-down"]
    assert (watch.sees("down"), watch.sees(""), watch.sees("", after=CALM_SECONDS)) == (
        ["+down"],
        [],
        [],
    )
    assert watch.sees("", after=CALM_SECONDS) == ["-down"]
    assert (watch.sees("down", after=2 * 86_400), watch.sees("")) == (["+down"], ["-down"])


def test_what_a_failed_check_could_not_see_is_not_over():
    watch, disks = Watch(), Finding("disks", "full")
    watch.sees("down", disks)
    assert watch.sees(Finding("check", "no bus", ok=False), disks) == ["+no bus"]
    assert watch.sees(Finding("check", "timeout", ok=False), Finding("disks", "")) == ["-full"]
    assert watch.sees("down") == ["-timeout"]


@pytest.mark.parametrize(
    ("problem", "blind"),
    [
        (
            "The certificate /etc/ssl/a.crt has expired",
            "The certificates in /etc/ssl can't be checked",
        ),
        ("The certificate /etc/a.crt has expired", "The certificate /etc/a.crt is damaged"),
        ("/home is 95% full", "/home can't be checked without root's rights"),
        ("Security upgrades are waiting: 1", "Security upgrades can't be checked: apt's lists"),
        ("a.service has failed", "The units can't be checked [no bus]"),
    ],
)
def test_what_the_watch_says_it_cannot_check_is_not_over(problem, blind):
    def finding(text):
        return Finding("look", text, unseen=looks.unseen(text))

    watch, elsewhere = Watch(), "The certificates in /etc/acme can't be checked"
    watch.sees(finding(f"{problem}\n{elsewhere}"))
    assert watch.sees(finding(f"{blind}\n{elsewhere}")) == [f"+{blind}"]
    assert sorted(watch.sees(finding(elsewhere))) == sorted([f"-{blind}", f"-{problem}"])


def test_a_flood_of_lines_is_bounded():
    watch = Watch()
    told = watch.sees("\n".join(f"unit{n} is down" for n in range(5000)))
    assert (len(told), told[-1]) == (MAX_PROBLEMS + 1, "+Further problems: 4900")
    for turn in range(5):
        watch.sees("\n".join(f"u{turn}x{n} is down" for n in range(5000)))
    assert len(watch.known) <= 2 * MAX_PROBLEMS + 1


@pytest.mark.parametrize(
    "answer",
    [
        "All fine. NO_REPLY",
        "No errors were found, and no unit has failed.\r\n\r\n**NO_REPLY**",
        "It won't rain.\n```\nNO_REPLY\n```",
        "NO_REPLY.",
        "`NO_REPLY`",
        "**NO\\_REPLY**",
        "```text\nno_reply\n```",
        '"NO REPLY"',
        "NO_REPLY\n\n[ZINO: no tool looked at this machine.]",
    ],
)
def test_silence_is_read_leniently(answer):
    assert briefing.read(answer)[0] == "silent"


@pytest.mark.parametrize(
    "answer",
    ["The disk is full, so not NO_REPLY.", "NO_REPLY\nBut nginx is down.", "No reply."],
)
def test_a_report_that_mentions_silence_is_a_report(answer):
    assert briefing.read(answer) == ("report", answer)


@pytest.mark.parametrize(
    "said", ["nginx is down.", "I couldn't look.", "It rains. " * 40 + "Much."]
)
def test_a_report_is_not_lost_for_ending_in_silence(said):
    assert briefing.read(f"{said}\nNO_REPLY") == ("report", said)


def test_the_same_failure_is_told_once_a_day():
    last, told = None, []
    for hour in range(30):
        run = api.JobRun("id", "job", "me", "schedule", 0, "failed", f"no answer in {hour} seconds")
        last = verdicts.of_repeat(run, last, None, hour * 3600)
        told += [] if run.held_back else [hour]
    assert told == [0, 23]
    run = api.JobRun("id", "job", "me", "schedule", 0, "failed", "out of budget")
    verdicts.of_repeat(run, last, None, 30 * 3600)
    assert not run.held_back


@pytest.mark.parametrize(
    ("look", "said"),
    [
        ("bash command=id", "no looking tool"),
        ("journal nginx", "NAME=VALUE"),
        ("journal 'a", "split"),
    ],
)
def test_a_look_that_makes_no_sense_is_named(look, said):
    with pytest.raises(Invalid, match=said):
        looks.parse(look)
