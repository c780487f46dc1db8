import pytest

from zino_host_tools.units import starting

OFF = {"ActiveState": "inactive", "UnitFileState": "disabled"}
TIMER = OFF | {"Id": "purge.timer", "named": False}
JOB = {"ActiveState": "failed", "Type": "oneshot"}
STARTING = {"ActiveState": "activating", "Result": "success", "NRestarts": "1"}


@pytest.mark.parametrize(
    ("given", "actions"),
    [
        (OFF, ["enable", "start"]),
        (OFF | {"UnitFileState": "static", "Id": "emergency.service"}, []),
        (OFF | {"LoadState": "masked", "UnitFileState": "masked", "named": False}, []),
        (OFF | {"role": "firewall"}, []),
        (TIMER | {"problem": "it is slow"}, []),
        (TIMER | {"problem": "it should run every night"}, ["enable", "start"]),
        (JOB, ["restart"]),
        (JOB | {"named": False}, []),
        (STARTING | {"SubState": "auto-restart"}, ["restart"]),
        (STARTING | {"SubState": "start"}, []),
    ],
)
def test_only_what_is_wanted_is_started(case_of, given, actions):
    found = starting.steps_for(case_of(**given), is_mended=False)
    assert [step["action"] for finding in found for step in finding.steps] == actions
