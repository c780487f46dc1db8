import pytest

from zino_agr.replies.plan_forms import built
from zino_common.prompt import repairs

RESTART = {"do": "unit", "name": "a.service", "action": "restart"}


def edit(path, new):
    return {"do": "edit", "path": path, "old": "x", "new": new}


def suggested(*steps):
    (line,) = repairs.lines([repairs.Suggestion({"goal": "Mend", "steps": list(steps)})])
    return repairs.suggestions_in(f"Log:\n  {line.replace('A:', 'B:')}\n{line}")


def test_only_a_plan_that_the_diagnosis_itself_suggests_can_be_chosen():
    assert built("suggested", {"plan": "A"}, suggested(RESTART))["steps"] == [RESTART]
    with pytest.raises(ValueError, match="Choose from: A"):
        built("suggested", {"plan": "B"}, suggested(RESTART))


def test_a_blank_must_be_filled():
    plans = suggested(edit("/a", f"above\n  {repairs.BLANK}"))
    filled = built("suggested", {"plan": "A", "text": " y\n"}, plans)
    assert filled["steps"] == [edit("/a", "above\n  y")]
    with pytest.raises(ValueError, match="has a blank"):
        built("suggested", {"plan": "A"}, plans)


def test_a_second_plan_keeps_the_firsts_mends_of_other_files():
    second = suggested(edit("/b", "right"), RESTART)["A"]
    steps = second.after([edit("/a", "y"), edit("/b", "wrong"), RESTART]).arguments["steps"]
    assert steps == [edit("/a", "y"), edit("/b", "right"), RESTART]


def test_a_service_is_written_enabled_and_started():
    given = {"name": "../a b", "command": "/opt/a --at %H >/tmp/o", "user": "shop"}
    write, *rest = built("service", given, {})["steps"]
    assert write["path"] == "/etc/systemd/system/a-b.service"
    assert 'ExecStart=/bin/sh -c "/opt/a --at %%H >/tmp/o"\nUser=shop\n' in write["content"]
    assert [step["action"] for step in rest] == ["enable", "start"]
    with pytest.raises(ValueError, match="one line"):
        built("service", given | {"user": "shop\nUser=root"}, {})


@pytest.mark.parametrize(
    ("time", "days", "calendar"),
    [
        ("2:30 am", "every night", "*-*-* 02:30"),
        ("6 pm", "weekdays", "Mon..Fri *-*-* 18:00"),
        ("every 15 minutes", "every day", "*:0/15"),
    ],
)
def test_a_timer_gets_its_calendar_from_plain_words(time, days, calendar):
    given = {"name": "a", "command": "/opt/a", "time": time, "days": days}
    assert f"OnCalendar={calendar}\n" in built("timer", given, {})["steps"][1]["content"]
