"""A turn with no terminal proposes a plan, and `zino-cli plans` applies or drops it."""

import json

import pytest

from support.model import call, text_of

QUESTION = "[y] once, [N] no: "


@pytest.fixture
def conf(zino, tmp_path):
    (tmp_path / "conf").write_text("lisen 80\n")
    yield tmp_path / "conf"
    for each in zino.op("plan.list")["plans"]:
        zino.op("plan.drop", plan_id=each["plan_id"])


def propose(zino, conf, channel, goal="Mend \x1b[2Kthe typo", **more):
    steps = [{"do": "edit", "path": str(conf), "old": "lisen", "new": "listen"}]
    return zino.run_tool(call("host_plan", goal=goal, steps=steps), channel_id=channel, **more)


def listed(zino):
    return json.loads(zino.cli("--json", "plans").stdout)["plans"]


def test_it_is_listed_shown_applied_and_undone(zino, cli, conf, channel):
    told = propose(zino, conf, channel)
    (plan,) = listed(zino)
    assert told.startswith("Proposed, not applied") and plan["plan_id"] in told
    assert (plan["state"], plan["channel_id"], conf.read_text()) == (
        "proposed",
        channel,
        "lisen 80\n",
    )
    shown = zino.cli("plans").stdout + zino.cli("plans", "show", plan["plan_id"]).stdout
    assert "+listen" in shown and "\x1b" not in shown
    assert "needs a terminal" in zino.cli("plans", "apply", plan["plan_id"]).stderr
    for keys, content in (("n\n", "lisen 80\n"), ("y\n", "listen 80\n")):
        screen = cli("plans", "apply", plan["plan_id"]).until("+listen 80")
        screen.until(QUESTION).type(keys)
        assert (screen.status() == 0, conf.read_text()) == (keys == "y\n", content), screen.text
    (applied,) = listed(zino)
    assert applied["state"] == "applied"
    assert "+listen 80" in zino.cli("plans", "show", applied["plan_id"]).stdout
    audited = [r for r in zino.op("audit.list")["records"] if r["approver"] and r["tool"]]
    assert [each["decision"] for each in audited[-2:]] == ["deny", "allow"]
    zino.op("turn.run", message="Well?", channel_id=channel)
    assert "Applied." in text_of(zino.model.messages[-1])
    screen = cli("undo")
    screen.until(QUESTION).type("y\n")
    assert screen.status() == 0 and conf.read_text() == "lisen 80\n"


def test_the_same_steps_are_proposed_once_and_can_be_dropped(zino, conf, channel):
    assert propose(zino, conf, channel) == propose(zino, conf, channel, "In other words")
    (plan,) = listed(zino)
    assert zino.cli("plans", "drop", plan["plan_id"]).returncode == 0 and not listed(zino)
    assert "no plan" in zino.cli("plans", "drop", plan["plan_id"]).stderr


def test_the_answer_names_what_its_turn_proposed(zino, conf, channel):
    steps = [{"do": "remove", "path": str(conf)}]
    zino.model.script(call("host_plan", goal="Tidy", steps=steps), "Proposed.", "Nothing.")
    first, second = (zino.op("turn.run", message="Go", channel_id=channel) for _ in range(2))
    assert (first["plan_ids"], second["plan_ids"]) == ([listed(zino)[0]["plan_id"]], [])


def test_one_that_no_longer_fits_is_not_asked_about(zino, cli, conf, channel):
    propose(zino, conf, channel)
    conf.write_text("listen 80\n")
    screen = cli("plans", "apply", listed(zino)[0]["plan_id"]).until("old is not in the file")
    assert screen.status() != 0 and QUESTION not in screen.text


def test_the_policy_binds_the_proposal_and_its_application(zino, cli, conf, channel, tmp_path):
    rules = [{"action": "deny", "tool": ["host_edit"]}]
    assert "Denied" in propose(zino, conf, channel, rules=rules) and not listed(zino)
    propose(zino, conf, channel)
    (policy := tmp_path / "XDG_CONFIG_HOME/zino/policy.yaml").parent.mkdir(parents=True)
    policy.write_text(json.dumps({"rules": rules}))
    screen = cli("plans", "apply", listed(zino)[0]["plan_id"]).until("Denied")
    assert screen.status() != 0 and QUESTION not in screen.text


def test_a_malformed_one_is_sent_back(zino, conf, channel):
    block = call("host_plan", goal="Mend", steps=[{"do": "edit", "path": str(conf)}])
    assert "edit needs old and new" in zino.run_tool(block, channel_id=channel)
    assert not listed(zino)
