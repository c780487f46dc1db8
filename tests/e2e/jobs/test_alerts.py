"""Jobs that speak only when there is something to say, and say it truthfully."""

import json
import platform
import re
import shlex
import threading

import pytest

from support import CHECKOUT
from support.mail import MailServer
from support.model import Model, Refuse, Say, call, text_of
from support.zino import Zino, eventually
from zino_common.prompt.attachments import request_in

HOST = platform.node().partition(".")[0]
PLAN = call("host_plan", goal="Go", steps=[{"do": "unit", "name": "shop", "action": "start"}])


@pytest.fixture(scope="module")
def _own():
    with MailServer() as mail:
        rules = [{"action": "ask", "tool": ["python"]}, {"action": "deny", "tool": ["disk_use"]}]
        rules += [{"action": "allow", "mail": ["me@example.org"]}]
        rules += [{"action": "allow", "host": [f"127.0.0.1:{(model := Model()).port}"]}]
        settings = {"policy": {"rules": rules}, "tools": {"smtp": mail.settings}}
        zino = Zino(model, model_settings={"retries": 0}, memory={"consolidate": False}, **settings)
        zino.mail = mail
        with zino.running():
            yield zino


@pytest.fixture
def zino(_own):
    _own.model.reset()
    _own.mail.received.clear()
    return _own


def add(zino, name, message="Look.", **fields):
    definition = {"message": message, "mail_to": ["me@example.org"], **fields}
    done = zino.op("job.add", name=name, definition=definition)
    assert done["type"] == "done", done


def run(zino, name):
    return zino.op("job.run", name=name)


def mails(zino):
    """The subjects and texts of those that have come since it was last asked."""
    found = [each.message for each in zino.mail.received]
    zino.mail.received.clear()
    return [
        (m["Subject"].removeprefix(f"{HOST}: "), m.get_content().replace("\r", "").strip())
        for m in found
    ]


def put(zino, job, text):
    (path := zino.folder / "state.txt").write_text(text)
    assert zino.cli("files", "put", f"job-{job}", "state.txt", str(path)).returncode == 0


def test_a_silent_answer_sends_nothing(zino):
    add(zino, "calm", "Tell me if it rains.")
    zino.model.script("**NO_REPLY**.", "", "No change.")
    assert [run(zino, "calm")["outcome"] for _ in range(3)] == ["quiet", "quiet", "ok"]
    assert mails(zino) == [("job calm has a report", "No change.")]
    told = text_of(zino.model.messages[-1])
    assert all(words in told for words in ("Nobody is there", "by mail", "NO_REPLY"))
    assert request_in(told).endswith("Tell me if it rains.")


def test_a_reminder_is_offered_no_silence(zino):
    add(zino, "ann", "Remind me to call Ann.")
    run(zino, "ann")
    assert "NO_REPLY" not in text_of(zino.model.messages[-1])


def test_a_denied_run_is_not_ok_and_is_told_once(zino):
    add(zino, "bold", alert=True)
    zino.model.script(*[call("python", code="print(1)"), "NO_REPLY"] * 2, "NO_REPLY")
    assert zino.cli("jobs", "run", "bold").returncode == 1
    again = run(zino, "bold")
    assert (again["outcome"], again["held_back"]) == ("denied", True)
    ((subject, text),) = mails(zino)
    assert (subject, text.startswith("Denied")) == ("job bold was denied an action", True)
    assert run(zino, "bold")["outcome"] == "resolved"
    assert mails(zino)[0][0] == "job bold works again"


def test_a_plain_job_reports_each_failure_and_nothing_after(zino):
    add(zino, "plain")
    zino.model.script(*[Refuse(400, "out of order")] * 2, "NO_REPLY")
    assert [run(zino, "plain")["outcome"] for _ in range(3)] == ["failed", "failed", "quiet"]
    assert [each[0] for each in mails(zino)] == ["job plain failed"] * 2


def test_a_report_that_is_cut_off_says_so(zino):
    add(zino, "wordy")
    zino.model.script(Say(["All is"], finish="length"))
    assert run(zino, "wordy")["outcome"] == "failed"
    assert mails(zino)[0][0] == "job wordy was cut off by the model's output limit"


def test_a_small_model_may_be_silent_and_may_quote_the_check(make_zino):
    zino = make_zino(model_settings={"profile": "small"}).start()
    add(zino, "small", "Say if it is over 5.", mail_to=[], check="echo x >>n; echo 73$(wc -l <n)")
    zino.model.script("NO_REPLY", "", "It is 733.")
    said = [(each["outcome"], each["text"]) for each in (run(zino, "small") for _ in range(3))]
    assert (said, len(zino.model.requests)) == ([("quiet", "")] * 2 + [("ok", "It is 733.")], 3)


def test_a_plan_is_said_to_be_only_proposed(zino):
    add(zino, "fixer")
    zino.model.script(PLAN, "NO_REPLY")
    record = run(zino, "fixer")
    ((subject, text),) = mails(zino)
    assert (record["outcome"], subject.endswith("proposed, not applied")) == ("ok", True)
    assert f"plans apply {record['plan_ids'][0]}" in text


def test_a_problem_is_told_once_and_again_when_it_is_over(zino):
    add(zino, "disk", check="touch state.txt; cat state.txt; echo noise >&2", alert=True)
    assert (run(zino, "disk")["outcome"], zino.model.requests) == ("quiet", [])
    put(zino, "disk", "/ is 91% full\n")
    zino.model.script("A log has grown.", Refuse(400, "out of order"))
    assert run(zino, "disk")["outcome"] == "problem"
    assert mails(zino) == [("/ is 91% full", "/ is 91% full\n\nA log has grown.")]
    put(zino, "disk", "/ is 93% full\nshop is down\n")
    run(zino, "disk")
    ((subject, text),) = mails(zino)
    assert (subject, "out of order" in text) == ("shop is down", True)
    assert "A log has grown" not in json.dumps(zino.model.messages)

    zino.process.kill()
    zino.process.wait()
    zino.start()
    assert (run(zino, "disk")["outcome"], mails(zino)) == ("quiet", [])
    assert zino.op("job.show", name="disk")["problems"] == ["/ is 93% full", "shop is down"]
    put(zino, "disk", "shop is down\n")
    assert run(zino, "disk")["outcome"] == "resolved"
    assert mails(zino) == [("Resolved: / is 93% full",) * 2]
    assert len(zino.model.requests) == 2


def test_an_alert_with_no_check_goes_by_what_its_model_last_reported(zino):
    add(zino, "own", alert=True)
    zino.model.script("The site is down.", "Still down. NO_CHANGE", "", "The site is down.")
    zino.model.script("It is up. NO_REPLY", "NO_REPLY")
    seen = [run(zino, "own")["outcome"] for _ in range(5)]
    assert "You last reported:\nThe site is down." in text_of(zino.model.messages[-1])
    assert [*seen, run(zino, "own")["outcome"]] == ["problem", *["quiet"] * 3, "resolved", "quiet"]
    assert [each[0] for each in mails(zino)] == ["The site is down.", "Resolved: The site is down."]


def test_a_script_filters_what_a_look_has_seen(zino):
    look = ("--look", "host_status show=system", "--check", "grep ^Host")
    assert zino.cli("jobs", "add", "named", "Look.", *look).returncode == 0
    assert zino.cli("jobs", "check", "named").stdout == f"Host name: {platform.node()}\n"
    assert zino.model.requests == []
    for wrong, said in (("show=disk", "must be one of"), ("show=disks nme=/", "'name'")):
        done = zino.cli("jobs", "add", "wrong", "Look.", "--look", f"host_status {wrong}")
        assert (done.returncode, said in done.stderr) == (2, True), done.stderr


def test_a_look_that_the_policy_denies_is_a_problem(zino):
    add(zino, "barred", look=["disk_use"], alert=True)
    assert [run(zino, "barred")["outcome"] for _ in range(2)] == ["problem", "quiet"]
    assert [each[0] for each in mails(zino)] == ["The look `disk_use` failed"]


def test_the_standard_watch_leaves_no_trace_while_all_is_well(zino):
    def traces():
        records = zino.op("audit.list", channel_id="job-watch", limit=1000)["records"]
        return len(records), zino.log.count("job watch of"), zino.cli("history", "job-watch").stdout

    def runs():
        return zino.op("job.runs", name="watch", limit=1000)["runs"]

    def turn_on(*more):
        return zino.cli("alerts", "on", "--ignore=units,certificates,upgrades", *more)

    done = turn_on("--every=1s", "--ignore=/*")
    assert (done.returncode, "no report would reach you" in done.stderr) == (0, True)
    before, count = traces(), len(runs())
    eventually(lambda: len(runs()) > count + 1)
    assert (traces(), zino.model.requests) == (before, [])

    assert "/ is " in turn_on("--percent=1", "--mail-to=me@example.org").stdout
    assert (zino.model.requests, mails(zino)) == ([], [])
    assert run(zino, "watch")["outcome"] == "problem"
    assert "% full" in mails(zino)[0][1]
    assert json.loads(zino.cli("alerts", "--json").stdout)["problems"]
    assert "Alerts are off" in zino.cli("alerts", "off").stdout


def test_the_standard_watch_posts_to_a_webhook_and_spares_a_job_of_its_name(zino):
    zino.model.pages["/v1/hook"] = {}
    words = [
        "--ignore=units,certificates,upgrades",
        "--percent=1",
        f"--webhook={zino.model.url}/hook",
    ]
    words += ["--webhook-header=Title: {{subject}}", '--webhook-template={"said": "{{text}}"}']
    add(zino, "watch")
    assert "a job of your own" in zino.cli("alerts", "on", *words).stderr
    zino.op("job.remove", name="watch")
    assert zino.cli("alerts", "on", *words).returncode == 0
    run(zino, "watch")
    zino.cli("alerts", "off")
    (posted,) = [body for path, body in zino.model.visits if path == "/v1/hook"]
    assert "% full" in posted["said"]


def test_a_job_made_in_a_chat_reports_there(zino):
    code = zino.op("bridge.code")["code"]
    token = zino.op("bridge.pair", code=code, account="telegram:1")["token"]
    wanted = {"look": ["host_status show=problems name=disks"], "alert": True, "trial": False}
    zino.model.script(call("job", action="add", name="mine", message="Look.", **wanted), "Made.")
    with zino.connect() as chat:
        chat.send(id=1, op="token.use", token=token).until("done")
        chat.send(id=2, op="turn.run", message="Watch the disks.", approvals="client")
        asked = chat.until("approval")[-1]
        zino.op("approval.answer", approval_id=asked["approval_id"], allow=True, scope="once")
        chat.until("done")
    made = zino.op("job.show", name="mine")["definition"]
    assert (made["chat"], made["alert"], made["look"]) == (True, True, wanted["look"])
    zino.model.script("It is so.")
    zino.op("job.run", name="mine", input="Now.")
    assert [each["to"] for each in zino.op("outbox.list")["deliveries"]] == [["telegram:1"]]
    zino.op("bridge.unpair", account="telegram:1")


def test_the_manuals_own_alert(zino):
    block = re.findall(r"```sh\n(.*?)```", (CHECKOUT / "docs/alerts.md").read_text(), re.DOTALL)[1]
    assert zino.cli(*shlex.split(block.replace("\\\n", ""))[1:]).returncode == 0
    assert run(zino, "errors")["outcome"] == "quiet"


def test_a_problem_is_told_without_a_model_that_hangs(zino):
    zino.configure(limits={"alert_seconds": 0.5})
    zino.op("config.reload")
    try:
        add(zino, "hung", check="echo shop is down", alert=True)
        zino.model.script(Say([never := threading.Event()]))
        assert run(zino, "hung")["outcome"] == "problem"
        never.set()
    finally:
        zino.configure(limits={})
        zino.op("config.reload")
    ((subject, text),) = mails(zino)
    assert (subject, "limits.alert_seconds" in text) == ("shop is down", True)
    eventually(lambda: zino.op("turn.list")["turns"] == [])
