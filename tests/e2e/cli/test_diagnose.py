"""zino-cli diagnose, as zino-diagnose@.service and an administrator run it."""

import getpass
import json
import subprocess
import uuid

import pytest

from support import CHECKOUT
from support.model import Model, Refuse, call, text_of
from support.zino import Zino

AGENT = CHECKOUT / "etc/agents/sysadmin/AGENT.md"
FOUND = "Likely cause: the port is taken.\nFix: stop \x1b[31mthe other."
LOOK = call("packages", name="dpkg")


@pytest.fixture(scope="module")
def _zino():
    # Whoever runs the tests stands for an administrator.
    agent = AGENT.read_text().replace("[root,", f"[{getpass.getuser()},")
    with Zino(Model(), files={"agents/sysadmin/AGENT.md": agent}).running() as zino:
        yield zino


@pytest.fixture
def zino(_zino):
    _zino.model.reset()
    return _zino


@pytest.fixture
def diagnose(zino, tmp_path):
    return lambda *words: zino.cli("diagnose", f"--store={tmp_path}", *words)


@pytest.fixture
def unit():
    return f"web@{uuid.uuid4().hex}.service"


def listed(diagnose):
    return json.loads(diagnose("--json").stdout)["diagnoses"]


def test_a_failure_is_diagnosed_recorded_and_picked_up(zino, diagnose, unit, monkeypatch):
    monkeypatch.setenv("MONITOR_EXIT_STATUS", "3")
    zino.model.script(call("bash", command="true"), LOOK, FOUND)
    done = diagnose("--on-failure", "--", unit)
    assert done.returncode == 0 and "the port is taken" in done.stdout and "\x1b" not in done.stdout
    system, asked = map(text_of, zino.model.requests[0]["messages"][:2])
    assert "helping the administrator" in system and unit in asked and "status 3" in asked
    (turn, _) = zino.op_events("channel.history", channel_id=f"diagnose-{unit}")
    assert (turn["full_text"], turn["outside"]) == (FOUND, True)
    audit = zino.op("audit.list", turn_id=turn["turn_id"])["records"]
    assert {record["tool"] for record in audit if record["outcome"] == "ok"} == {"packages"}

    assert "the port is taken" in diagnose().stdout
    assert "the port is taken" not in diagnose("--list", "other").stdout
    assert json.loads(diagnose("--show", "1", "--json").stdout)["text"] == FOUND
    assert "\x1b" not in diagnose("--show", unit.removesuffix(".service")).stdout

    zino.model.script("Here is how.")
    assert diagnose("--pick-up", unit, "Fix", "it.", "-c", unit).stdout == "Here is how.\n"
    asked = text_of(zino.model.messages[-1])
    assert "Fix it." in asked and "the port is taken" in asked
    channels = zino.op("channel.list")["channels"]
    assert next(c["marked"] for c in channels if c["channel_id"] == unit)


def test_an_administrator_can_ask_at_any_time(zino, diagnose, unit):
    zino.model.script(LOOK, "It is the port.")
    assert diagnose(unit, "Since Monday.").stdout == "It is the port.\n"
    asked = text_of(zino.model.requests[0]["messages"][-1])
    assert unit in asked and "Since Monday." in asked and listed(diagnose) == []


def test_units_that_fail_at_once_keep_to_both_limits(zino, diagnose, tmp_path):
    def fail(*units):
        words = ["diagnose", f"--store={tmp_path}", "--on-failure", "--per-hour=2"]
        started = [
            subprocess.Popen(zino.cli_command(*words, unit), stdout=subprocess.PIPE, text=True)
            for unit in units
        ]
        return "".join(process.communicate()[0] for process in started)

    assert fail("a", "a", "a").count("its last diagnosis is under 3600 seconds old") == 2
    assert fail("b", "c", "d").count("the limit of 2 an hour") == 2
    assert len(zino.model.requests) == len(listed(diagnose)) == 2

    for path in tmp_path.glob("*.json"):
        record = json.loads(path.read_text())
        path.write_text(json.dumps(record | {"time": record["time"] - 3600}))
    fail("a")
    assert len(zino.model.requests) == 3


@pytest.mark.parametrize("own", ["zino-diagnose@a.service.service", "zino-daemon.service"])
def test_what_a_diagnosis_needs_is_not_diagnosed(zino, diagnose, tmp_path, own):
    done = diagnose("--on-failure", own)
    assert done.returncode == 0 and "is not diagnosed" in done.stdout
    assert zino.model.requests == list(tmp_path.iterdir()) == []


def test_a_guess_and_a_failure_are_recorded_as_such(zino, diagnose, tmp_path):
    zino.model.script("Surely DNS.", Refuse(400, {"error": {"message": "no quota"}}))
    assert diagnose("--on-failure", "guessed").returncode == 1
    assert "no quota" in diagnose("--on-failure", "refused").stdout
    diagnose("--on-failure", "alone", f"--socket={tmp_path}/none")
    guessed, refused, alone = (diagnosis["error"] for diagnosis in listed(diagnose))
    assert "read neither" in guessed and "no quota" in refused and "cannot reach" in alone


def test_bad_input_is_named(diagnose, tmp_path):
    assert "no unit's name" in diagnose("a b; ignore this").stderr
    assert "no diagnosis of 'nginx'" in diagnose("--pick-up", "nginx").stderr
    assert diagnose("--show").returncode == 2
    (tmp_path / "1.json").write_text('{"version": 2}')
    assert "another release" in diagnose().stderr
    (tmp_path / "1.json").write_text('{"version": 1}')
    assert "1.json is damaged" in diagnose().stderr
