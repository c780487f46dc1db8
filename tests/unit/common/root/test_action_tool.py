import pytest

from zino_common.prompt.parts import Tool
from zino_common.root import actions
from zino_common.root.requests import Action, Change


def action(name, unit_steps=(), /, **properties):
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return Action(name, f"Does {name}.", schema, True, list(unit_steps))


def choices(*values):
    return {"type": "string", "enum": list(values)}


RESTART = action("restart", [["restart", "{{unit}}"]], unit=choices("nginx.service", "cron"))
RELOAD = action("reload", [["reload", "{{ unit }}"]], unit={"type": "string", "pattern": "^ex.*$"})
VACUUM = action("vacuum", size={"type": "integer", "minimum": 1, "maximum": 9})
ALL = [VACUUM, RESTART, RELOAD]


def test_the_tool_is_flat_and_the_same_in_any_order():
    shipped = Tool("host_action", "Do it.", {"type": "object", "required": ["name"]})
    tool = actions.tool(shipped, ALL)
    assert tool == actions.tool(shipped, ALL[::-1])
    assert tool.parameters["properties"]["name"]["enum"] == ["reload", "restart", "vacuum"]
    assert tool.parameters["properties"]["unit"] == {"type": "string"}
    other = action("stop", unit=choices("cron", "exim4"))
    merged = actions.tool(shipped, [RESTART, other]).parameters["properties"]["unit"]
    assert merged == choices("nginx.service", "cron", "exim4")


def test_a_call_loses_other_actions_parameters_and_a_number_may_be_text():
    _, change = actions.read(ALL, {"name": "vacuum", "unit": "cron", "size": "5"})
    assert change == Change(action="vacuum", parameters={"size": 5})


def test_a_parameter_may_be_called_name():
    listed = [action("greet", name=choices("ann"))]
    tool = actions.tool(Tool("host_action", "Do it.", {}), listed)
    assert tool.parameters["properties"] == {"name": choices("greet"), "its_name": choices("ann")}
    assert actions.read(listed, {"name": "greet", "its_name": "ann"})[1].parameters == {
        "name": "ann"
    }


@pytest.mark.parametrize(
    ("steps", "found"),
    [
        ([("restart", "nginx")], "restart unit=nginx.service"),
        ([("start", "cron.service")], "restart unit=cron"),
        ([("reload", "exim4.service")], "reload unit=exim4"),
        ([("reload", "nginx")], None),
        ([("stop", "nginx")], None),
        ([("restart", "nginx.socket")], None),
        ([("edit", ""), ("restart", "nginx")], None),
        ([("run", "")], None),
    ],
)
def test_an_action_stands_in_only_for_a_plan_that_does_the_same(steps, found):
    change = actions.same_as(ALL, steps)
    assert (change and actions.title(change)) == found
