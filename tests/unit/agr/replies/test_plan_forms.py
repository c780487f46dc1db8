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
    for text in ("", f"y {repairs.BLANK}"):
        with pytest.raises(ValueError, match="has a blank"):
            built("suggested", {"plan": "A", "text": text}, plans)


def test_no_line_of_a_log_becomes_a_plan_wherever_the_result_is_cut():
    (line,) = repairs.lines([repairs.Suggestion({"goal": "Mend", "steps": [RESTART]})])
    quoted = repairs.without_plans(f"Log:\n  error {line}")
    assert not any(repairs.suggestions_in(quoted[at:]) for at in range(len(quoted)))


def test_a_service_is_written_enabled_and_started():
    given = {"name": "../a b", "command": "/opt/a --at %H >/tmp/o", "user": "shop"}
    write, *rest = built("service", given, {})["steps"]
    assert write["path"] == "/etc/systemd/system/a-b.service"
    assert 'ExecStart=/bin/sh -c "/opt/a --at %%H >/tmp/o"\nUser=shop\n' in write["content"]
    assert [step["action"] for step in rest] == ["enable", "start"]
    with pytest.raises(ValueError, match="one line"):
        built("service", given | {"user": "shop\nUser=root"}, {})


@pytest.mark.parametrize("command", ["./run.sh", "~/bin/x", "bin/x"])
def test_a_unit_needs_its_programs_full_path(command):
    with pytest.raises(ValueError, match="full path"):
        built("service", {"name": "a", "command": command}, {})


def timer(time, days):
    given = {"name": "a", "command": "/opt/a", "time": time, "days": days}
    return built("timer", given, {})["steps"][1]["content"]


@pytest.mark.parametrize(
    ("time", "days", "schedule"),
    [
        ("2:30 am", "every night", "OnCalendar=*-*-* 02:30"),
        ("6 pm", "weekdays", "OnCalendar=Mon,Tue,Wed,Thu,Fri *-*-* 18:00"),
        ("6 pm", "saturday to monday", "OnCalendar=Sat,Sun,Mon *-*-* 18:00"),
        ("23:00", "sunday night", "OnCalendar=Sun *-*-* 23:00"),
        ("4 am", "monthly", "OnCalendar=*-*-1 04:00"),
        ("every 15 minutes", "weekends", "OnCalendar=Sat,Sun *-*-* *:0/15"),
        ("every 8 hours", "every day", "OnCalendar=*-*-* 0,8,16:00"),
        ("every 24 hours", "every day", "OnCalendar=*-*-* 0:00"),
        ("every 45 minutes", "every day", "OnActiveSec=45min\nOnUnitActiveSec=45min"),
    ],
)
def test_a_timer_gets_its_schedule_from_plain_words(time, days, schedule):
    assert f"[Timer]\n{schedule}\n" in timer(time, days)


@pytest.mark.parametrize(
    ("time", "days"), [("every 45 minutes", "weekdays"), ("2 am", "every 2nd day")]
)
def test_a_schedule_that_a_timer_would_not_keep_is_refused(time, days):
    with pytest.raises(ValueError, match="must"):
        timer(time, days)
