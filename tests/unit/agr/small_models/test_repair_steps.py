import asyncio

import pytest

from zino_agr.replies import plan_forms
from zino_agr.small_models import repair_steps, required_calls
from zino_agr.task import Task, outcomes, suggested_plans
from zino_common.ops.agr import Toolset
from zino_common.prompt import repairs
from zino_common.prompt.attachments import with_job_note
from zino_common.prompt.parts import HostWork, Shortcut
from zino_common.prompt.record import Call, Result

SHORTCUTS = [
    Shortcut("diagnose", "", {"required": ["problem"]}, "unit_status"),
    Shortcut("apply_plan", "", {}, "host_plan", builds="suggested"),
]
DOWN = HostWork("repair", "The site is down.")
NO_START = "Not applied: step 2 (restart a) failed: it stopped\nAll is as it was."


def plan(unit, path, **more):
    edit = {"do": "edit", "path": path, "old": "x", "new": "y"}
    return {
        "goal": "Mend",
        "steps": [edit, {"do": "unit", "name": unit, "action": "restart"}],
    } | more


def diagnosed(*plans):
    lines = repairs.lines([repairs.Suggestion(each) for each in plans])
    return "unit_status", {}, True, "\n".join(lines)


def failed(arguments, text):
    return "host_plan", arguments, False, text


def task(work, *done):
    steps = []
    for number, (name, arguments, ok, text) in enumerate(done):
        problem = None if arguments or ok else text
        steps += [
            Call(str(number), name, arguments, problem=problem),
            Result(str(number), ok, text),
        ]
    return Task("Sort it.", steps, Toolset([]), 9, "small", SHORTCUTS, host_work=work)


def due(work, *done):
    return [(each.name, each.choices) for each in required_calls.calls(task(work, *done))]


def second_plan(first, why, second):
    steps = task(DOWN, diagnosed(first), failed(first, why), diagnosed(second)).steps
    return suggested_plans(outcomes(steps))["A"].arguments


def test_a_plan_that_came_upon_another_fault_is_kept_in_the_next_with_its_check():
    first, second = plan("a", "/1", check="a -t"), plan("a", "/2")
    steps = [first["steps"][0], *second["steps"]]
    assert second_plan(first, NO_START, second) == second | {"steps": steps, "check": "a -t"}


@pytest.mark.parametrize(
    ("why", "unit"),
    [("Not applied: the check failed", "a"), ("Not run: it doesn't fit", "a"), (NO_START, "b")],
)
def test_a_mend_that_was_rejected_or_is_another_units_is_not_kept(why, unit):
    assert second_plan(plan("a", "/1"), why, plan(unit, "/2")) == plan(unit, "/2")


def test_no_plan_follows_one_that_could_not_be_taken_back():
    first, look = plan("a", "/1"), ("diagnose", {"problem": [DOWN.problem]})
    assert due(DOWN, diagnosed(first), failed(first, NO_START)) == [look]
    assert (
        due(DOWN, diagnosed(first), failed(first, f"{NO_START} It could not all be taken back;"))
        == []
    )


def test_a_plan_chosen_before_any_diagnosis_leads_to_one():
    assert due(None, ("fetch", {}, True, plan_forms.UNDIAGNOSED)) == []
    slip = failed({}, plan_forms.UNDIAGNOSED)
    assert due(None, slip) == [("diagnose", {"problem": ["Sort it."]})]
    assert [name for name, _ in due(None, slip, diagnosed(plan("a", "/1")))] == ["apply_plan"]


def test_a_new_file_gets_a_value_for_each_blank():
    form = "server {\n  listen …;\n  a=/…/…\n}\n".replace("…", repairs.BLANK)
    write = {"do": "write", "path": "/etc/a", "content": form}
    asked = task(DOWN, diagnosed({"goal": "Set up", "steps": [write]}))
    replies, begun = [" 81; # a port\n", "nas.lan/10.0.0.1\n", repairs.BLANK, "10.0.0.2`."], []

    async def complete(beginning, end):
        begun.append(beginning.rpartition("\n")[2])
        return end.split(replies.pop(0))[0]

    filled = asyncio.run(repair_steps.filled_in(asked, outcomes(asked.steps), complete))
    assert filled == {"plan": "A", "text": "server {\n  listen 81;\n  a=/nas.lan/10.0.0.2\n}\n"}
    assert begun == ["  listen", "  a=/", "  a=/nas.lan/", "So the value for `a=/nas.lan/` is `"]


def test_after_a_proposal_the_answer_is_the_cause_and_how_to_apply_it():
    first, told = plan("a", "/1"), "Proposed, not applied: use the button."
    look = ("unit_status", {}, True, f"Cause: a typo.\n{diagnosed(first)[3]}")

    def answer(*done, in_job=False):
        asked = task(DOWN, *done)
        asked.in_job = in_job
        return repair_steps.known_answer(asked, outcomes(asked.steps))

    assert answer(look) == ""
    assert answer(look, ("host_plan", first, True, "Applied.")) == ""
    assert answer(look, ("host_plan", first, True, told)) == f"Cause: a typo.\n\n{told}"
    assert answer(look, ("host_plan", first, True, told), in_job=True) == "Cause: a typo."


def test_an_alert_takes_the_first_plan_and_without_a_cause_quotes_the_log():
    first = plan("a", "/1")
    look = ("unit_status", {}, True, f"Id=a\nLog:\n  It is locked.\n\n{diagnosed(first)[3]}")
    asked = task(DOWN, look)
    asked.in_job, asked.message = True, with_job_note("Fix it.", "a.service has failed", "")
    call = asyncio.run(required_calls.single_call(asked, required_calls.calls(asked), None))
    assert (call.name, call.arguments) == ("apply_plan", {"plan": "A"})
    asked.steps = task(DOWN, look, ("host_plan", first, True, "Proposed, not applied")).steps
    assert repair_steps.known_answer(asked, outcomes(asked.steps)).endswith("\n    It is locked.")
    more = task(DOWN, look, ("host_plan", first, True, "Proposed, not applied"))
    more.in_job, more.message = True, asked.message.replace("it.", "it, and save a note.")
    assert repair_steps.known_answer(more, outcomes(more.steps)) == ""
