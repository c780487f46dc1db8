"""`zino-cli host`, and root's actions over zino-cli's own connection."""

import json

from support.model import call
from support.zino_host import ACCOUNT, USER

QUESTION = "[y] once, [N] no: "
MARK = call("host_action", name="mark", colour="red")


def test_the_user_is_asked_there_and_then_and_can_undo_it(zino, host, cli, list_action):
    path = list_action(ask=True)
    for keys in ("n\n", "y\n"):
        zino.model.script(MARK, "Done.")
        screen = cli("Do it.").until("+red")
        screen.until(QUESTION).type(keys)
        assert (screen.status(), path.exists()) == (0, keys == "y\n"), screen.text
    assert zino.model.last_result.startswith("Applied") and not zino.op("plan.list")["plans"]
    screen = cli("undo").until("Root has listed it")
    screen.until(QUESTION).type("y\n")
    assert screen.status() == 0 and not path.exists(), screen.text
    assert "undoes" in host.journal()


def test_a_proposed_action_is_shown_and_applied(zino, cli, list_action):
    path = list_action(ask=True)
    zino.run_tool(MARK)
    plan_id = zino.op("plan.list")["plans"][0]["plan_id"]
    assert "mark colour=red" in zino.cli("plans", "show", plan_id).stdout
    screen = cli("plans", "apply", plan_id).until("+red")
    screen.until(QUESTION).type("y\n")
    assert (screen.status(), path.read_text()) == (0, "red") and not zino.op("plan.list")["plans"]


def test_an_action_is_listed_and_run_by_hand(zino, list_action):
    path = list_action(ask=True)
    assert "colour=red|blue" in zino.cli("host").stdout
    assert "needs a terminal" in zino.cli("host", "run", "mark", "colour=red").stderr
    list_action(ask=False)
    assert "must be one of" in zino.cli("host", "run", "mark", "colour=green").stderr
    assert zino.cli("host", "run", "mark", "colour=blue").returncode == 0
    assert path.read_text() == "blue"
    allowed, outcome = zino.op("audit.list")["records"][-2:]
    assert (allowed["tool"], allowed["approver"]) == ("host_action", USER)
    assert outcome["subject"].startswith("applied mark colour=blue")


def test_rules_bind_an_action_run_by_hand_unless_the_daemon_is_down(zino, host, list_action):
    path, words = list_action(ask=False), ("host", "run", "mark", "colour=red")
    zino.configure(policy={"rules": [{"action": "deny", "path": [str(path)]}]})
    zino.op("config.reload")
    denied = zino.cli(*words)
    zino.configure(policy={})
    zino.op("config.reload")
    assert "Denied: run the action mark" in denied.stderr and not path.exists()
    done = zino.cli("--socket", str(host.files / "absent.sock"), *words)
    assert (done.returncode, path.read_text()) == (0, "red") and "no policy applies" in done.stderr


def test_root_trusts_only_an_account_that_it_confirms_or_names(zino, host, cli):
    for account in (ACCOUNT, "telegram:666"):
        zino.op("bridge.pair", code=zino.op("bridge.code")["code"], account=account)
    done = zino.cli("--json", "host", "allow", "clean-apt-cache", "--yes")
    assert json.loads(done.stdout)["approvers"] == [] and "only if --account" in done.stderr
    screen = cli("host", "allow", "plans", "paths=/etc")
    for shown, keys in ((ACCOUNT, "y\n"), ("telegram:666", "n\n"), ('paths: ["/etc"]', "y\n")):
        screen.until(shown).until(QUESTION).type(keys)
    assert screen.status() == 0, screen.text
    assert (host.request("list")["any_plan"], host.request("list")["approvers"]) == (
        True,
        [ACCOUNT],
    )
    assert zino.cli("host", "deny", "approvers", "--account", ACCOUNT).returncode == 0
    assert host.request("list")["approvers"] == []


def test_a_mistake_in_a_list_writes_nothing(zino, host):
    for words in ("look tools=jornal", "plans paths=/etc/*", "restart-unit unit=a;b"):
        assert zino.cli("host", "allow", *words.split(), "--yes").returncode == 2
    assert not list(host.folder.glob("*.yaml"))


def test_deny_says_when_another_file_still_allows_it(zino, host):
    assert zino.cli("host", "allow", "look", "--yes").returncode == 0
    host.write("own", {"look": {"users": [USER], "tools": ["journal"]}})
    done = zino.cli("host", "deny", "look")
    assert done.returncode == 1 and "still has it" in done.stderr
    assert host.request("list")["tools"] == ["journal"]
