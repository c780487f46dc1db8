"""A proposal is prepared, signed and applied as zino-bridge does it."""

import os
from dataclasses import replace

import pytest
from nacl.signing import SigningKey

from support.faults import kill
from support.model import call, text_of
from support.zino import eventually
from support.zino_host import ACCOUNT, USER
from zino_plans import record

OTHER = "matrix:@root:example.org"
APPROVERS = {USER: [ACCOUNT, OTHER]}


class Phone:
    def __init__(self, zino, host, account=ACCOUNT):
        self.zino, self.host, self.account = zino, host, account
        code = zino.op("bridge.code")["code"]
        self.token = zino.op("bridge.pair", code=code, account=account)["token"]

    def op(self, op, until="done", **fields):
        with self.zino.connect() as connection:
            connection.send(id=1, op="token.use", token=self.token).until("done")
            return connection.send(id=2, op=op, **fields).until(until, "error")[-1]

    def sign(self, plan_id, undo=False, **other):
        """The arguments of plan.apply."""
        offer = self.op("plan.prepare", plan_id=plan_id, undo=undo)
        assert offer["type"] == "done", offer
        signed = self.host.sign(offer, **{"account": self.account} | other)
        return {"plan_id": plan_id, "undo": undo, "signed": signed}

    def tap(self, plan_id, **how):
        assert self.op("plan.apply", **self.sign(plan_id, **how))["type"] == "done"
        return self.report()

    def report(self):
        report = self.op("outbox.follow", until="report")
        self.op("outbox.settle", report_id=report["report_id"])
        return report


@pytest.fixture
def phone(zino, host):
    any_plan = {"users": [USER], "paths": [str(host.files)]}
    host.write("plans", {"any_plan": any_plan, "approvers": APPROVERS})
    return Phone(zino, host)


@pytest.fixture
def conf(host):
    (host.files / "conf").write_text("lisen 80\n")
    return host.files / "conf"


def mend(conf, *more, **last):
    steps = [{"do": "edit", "path": str(conf), "old": "lisen", "new": "listen"}, *more]
    return call("host_plan", goal="Mend the typo", steps=steps, **last)


def propose(zino, block, **fields):
    zino.model.script(block, "Proposed.")
    (plan_id,) = zino.op("turn.run", message="Fix it.", **fields)["plan_ids"]
    return plan_id


def test_a_tap_applies_it_once_and_another_takes_it_back(zino, phone, conf, channel):
    zino.model.script(mend(conf), "Proposed.", "Fine.")
    (plan_id,) = phone.op("turn.run", message="Fix it.", channel_id=channel)["plan_ids"]
    assert zino.model.last_result.startswith("Proposed, not applied")
    assert "button in the chat" in zino.model.last_result
    assert "+listen 80" in phone.op("plan.prepare", plan_id=plan_id)["question"]
    assert "has not been applied" in phone.op("plan.prepare", plan_id=plan_id, undo=True)["message"]

    first, second = phone.sign(plan_id), phone.sign(plan_id)
    assert [phone.op("plan.apply", **first)["type"] for _ in "12"] == ["done", "done"]
    assert phone.op("plan.apply", **second)["code"] == "conflict"
    report = phone.report()
    assert (report["subject"], report["about_plan"]) == ("Applied: Mend the typo", plan_id)
    assert report["can_undo"] and not report["trouble"] and conf.read_text() == "listen 80\n"
    assert phone.op("plan.apply", **first)["type"] == "done" and not zino.op("plan.list")["plans"]

    records = zino.op("audit.list")["records"]
    assert [r["tool"] for r in records if r["approver"] == ACCOUNT][-1] == "host_plan"
    assert [r["outcome"] for r in records if plan_id in r["subject"]] == ["ok"]
    zino.op("turn.run", message="Well?", channel_id=channel)
    assert text_of(zino.model.messages[-1]).count("Applied.") == 1
    assert "applied" in zino.cli("plans").stdout

    report = phone.tap(plan_id, undo=True)
    assert (report["subject"], report["can_undo"]) == ("Undone: Mend the typo", False)
    assert conf.read_text() == "lisen 80\n"
    assert "undone already" in phone.op("plan.prepare", plan_id=plan_id, undo=True)["message"]


def test_a_refusal_and_a_failure_are_reported_and_leave_it_proposed(zino, phone, conf):
    plan_id = propose(zino, mend(conf, check="echo 'no ``` good'; false"))
    assert "button" not in zino.model.last_result
    refused = phone.tap(plan_id, key=SigningKey.generate())
    assert refused["trouble"] and "not signed by this machine's bridge" in refused["text"]
    failed = phone.tap(plan_id)
    assert failed["subject"].startswith("Not applied") and not failed["can_undo"]
    assert failed["text"].endswith("````\nno ``` good\n````")
    assert conf.read_text() == "lisen 80\n" and len(zino.op("plan.list")["plans"]) == 1


def test_each_reason_against_a_chats_yes_is_named(zino, host, phone, conf, list_action):
    def refusal(asker=phone):
        return asker.op("plan.prepare", plan_id=plan_id)["message"]

    plan_id = propose(zino, mend(conf))
    signed = phone.sign(plan_id)
    assert "paired chat account" in refusal(zino)
    assert "host allow approvers" in refusal(Phone(zino, host, "telegram:7"))
    assert (
        "not the one of" in phone.op("plan.apply", **phone.sign(plan_id, account=OTHER))["message"]
    )
    zino.op("preference.set", rules=[{"action": "deny", "path": [str(conf)]}])
    denials = [refusal(), phone.op("plan.apply", **signed)["message"]]
    zino.op("preference.set")
    assert all("your own rules" in each for each in denials)
    conf.write_text("other\n")
    assert "old is not in the file" in refusal()
    (host.folder / "plans.yaml").unlink()
    assert "listed nothing" in refusal()
    list_action(ask=True, approvers=APPROVERS)
    assert "only the actions that it has listed" in refusal()


def test_an_action_that_asks_is_proposed_for_a_tap(zino, host, list_action):
    path = list_action(ask=True, approvers=APPROVERS)
    plan_id = propose(zino, call("host_action", name="mark", colour="blue"))
    assert zino.model.last_result.startswith("Proposed, not applied") and not path.exists()
    report = Phone(zino, host).tap(plan_id)
    assert (report["subject"], path.read_text()) == (
        "Applied: Leave a mark. (mark colour=blue)",
        "blue",
    )


def test_a_listed_action_stands_in_for_a_plan_that_does_the_same(zino, host, channel):
    restart = {"description": "Restart.", "users": [USER]}
    restart["steps"] = [{"do": "unit", "name": "zino-test-absent.service", "action": "restart"}]
    host.write("restart", {"actions": {"restart": restart}, "approvers": APPROVERS})
    phone = Phone(zino, host)
    for action, is_offered in (("start", True), ("stop", False)):
        steps = [{"do": "unit", "name": "zino-test-absent", "action": action}]
        zino.model.script(call("host_plan", goal="Mend it", steps=steps), "Proposed.")
        phone.op("turn.run", message="Fix it.", channel_id=channel)
        assert ("button in the chat" in zino.model.last_result) == is_offered


def test_a_plan_that_reverts_unconfirmed_is_reported_again(zino, host, phone, conf):
    plan_id = propose(zino, mend(conf, confirm_seconds=60))
    assert phone.tap(plan_id)["subject"] == "Applied, but not confirmed: Mend the typo"
    store = record.Store(max((host.records / str(os.geteuid())).glob("*[0-9]")))
    with store.locked(wait=True):
        store.save(replace(record.load(store.folder), confirm_by=1))
    report = phone.report()
    assert (report["subject"], report["trouble"]) == ("Undone: Mend the typo", True)
    assert "not confirmed in time" in report["text"] and conf.read_text() == "lisen 80\n"
    assert "undone already" in phone.op("plan.prepare", plan_id=plan_id, undo=True)["message"]


def test_a_terminal_that_has_said_yes_keeps_a_tap_out(zino, phone, conf):
    signed = phone.sign(plan_id := propose(zino, mend(conf)))
    with zino.connect() as terminal:
        terminal.send(id=1, op="plan.permit", plan_id=plan_id, answer="yes").until("done")
        assert "at a terminal" in phone.op("plan.apply", **signed)["message"]
    eventually(lambda: phone.op("plan.apply", **signed)["type"] == "done")
    assert phone.report()["can_undo"]


def test_it_outlasts_the_daemon_and_keeps_all_others_out_meanwhile(zino, host, phone, conf):
    runs, go, other = host.files / "runs", host.files / "go", Phone(zino, host, OTHER)
    waiting = f"echo once >> {runs}; until [ -e {go} ]; do sleep 0.02; done"
    plan_id = propose(zino, mend(conf, {"do": "run", "command": waiting}))
    first, second = phone.sign(plan_id), other.sign(plan_id)
    phone.op("plan.apply", **first)
    eventually(runs.exists)
    kill(zino, "daemon")
    assert other.op("plan.apply", **second)["code"] == "conflict"
    assert zino.op("plan.permit", plan_id=plan_id, answer="yes")["code"] == "conflict"
    go.touch()
    assert phone.report()["subject"] == other.report()["subject"] == "Applied: Mend the typo"
    assert runs.read_text() == "once\n"


@pytest.mark.parametrize("where", ["chat", "terminal"])
def test_the_job_that_proposed_it_looks_again(zino, phone, conf, where):
    definition = {"message": "Mend it.", "check": "echo Broken", "alert": True, "chat": True}
    zino.op("job.add", name=where, definition=definition)
    zino.model.script(mend(conf), "A typo.")
    zino.op("job.run", name=where)
    (plan_id,) = phone.report()["plan_ids"]
    assert zino.op("plan.list")["plans"][0]["job"] == where
    assert "button in the chat" in zino.model.last_result
    if where == "terminal":
        zino.op("plan.drop", plan_id=plan_id, applied=True)
    report = phone.tap(plan_id) if where == "chat" else phone.report()
    zino.op("job.remove", name=where)
    assert "Still so: Broken" in report["text"] and "Applied" in report["text"]
    assert (report["about_plan"], report["can_undo"]) == (plan_id, where == "chat")


def test_an_alert_tells_of_a_repair_and_of_its_undoing_once_each(zino, host, phone, conf):
    def outcome():
        return zino.op("job.run", name="site")["outcome"]

    host.write("look", {"look": {"users": [USER], "paths": ["/etc"]}})
    # Only as root is it shown, so the look has gone through zino-host.
    looks = ["host_status show=mounts"]
    check = "grep -q '^/ ' && touch state && cat state"
    definition = {"message": "Mend it.", "look": looks, "check": check, "alert": True, "chat": True}
    zino.op("job.add", name="site", definition=definition)

    def becomes(text):
        (state := host.files / "state").write_text(text)
        assert zino.cli("files", "put", "job-site", "state", str(state)).returncode == 0

    becomes("The site is down")
    zino.model.script(mend(conf), "A typo.")
    assert outcome() == "problem"
    (plan_id,) = phone.report()["plan_ids"]
    becomes("")
    subject = phone.tap(plan_id)["subject"]
    assert subject.endswith(": Applied: Mend the typo; Resolved: The site is down")
    assert outcome() == "quiet"
    becomes("The site is down")
    report = phone.tap(plan_id, undo=True)
    assert report["subject"].endswith(": Undone: Mend the typo; The site is down")
    assert (report["trouble"], outcome(), len(zino.model.requests)) == (True, "quiet", 2)
    zino.op("job.remove", name="site")


def test_a_plan_waits_for_a_check_that_has_begun(zino, phone, conf):
    check = "test -e seen && rm seen && sleep 1 || touch seen; echo down"
    definition = {"message": "Mend it.", "check": check, "alert": True, "chat": True}
    zino.op("job.add", name="slow", definition=definition)
    zino.model.script(mend(conf), "A typo.")
    zino.op("job.run", name="slow")
    (plan_id,) = phone.report()["plan_ids"]
    yes = phone.sign(plan_id)
    zino.op("job.run", name="slow", wait=False)
    phone.op("plan.apply", **yes)
    phone.report()
    begun = zino.op("job.runs", name="slow")["runs"][1]
    assert begun["ended"] < conf.stat().st_mtime
    zino.op("job.remove", name="slow")


def test_doctor_names_what_keeps_a_yes_from_counting(zino, host, phone):
    key = (host.folder / "bridge.pub").read_text()
    (host.folder / "bridge.pub").unlink()
    host.put("typo.yaml", "lok: {}\n")
    checks = [each for each in zino.op("check")["checks"] if each["name"] == "zino-host"]
    host.put("bridge.pub", key)
    _, typo, unpaired, missing = checks
    assert (typo["ok"], unpaired["warning"], missing["ok"]) == (False, True, False)
    assert "typo.yaml:1" in typo["detail"] and OTHER in unpaired["detail"]
    assert "bridge.pub is missing" in missing["detail"]
