import pytest

from zino_agr.small_models import listed_actions
from zino_agr.task import Task
from zino_common.ops.agr import Toolset
from zino_common.prompt.parts import Tool

ENUMS = {
    "name": {"enum": ["clean-apt-cache", "restart-unit", "security-upgrades"]},
    "unit": {"enum": ["nginx.service", "cron.service", "all"]},
}


@pytest.mark.parametrize(
    ("message", "choices"),
    [
        ("Please restart nginx.", {"name": ["restart-unit"], "unit": ["nginx.service"]}),
        ("Clean apt's cache", {"name": ["clean-apt-cache"]}),
        ("Install the security upgrades", {"name": ["security-upgrades"]}),
        ("Can you restart cron?", {"name": ["restart-unit"], "unit": ["cron.service"]}),
        ("Restart postgres", None),
        ("Restart the unit", None),
        ("Restart nginx?", None),
        ("Security upgrades", None),
        ("Clean nginx", None),
        ("Clean the cache", None),
        ("Restart nginx tomorrow", None),
        ("Don't restart nginx", None),
        ("List the security upgrades", None),
    ],
)
def test_only_an_order_that_names_an_action_and_no_more_calls_it(message, choices):
    tool = Tool("host_action", "", {"properties": ENUMS})
    due = listed_actions.ordered(Task(message, [], Toolset([tool]), 9, "small"))
    assert (due and due.choices) == choices
