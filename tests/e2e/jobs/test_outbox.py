"""Mail and webhooks that fail at first, against real servers."""

import json
import sqlite3
import threading
from contextlib import closing

import pytest

from support.faults import kill
from support.mail import MailServer
from support.model import Model, Say
from support.site import Site
from support.zino import Zino, eventually
from zino_daemon.journal import MIGRATIONS


@pytest.fixture(scope="module")
def _own():
    with MailServer() as mail, Site() as site:
        rules = [{"action": "allow", "host": [site.target]}]
        rules += [{"action": "allow", "mail": ["me@example.org", "you@example.org"]}]
        tools = {"smtp": mail.settings}
        tools["secrets"] = {"KEY": {"value": "${KEY}", "hosts": [site.target]}}
        settings = {"policy": {"rules": rules}, "tools": tools, "memory": {"consolidate": False}}
        zino = Zino(Model(), env={"KEY": "plum-jam"}, **settings)
        zino.mail, zino.site = mail, site
        with zino.running():
            yield zino


@pytest.fixture
def zino(_own):
    _own.model.reset()
    _own.mail.received.clear()
    _own.site.seen.clear()
    yield _own
    for job in _own.op("job.list")["jobs"]:
        _own.op("job.remove", name=job["name"])
    assert outbox(_own) == []


def add(zino, name, **fields):
    done = zino.op("job.add", name=name, definition={"message": "Look.", **fields}, replace=True)
    assert done["type"] == "done", done


def outbox(zino):
    return zino.op("outbox.list")["deliveries"]


def posted(zino, path):
    return [json.loads(seen.body) for seen in zino.site.seen if seen.path == path]


def undelivered(zino, name):
    return [run["undelivered"] for run in zino.op("job.runs", name=name)["runs"]]


def test_a_report_is_tried_again_by_itself_and_shows_until_it_arrives(zino):
    add(zino, "flaky", webhook=zino.site.page("/flaky", status=503), mail_to=["me@example.org"])
    done = zino.cli("jobs", "run", "flaky")
    assert (done.returncode, "status 503" in done.stderr) == (1, True)
    assert zino.op("status")["reports_waiting"] == 1
    zino.site.page("/flaky")
    eventually(lambda: not outbox(zino))
    first, second = posted(zino, "/flaky")
    assert first == second and "repeat" not in second
    assert (undelivered(zino, "flaky"), len(zino.mail.received)) == ([None], 1)
    assert zino.op("status")["reports_waiting"] == 0


def test_reports_outlast_a_kill_in_order_and_hold_up_no_other(zino):
    add(zino, "down", webhook=zino.site.page("/down", status=500))
    add(zino, "hung", webhook=zino.site.page("/hung", lambda _: go_on.wait() and ""))
    add(zino, "up", webhook=zino.site.page("/up"))
    go_on = threading.Event()
    zino.model.script("A problem.", "It is over.")
    zino.op("job.run", name="down")
    assert "behind an earlier report" in (over := zino.op("job.run", name="down"))["undelivered"]
    zino.op("job.run", name="hung", wait=False)
    eventually(lambda: posted(zino, "/hung"))
    assert zino.op("job.run", name="hung", wait=False)["outcome"] == "running"
    assert zino.op("job.run", name="up")["undelivered"] is None
    assert {body["text"] for body in posted(zino, "/down")} == {"A problem."}
    trail = zino.op("audit.list", turn_id=outbox(zino)[0]["report_id"])["records"]
    actions = [record["action"] for record in trail if record["tool"] == "report"]
    assert (actions, outbox(zino)[0]["tries"] > 1) == (["call", "host", "result"], True)

    zino.site.page("/down")
    kill(zino, "daemon")
    go_on.set()
    eventually(lambda: not outbox(zino))
    *_, problem, last = posted(zino, "/down")
    assert (problem["text"], last["run_id"]) == ("A problem.", over["run_id"])


def test_retry_after_holds_through_a_new_run_but_not_against_a_person(zino):
    add(zino, "busy", webhook=zino.site.page("/busy", status=429, retry_after="3600"))
    for _ in range(2):
        zino.op("job.run", name="busy")
    first, _ = outbox(zino)
    assert (len(zino.site.seen), first["next_try"] >= first["time"] + 3600) == (1, True)
    zino.site.page("/busy")
    assert zino.op("outbox.retry", all=True)["deliveries"] == []
    assert len(zino.site.seen) == 3


def test_a_recipient_who_has_the_mail_does_not_get_it_again(zino):
    zino.mail.refusals["you@example.org"] = "451 greylisted"
    add(zino, "both", mail_to=["me@example.org", "You@example.org"])
    assert "greylisted" in zino.op("job.run", name="both")["undelivered"]
    assert [(each["to"], each["state"]) for each in outbox(zino)] == [
        (["you@example.org"], "waiting")
    ]
    zino.mail.refusals["you@example.org"] = "550 mailbox disabled"
    assert zino.op("outbox.retry", all=True)["deliveries"][0]["state"] == "failed"
    zino.mail.refusals.clear()
    assert zino.op("outbox.retry", all=True)["deliveries"] == []
    mine, yours = zino.mail.received
    assert (mine.rcpt_tos, yours.rcpt_tos) == (["me@example.org"], ["you@example.org"])
    assert mine.content == yours.content


def test_a_denied_report_shows_everywhere_and_goes_once_it_is_allowed(zino):
    add(zino, "denied", mail_to=["boss@example.org"])
    zino.model.script("The code word is teapot.")
    zino.op("job.run", name="denied")
    assert "undelivered reports: 0 waiting, 1 failed" in zino.cli("status").stdout
    (check,) = [each for each in zino.op("check")["checks"] if each["name"] == "outbox"]
    assert not check["ok"] and "of the job denied" in check["detail"] and "boss@" in check["detail"]
    again = zino.cli("outbox", "retry")
    assert (again.returncode, "mail boss@example.org  failed" in again.stdout) == (1, True)
    zino.op("memory.forget", text="TEAPOT")
    zino.op("grant.add", kind="mail", subject="boss@example.org")
    assert zino.cli("outbox", "retry", str(outbox(zino)[0]["delivery_id"])).returncode == 0
    assert zino.mail.received[0].message.get_content() == "The code word is [forgotten]."
    assert undelivered(zino, "denied") == [None]


def test_a_retry_takes_the_job_as_it_is_by_then(zino):
    add(zino, "typo", webhook=zino.site.page("/typo", status=400))
    zino.op("job.run", name="typo")
    mended = {"webhook": zino.site.page("/right"), "webhook_template": '{"text": "{{text}}"}'}
    add(zino, "typo", **mended, rules=[{"action": "deny", "host": [zino.site.target]}])
    assert "Denied" in zino.op("outbox.retry", all=True)["deliveries"][0]["problem"]
    add(zino, "typo", **mended)
    zino.op("outbox.retry", all=True)
    assert posted(zino, "/right") == [{"text": "OK."}]


def test_a_report_that_is_retried_after_a_later_one_is_marked_as_late(zino):
    add(zino, "slow", webhook=zino.site.page("/slow", status=400), mail_to=["me@example.org"])
    zino.model.script("A problem.", "It is over.")
    zino.mail.refusals["me@example.org"] = "550 mailbox disabled"
    zino.op("job.run", name="slow")
    zino.mail.refusals.clear()
    zino.site.page("/slow")
    zino.op("job.run", name="slow")
    zino.op("outbox.retry", all=True)
    assert [body["late"] for body in posted(zino, "/slow")] == [False, False, True]
    over, problem = (each.message for each in zino.mail.received)
    assert ["(late)" in each["Subject"] for each in (over, problem)] == [False, True]
    assert problem.get_content().startswith("This report is from")


def test_a_report_waits_for_a_database_that_cannot_be_written(zino):
    add(zino, "locked", webhook=zino.site.page("/locked"))
    zino.model.script(Say(["A ", go_on := threading.Event(), "problem."]))
    zino.op("job.run", name="locked", wait=False)
    eventually(lambda: zino.model.requests)
    with closing(sqlite3.connect(zino.state / "daemon/journal.db", isolation_level=None)) as db:
        db.execute("CREATE TRIGGER jam BEFORE INSERT ON outbox BEGIN SELECT overflow(); END")
        go_on.set()
        eventually(lambda: "job locked of" in zino.log)
        assert zino.op("job.runs", name="locked")["runs"][0]["outcome"] == "running"
        db.execute("DROP TRIGGER jam")
    eventually(lambda: [body["text"] for body in posted(zino, "/locked")] == ["A problem."])


def test_a_dropped_report_stays_undelivered(zino):
    add(zino, "gone", webhook=zino.site.page("/secret-path", status=410))
    zino.op("job.run", name="gone")
    (listed,) = json.loads(zino.cli("outbox", "--json").stdout)["deliveries"]
    assert (listed["state"], "secret-path" in str(listed)) == ("failed", False)
    assert zino.cli("outbox", "drop").returncode == 2
    assert zino.op("outbox.drop", delivery_ids=[listed["delivery_id"], 0])["code"] == "not_found"
    assert zino.cli("outbox", "drop", "--all").stdout == "dropped 1\n"
    assert "status 410" in undelivered(zino, "gone")[0] and outbox(zino) == []


def test_headers_are_sent_but_their_passwords_are_shown_to_no_one_else(zino):
    options = ["--webhook", zino.site.page("/ntfy", status=401), "--webhook-template", "{{text}}"]
    for header in ("Authorization: Bearer {{secret:KEY}}", "X-Pin: quince", "Title: {{job}}"):
        options += ["--webhook-header", header]
    assert zino.cli("jobs", "add", "ntfy", "Look.", "--no-trial", *options).returncode == 0
    zino.op("job.run", name="ntfy")
    (seen,) = zino.site.seen
    sent = [seen.headers[name] for name in ("Authorization", "X-Pin", "Title")]
    assert (sent, seen.body) == (["Bearer plum-jam", "quince", "ntfy"], b"OK.")
    assert "X-Pin: quince" in zino.cli("jobs", "show", "ntfy").stdout
    with zino.connect() as web:
        web.send(id=1, op="token.use", token=zino.op("token.create", name="web")["token"])
        web.until("done")
        shown = web.send(id=2, op="job.show", name="ntfy").until("done")
        edited = {"op": "job.add", "name": "ntfy", "replace": True}
        definition = shown[-1]["definition"] | {"message": "Edited."}
        moved = definition | {"webhook": zino.site.page("/elsewhere")}
        assert (
            web.send(id=3, definition=moved, **edited).until("error")[-1]["code"] == "bad_request"
        )
        shown += web.send(id=4, definition=definition, **edited).until("done")
    assert "X-Pin: quince" in zino.cli("jobs", "show", "ntfy").stdout
    told = str([shown, outbox(zino), zino.op("audit.list"), zino.log])
    assert "[hidden]" in told and "quince" not in told and "plum-jam" not in told


@pytest.mark.parametrize("narrowing", [{"scopes": ["read", "chat"]}, {"jobs": ["other"]}])
def test_a_token_needs_all_the_jobs_to_reach_the_outbox(zino, narrowing):
    add(zino, "private", webhook=zino.site.page("/private", status=400))
    zino.op("job.run", name="private")
    token = zino.op("token.create", name="-".join(narrowing), **narrowing)["token"]
    with zino.connect() as narrow:
        narrow.send(id=1, op="token.use", token=token).until("done")
        refused = narrow.send(id=2, op="outbox.drop", all=True).until("done", "error")[-1]
        checks = narrow.send(id=3, op="check").until("done")[-1]["checks"]
    assert (refused["code"], "private" in str(checks)) == ("forbidden", False)


def test_runs_that_an_earlier_release_left_unreported_are_sent(zino, make_zino):
    """The first release kept no stage, so its report may have been on its way."""
    old = make_zino(services=["rtr", "exc"], policy=zino.settings["policy"])
    owner = zino.op("status")["user"]
    definition = {"message": "Look.", "webhook": zino.site.page("/old")}
    job = json.dumps({"owner": owner, "name": "old", "definition": definition})
    (old.state / "daemon").mkdir(parents=True)
    with closing(sqlite3.connect(old.state / "daemon/journal.db")) as db, db:
        db.executescript(";".join([*MIGRATIONS[:6], "PRAGMA user_version = 6"]))
        db.execute("INSERT INTO jobs VALUES (?, 'old', ?)", (owner, job))
        for stage in ("none", "waiting", "acting", "done"):
            run = {"run_id": stage, "job": "old", "owner": owner, "trigger": "schedule", "due": 1}
            progress = {"run": run | {"outcome": "ok", "text": "Fine.", "ended": 2}}
            progress |= {} if stage == "none" else {"stage": stage}
            row = (stage, owner, json.dumps(progress))
            db.execute("INSERT INTO job_runs VALUES (?, ?, 'old', 'ok', 0, ?)", row)
    old.start()
    eventually(lambda: len(zino.site.seen) >= 3 and not outbox(old))
    repeats = {body["run_id"]: "repeat" in body for body in posted(zino, "/old")}
    assert repeats == {"none": True, "waiting": False, "acting": True}
