"""Jobs: their checks, grants, reports and records, also across a restart."""

import getpass
import json
import platform
import re
import shlex
import sqlite3
import threading
import time
from contextlib import closing
from datetime import datetime

import pytest

from support import CHECKOUT
from support.mail import MailServer
from support.model import Model, Refuse, Say, bash, call, text_of
from support.zino import Zino, eventually

ME, HOST = getpass.getuser(), platform.node().partition(".")[0]


@pytest.fixture(scope="module")
def _own():
    with MailServer() as mail:
        model = Model()
        rules = [{"action": "ask", "host": [f"127.0.0.1:{model.port}"]}]
        rules += [{"action": "ask", "tool": ["python"]}]
        rules += [{"action": "allow", "mail": ["me@example.org"]}]
        zino = Zino(
            model,
            model_settings={"retries": 0},
            policy={"rules": rules},
            tools={"smtp": mail.settings},
        )
        zino.mail = mail
        with zino.running():
            yield zino


@pytest.fixture
def zino(_own):
    _own.model.reset()
    return _own


def add(zino, name, message="Look.", **fields):
    done = zino.op("job.add", name=name, definition={"message": message, **fields})
    assert done["type"] == "done", done
    return done


def run(zino, name, **fields):
    return zino.op("job.run", name=name, **fields)


def runs(zino, name):
    return zino.op("job.runs", name=name, limit=1000)["runs"]


def outcomes(zino, name):
    return [each["outcome"] for each in runs(zino, name)]


def history(zino, name):
    return zino.cli("history", f"job-{name}").stdout


def answering(zino, allow=True, **request):
    """The approvals that a request asks for, each answered, and its last event."""
    asked = []
    with zino.connect() as connection:
        connection.send(id=1, approvals="client", **request)
        while (event := connection.until("approval", "done", "error")[-1])["type"] == "approval":
            asked.append(event)
            answer = {"approval_id": event["approval_id"], "scope": event["scopes"][0]}
            assert zino.op("approval.answer", allow=allow, **answer)["type"] == "done"
    return asked, event


@pytest.mark.parametrize(("key", "code"), [("agent", "not_found"), ("model", "no_model")])
def test_a_job_that_nobody_could_answer_is_refused(zino, key, code):
    refused = zino.op("job.add", name="lost", definition={"message": "Look.", key: "nobody"})
    assert (refused["code"], "'nobody'" in refused["message"]) == (code, True)
    assert zino.op("job.show", name="lost")["code"] == "not_found"


def test_a_name_that_is_taken_is_refused(zino):
    add(zino, "twice", agent="explore", model="utility")
    assert zino.op("job.add", name="twice", definition={"message": "Look."})["code"] == "exists"


def test_a_watch_wakes_the_model_only_on_a_change_or_a_failure(zino):
    def change(command):
        zino.run_tool(bash(command), channel_id="job-watch")
        zino.model.reset()

    add(zino, "watch", check="touch state; cat state; test ! -e broken")
    assert (run(zino, "watch")["outcome"], zino.model.requests) == ("quiet", [])
    change("echo disk-full >state")
    zino.model.script(Refuse(400, "no"), "It is full.")
    assert run(zino, "watch")["outcome"] == "failed"
    assert run(zino, "watch")["text"] == "It is full."  # The failure didn't use the change up.
    assert "It is now:\ndisk-full" in text_of(zino.model.messages[-1])
    assert (run(zino, "watch")["outcome"], len(zino.model.requests)) == ("quiet", 2)
    change("touch broken")
    broken = run(zino, "watch")
    assert (broken["outcome"], broken["summary"]) == ("ok", "the check of job watch failed")
    assert "The check failed" in text_of(zino.model.messages[-1])
    assert f"job watch of {ME}: ok: It is full." in zino.log


def test_a_trial_collects_grants_for_that_job_alone(zino):
    hook = zino.model.url + "/hook"
    for name in ("tried", "untried"):
        add(zino, name, check="print(7)", executor="python", webhook=hook)
    zino.model.pages["/v1/hook"] = {}
    asked, trial = answering(zino, op="job.run", name="tried", trial=True)
    assert [(a["kind"], a["scopes"]) for a in asked] == [("call", ["job"]), ("host", ["job"])]
    assert (trial["outcome"], trial["undelivered"]) == ("ok", None)

    def posted():
        return [body for path, body in zino.model.visits if path == "/v1/hook"]

    assert posted() == []
    assert run(zino, "tried", input="news")["undelivered"] is None
    assert [(body["job"], body["outcome"], body["text"]) for body in posted()] == [
        ("tried", "ok", "OK.")
    ]
    refused = run(zino, "untried")
    assert refused["outcome"] == "failed"
    assert "nobody is there to ask" in refused["text"]
    assert "was not sent" in refused["undelivered"]
    assert "Denied" in zino.run_tool(call("python", code="print(7)"), channel_id="job-tried")
    assert len(zino.op("job.show", name="tried")["grants"]) == 2
    zino.op("job.remove", name="tried")
    assert "tried" not in [grant["job"] for grant in zino.op("grant.list")["grants"]]


def test_a_failure_is_reported_everywhere_without_a_model(zino):
    add(zino, "doomed", mail_to=["me@example.org"])
    zino.model.default = Refuse(500, {"error": {"message": "out of order"}})
    done = zino.cli("jobs", "run", "doomed")
    assert (done.returncode, "out of order" in done.stderr) == (1, True)
    assert zino.mail.received[-1].message["Subject"] == f"{HOST}: job doomed failed"
    assert "out of order" in history(zino, "doomed")
    assert f"job doomed of {ME}: failed" in zino.log


def test_a_spent_budget_fails_the_run_and_is_reported(zino):
    add(zino, "poor", mail_to=["me@example.org"])
    zino.configure(limits={"users": {ME: {"day_tokens": 1}}})
    zino.cli("config", "reload")
    try:
        assert (run(zino, "poor")["outcome"], zino.model.requests) == ("failed", [])
    finally:
        zino.configure(limits={})
        zino.cli("config", "reload")
    assert "limits.day_tokens" in zino.mail.received[-1].message.get_content()
    assert "limits.day_tokens" in history(zino, "poor")


def test_runs_do_not_overlap_and_a_pause_stops_them(zino):
    go_on = threading.Event()
    zino.model.script(Say(["Slow", go_on]))
    add(zino, "often", every="1s")
    eventually(lambda: "skipped" in outcomes(zino, "often"))
    assert zino.op("job.pause", name="often")["next_due"] is None
    assert len(zino.model.requests) == 1
    go_on.set()
    eventually(lambda: outcomes(zino, "often")[0] == "ok")
    assert zino.op("job.pause", name="often", paused=False)["next_due"]
    zino.op("job.remove", name="often")


def test_removing_a_job_stops_its_run(zino):
    go_on = threading.Event()
    zino.model.script(Say(["Slow", go_on]))
    add(zino, "gone")
    with zino.connect() as connection:
        connection.send(id=1, op="job.run", name="gone")
        eventually(lambda: zino.model.requests)
        zino.op("job.remove", name="gone")
        assert connection.until("done", "error")[-1]["outcome"] == "cancelled"
    eventually(lambda: zino.op("status")["turns_running"] == 0)
    go_on.set()
    assert add(zino, "gone")["last_run"] is None


def test_a_job_for_one_time_runs_once(zino):
    add(zino, "once", at=datetime.now().isoformat())
    eventually(lambda: outcomes(zino, "once") == ["ok"])
    assert zino.op("job.show", name="once")["next_due"] is None
    late = zino.op("job.add", name="late", definition={"message": "m", "at": "2001-01-01"})
    assert "in the past" in late["message"]


def test_the_command_line(zino):
    def jobs(*words, **options):
        return zino.cli("jobs", *words, **options)

    assert jobs("add", "daily", "Sum", "up.", "--cron", "0 7 * * *").returncode == 0
    assert "replace it" in jobs("add", "daily", "Again.").stderr
    assert jobs("add", "bad", "m", "--cron", "daily").returncode == 2
    assert "cron 0 7 * * *" in jobs().stdout
    assert jobs("run", "daily", stdin=b"extra").stdout == "OK.\n"
    assert "Sum up.\n\nInput:\nextra" in text_of(zino.model.messages[-1])
    assert "last run: ok" in jobs("show", "daily").stdout
    assert "demand  ok" in jobs("runs", "daily").stdout
    assert json.loads(jobs("pause", "daily", "--json").stdout)["paused"]
    assert "did you mean 'daily'" in jobs("run", "dayly").stderr
    assert jobs("remove", "daily").stdout == "removed daily\n"
    assert "daily" not in jobs().stdout


def test_a_job_for_one_time_is_not_done_early_as_a_trial(zino):
    done = zino.cli("jobs", "add", "later", "Wipe it.", "--at", "2099-01-01", "--wait")
    assert (done.returncode, "not tried" in done.stderr, runs(zino, "later")) == (0, True, [])
    assert "add --wait" in zino.cli("jobs", "trial", "later", "--detach").stderr
    assert runs(zino, "later") == []


def test_files_are_followed_and_a_broken_one_keeps_its_job(zino):
    def reloaded(text):
        zino.write("jobs/filed.yaml", text)
        zino.op("config.reload")
        return zino.op("job.list")

    reloaded(f"owner: {ME}\nmessage: First.\n")
    assert "comes from" in zino.op("job.remove", name="filed")["message"]
    assert "filed.yaml:2: mesage" in reloaded(f"owner: {ME}\nmesage: m\n")["problems"][0]
    assert run(zino, "filed")["outcome"] == "ok"
    assert "no account" in reloaded("owner: nobody-at-all\nmessage: Second.\n")["problems"][0]
    assert "has no account" in run(zino, "filed")["text"]
    (zino.folder / "jobs/filed.yaml").unlink()
    zino.op("config.reload")
    assert zino.op("job.show", name="filed")["code"] == "not_found"


def test_the_manuals_examples(zino):
    manual = (CHECKOUT / "docs/jobs.md").read_text()
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", manual, re.DOTALL))
    for line in blocks["sh"].splitlines():
        assert zino.cli(*shlex.split(line)[1:]).returncode == 0, line
    page = blocks["yaml"].replace("https://status.example.org", f"--noproxy '' {zino.model.url}")
    zino.write("jobs/status.yaml", page.replace("owner: alice", f"owner: {ME}"))
    zino.op("config.reload")
    zino.model.pages["/v1/summary.txt"] = "all well"
    asked, _ = answering(zino, op="job.run", name="status", trial=True)
    assert [each["kind"] for each in asked] == ["host", "mail"]
    assert run(zino, "status")["outcome"] == "quiet"
    zino.model.pages["/v1/summary.txt"] = "on fire"
    assert run(zino, "status")["outcome"] == "ok"
    assert zino.mail.received[-1].rcpt_tos == ["alice@example.org"]
    for name in ("news", "status"):
        zino.op("job.pause", name=name)


def test_a_job_may_run_a_workflow(zino):
    steps = "steps:\n  one: {message: '{{input}}', next: two}\n  two: {message: 'Fix {{one}}'}\n"
    zino.write("workflows/pair.yaml", steps)
    add(zino, "flow", workflow="pair")
    zino.model.script("Draft.", "Final.")
    assert run(zino, "flow")["text"] == "Final."
    assert "Final." in history(zino, "flow")


def test_the_agent_makes_a_job_only_with_approval(zino, channel):
    block = call("job", action="add", name="mine", message="Report.", every="1d")
    assert "nobody is there to ask" in zino.run_tool(block, channel_id=channel)
    assert zino.op("job.show", name="mine")["code"] == "not_found"
    zino.model.script(block, call("python", code="print(1)"), "Tried.", "Made.")
    asked, done = answering(zino, op="turn.run", message="Daily.", channel_id=channel)
    assert [each["scopes"] for each in asked] == [["once"], ["job"]]
    assert "message: Report.\n" in asked[0]["detail"]
    assert (done["full_text"], "trial run: ok" in zino.model.last_result) == ("Made.", True)
    assert "mine, next run" in zino.run_tool(call("job", action="list"))
    zino.model.script(call("job", action="remove", name="mine"), "Kept.")
    answering(zino, allow=False, op="turn.run", message="Drop it.")
    assert len(zino.op("job.show", name="mine")["grants"]) == 1


def test_the_agent_sets_a_job_by_a_delay(zino, channel):
    zino.model.script(call("job", action="add", name="soon", message="Hi.", after="3h"), "Made.")
    before = time.time()
    answering(zino, op="turn.run", message="Later.", channel_id=channel)
    at = datetime.fromisoformat(zino.op("job.show", name="soon")["definition"]["at"]).timestamp()
    assert before - 1 <= at - 3 * 3600 <= time.time()
    both = call("job", action="add", name="both", message="Hi.", after="3h", every="1d")
    assert "keep one of the two" in zino.run_tool(both)
    assert "soon" in zino.run_tool(call("job", action="remove", name="son"))


def test_downtime_loses_no_run_and_repeats_none(zino):
    go_on = threading.Event()
    add(zino, "hourly", every="1h", mail_to=["me@example.org"])
    add(zino, "alert", every="1h", look=["disk_use"], alert=True, mail_to=["me@example.org"])
    add(zino, "eager", every="1h", catch_up=True)
    add(zino, "checking", check="sleep 600")
    add(zino, "talking")
    add(zino, "ousted", check="true", mail_to=["me@example.org"])
    zino.model.script(bash("echo ran >>count; wc -l <count"), Say(["Wait", go_on]))
    run(zino, "talking", wait=False)
    run(zino, "checking", wait=False)
    eventually(lambda: len(zino.model.requests) == 2)
    zino.process.kill()
    zino.process.wait()
    go_on.set()
    with closing(sqlite3.connect(zino.state / "daemon/journal.db")) as db, db:
        earlier = "json_set(job, '$.next_due', json_extract(job, '$.next_due') - 3.5 * 3600)"
        db.execute(f"UPDATE jobs SET job = {earlier} WHERE name IN ('hourly', 'eager', 'alert')")
        left = "json_set(job, '$.group', 'former')"
        db.execute(f"UPDATE jobs SET job = {left} WHERE name = 'ousted'")
    zino.start()

    ousted = run(zino, "ousted")
    assert (ousted["outcome"], "has left the group former" in ousted["text"]) == ("failed", True)
    assert "was not sent" in ousted["undelivered"]
    eventually(lambda: outcomes(zino, "talking") == ["ok"])
    eventually(lambda: outcomes(zino, "eager") == ["missed", "ok"])
    assert outcomes(zino, "checking") == ["interrupted"]
    assert [(r["outcome"], r["count"]) for r in runs(zino, "hourly")] == [("missed", 3)]
    assert [(r["outcome"], r["held_back"]) for r in runs(zino, "alert")] == [("missed", True)]
    eventually(lambda: "3 runs from" in history(zino, "hourly"))
    assert zino.mail.received[-1].message["Subject"] == f"{HOST}: job hourly missed its time"
    assert len(zino.model.requests) == 4
    assert zino.run_tool(bash("cat count"), channel_id="job-talking") == "ran"
