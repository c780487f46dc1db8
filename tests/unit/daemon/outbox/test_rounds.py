"""Which reports are tried when, with a clock of the test's own."""

import math

import pytest

from zino_common import ops
from zino_daemon.outbox import rounds
from zino_daemon.outbox.entry import TRYING_SECONDS, Entry, after_try

DOWN = ops.Sent("it is down")


def entry(number, job="a", way="mail", user="ada", **state):
    return Entry(number, user, job, f"r{number}", way, "", "Subject", 0, TRYING_SECONDS, **state)


def planned(*entries, busy=(), now=100, unreachable=None):
    """A job's name is its addresses, a letter each."""
    return rounds.next_round(entries, busy, lambda e: list(e.job), lambda _: unreachable, now, now)


def tried(*entries, **given):
    return [(each.id, "".join(to)) for each, to in planned(*entries, **given).tries]


def test_a_dead_destination_is_tried_ever_less_often_for_three_days():
    report, now, times = entry(1), 0, []
    while not (plan := planned(report, now=now)).give_up:
        if plan.tries:
            times.append(now)
            report = after_try(report, DOWN, ["a"], now)
        else:
            now += plan.nap
    assert times[:5] == [0, 5, 15, 35, 75]
    assert times[-1] - times[-2] == 900
    assert TRYING_SECONDS < times[-1] <= TRYING_SECONDS + 900


def test_retry_after_is_waited_for_but_shortens_no_pause():
    assert after_try(entry(1), ops.Sent("busy", wait_seconds=3600), ["a"], 0).due == 3600
    assert after_try(entry(1, tries=3), ops.Sent("busy", wait_seconds=1), ["a"], 0).due == 40


def test_a_clock_that_is_set_back_delays_nothing():
    assert tried(after_try(entry(1), DOWN, ["a"], 10**6), now=100) == [(1, "a")]


def test_a_report_waits_only_for_earlier_ones_to_the_same_destination():
    paused = after_try(entry(1), DOWN, ["a"], 99)
    others = [entry(3, "b"), entry(4, way="webhook"), entry(5, user="bob"), entry(6, "ac")]
    assert tried(paused, entry(2), *others) == [(3, "b"), (4, "a"), (5, "a"), (6, "c")]
    ((behind, why),) = planned(paused, entry(2)).waiting
    assert (behind.id, why) == (2, "it waits behind an earlier report: it is down")


def test_one_at_a_time_goes_to_a_destination_even_if_an_earlier_one_is_retried():
    assert tried(entry(1), entry(2)) == [(1, "a")]
    assert tried(entry(1), entry(2), busy={1}) == tried(entry(1), entry(2), busy={2}) == []


def test_each_recipient_is_tried_until_they_have_it_or_are_refused():
    sent = ops.Sent("b is greylisted, c unknown", reached=["a"], refused=["c"])
    report = after_try(entry(1, "abc"), sent, list("abc"), 0)
    assert tried(report, entry(2, "ab")) == [(1, "b"), (2, "a")]
    second = after_try(entry(2, "ab"), ops.Sent(reached=["a"]), list("ab"), 100)
    assert tried(second) == [(2, "b")]
    report = after_try(report, ops.Sent(reached=["b"]), list("abc"), 100)
    assert (report.state, report.problem) == ("failed", "the mail server refused c")


def test_a_lasting_refusal_is_not_tried_again_holds_up_nothing_and_goes_in_the_end():
    refused = after_try(entry(1), ops.Sent("denied", lasting=True), ["a"], 0)
    assert tried(refused, entry(2), now=10**6) == [(2, "a")]
    assert [len(planned(refused, now=days * 86_400).drop) for days in (13, 15)] == [0, 1]


def test_a_doubt_about_one_try_stays_with_the_report():
    report = after_try(entry(1), ops.Sent("no answer", unsure=True), ["a"], 0)
    assert after_try(report, DOWN, ["a"], 5).repeat
    assert not after_try(entry(1), DOWN, ["a"], 0).repeat


@pytest.mark.parametrize(("days", "given_up"), [(2, 0), (4, 1)])
def test_a_chat_that_is_away_costs_no_tries(days, given_up):
    plan = planned(entry(1, way="chat", problem="away"), unreachable="away", now=days * 86_400)
    assert (plan.tries, plan.waiting, len(plan.give_up)) == ([], [], given_up)


def test_one_user_has_only_so_many_tries_at_once():
    many = [entry(n, chr(100 + n)) for n in range(rounds.MAX_AT_ONCE + 5)]
    assert len(tried(*many, entry(999, user="bob"), busy={0})) == rounds.MAX_AT_ONCE


def test_an_empty_outbox_sets_no_timer():
    assert planned().nap == math.inf
