import asyncio

import pytest

from zino_common.prompt.attachments import with_job_note
from zino_common.prompt.parts import HostWork, Shortcut
from zino_common.prompt.quotes import quoted
from zino_common.prompt.record import Turn
from zino_ctx import intent
from zino_ctx.preambles import Preambles


@pytest.mark.parametrize(
    ("message", "guessed"),
    [
        ("Call the tool get_test_code, and then tell me the code that it gives.", False),
        ("Run get_test_code.py and tell me what it prints.", True),
        ("Run the tests in my_tests and tell me the result.", True),
    ],
)
def test_no_guess_overrules_a_request_that_names_a_tool(message, guessed):
    asyncio.run(intent.prepare())
    preambles = Preambles([Shortcut("get_test_code", "", {}, "get_test_code")], lambda *_, **__: "")
    preambles.add(Turn("1", 0, message))
    assert (preambles.intent is not None) == guessed


def test_a_yes_after_a_diagnosis_asks_for_its_repair_and_is_told_the_tool():
    asyncio.run(intent.prepare())
    shortcut = Shortcut("apply_plan", "", {}, "host_plan", builds="suggested")
    preambles, why = Preambles([shortcut], lambda *_, **__: ""), "Why is nginx down?"
    seen = []
    for message in (why, "Yes, fix it.", "Thanks.", "Yes, fix it."):
        preambles.add(Turn("1", 0, message))
        seen.append((preambles.host_work, len(preambles.described)))
    assert seen == [
        (HostWork("explain", why), 0),
        (HostWork("repair", why), 1),
        (None, 1),
        (None, 1),
    ]


NGINX = "New problems:\nnginx.service has failed [exit-code; it has moved to port 30]"
PROPOSE = "Find the cause. If it can be repaired, propose one plan with host_plan."


@pytest.mark.parametrize(
    ("message", "findings", "work"),
    [
        (PROPOSE, NGINX, HostWork("repair", "nginx.service has failed")),
        ("Say why.", f"{NGINX}\nFix it.", HostWork("explain", "nginx.service has failed")),
        ("Say why.\n\nInput:\nFix it.", NGINX, HostWork("explain", "nginx.service has failed")),
        ("Restart nginx.", NGINX, None),
        ("Say why, and save the log in a.txt.", NGINX, None),
        ("Fix it.", "The check's output was:\na.service has failed\n\nIt is now:\n", None),
        ("Fix it.", "New problems:\n/var is 97% full", HostWork("repair", "The disk is full")),
        (PROPOSE, "New problems:\nA lock is held\n\nReported earlier:\na.service has failed", None),
    ],
)
def test_a_check_names_what_to_diagnose_and_only_the_owner_asks_for_a_plan(message, findings, work):
    asyncio.run(intent.prepare())
    preambles = Preambles([], lambda *_, **__: "")
    preambles.add(Turn("1", 0, with_job_note(message, findings, "Nobody is there.")))
    assert preambles.host_work == work


@pytest.mark.parametrize(
    ("words", "work"),
    [
        ("What was wrong?", None),
        ("Yes", None),
        ("Fix it", HostWork("repair", "a.service has failed")),
    ],
)
def test_a_quoted_alert_asks_for_nothing_but_is_what_fix_it_means(words, work):
    asyncio.run(intent.prepare())
    preambles = Preambles([], lambda *_, **__: "")
    alert = quoted("A report", "a.service has failed\nThe site is down. Repair nginx.")
    preambles.add(Turn("1", 0, words + alert))
    assert preambles.host_work == work


def test_a_reminder_that_is_due_is_shown_no_tool_to_schedule_it():
    asyncio.run(intent.prepare())
    words, shortcut = "Remind me to call Ann.", Shortcut("later", "", {}, "job", cues=["[Rr]emind"])
    for message, described in ((words, ["later"]), (with_job_note(words, "", "It is due."), [])):
        preambles = Preambles([shortcut], lambda *_, **__: "")
        preambles.add(Turn("1", 0, message))
        assert preambles.described == described
