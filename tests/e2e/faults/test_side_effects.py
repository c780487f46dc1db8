"""What may have happened before a crash is not done again, or is marked as a repeat."""

import os
import signal
import sqlite3
import threading
from contextlib import closing

import pytest

from chaos import processes
from support.faults import kill
from support.mail import MailServer
from support.model import Model, Say, bash, call
from support.site import Site
from support.zino import Zino, eventually


@pytest.fixture(scope="module")
def _own():
    with MailServer() as mail, Site() as site:
        rules = [{"action": "allow", "host": [site.target]}]
        rules += [{"action": "allow", "mail": ["me@example.org"]}]
        settings = {"policy": {"rules": rules}, "tools": {"smtp": mail.settings}}
        zino = Zino(Model(), memory={"consolidate": False}, **settings)
        zino.mail, zino.site = mail, site
        with zino.running():
            yield zino


@pytest.fixture
def zino(_own):
    """Its servers take what is sent, and answer only once `answer` is set."""
    zino = _own
    zino.model.reset()
    zino.mail.received.clear()
    zino.site.seen.clear()
    zino.answer = answer = threading.Event()
    zino.mail.before_reply = lambda _: answer.wait()
    zino.hook = zino.site.page("/hook", lambda _: answer.wait() and "")
    yield zino
    answer.set()


def settled_run(zino, name):
    with closing(sqlite3.connect(zino.state / "daemon/journal.db")) as db:
        eventually(lambda: not db.execute("SELECT 1 FROM job_runs WHERE NOT settled").fetchall())
    (run,) = zino.op("job.runs", name=name)["runs"]
    return run


def start_job(zino, name, **fields):
    zino.op("job.add", name=name, definition={"message": "Look.", **fields})
    assert zino.op("job.run", name=name, wait=False)["type"] == "done"


@pytest.mark.parametrize("victim", ["exc", "daemon"])
@pytest.mark.parametrize("way", ["webhook", "mail_to"])
def test_a_report_that_was_on_its_way_comes_again_as_a_repeat(zino, victim, way):
    name = f"{victim}-{way}"
    where, arrived = {
        "webhook": (zino.hook, zino.site.seen),
        "mail_to": (["me@example.org"], zino.mail.received),
    }[way]
    start_job(zino, name, **{way: where})
    eventually(lambda: arrived)
    kill(zino, victim)
    zino.answer.set()
    settled_run(zino, name)
    zino.op("outbox.retry", all=True)  # Which spares the pause.
    eventually(lambda: not zino.op("outbox.list")["deliveries"])
    run = settled_run(zino, name)
    assert (run["outcome"], run["undelivered"]) == ("ok", None)
    first, second = (each.headers if way == "webhook" else each.message for each in arrived)
    assert (first["X-ZINO-Repeat"], second["X-ZINO-Repeat"]) == (None, "true")
    key = "X-ZINO-Report" if way == "webhook" else "Message-ID"
    assert first[key] == second[key] and run["run_id"] in first[key]


def test_a_report_that_had_not_left_is_still_sent(zino):
    zino.answer.set()
    zino.model.script(Say(["Well", go_on := threading.Event()]))
    start_job(zino, "early", webhook=zino.hook)
    eventually(lambda: zino.model.requests)
    os.kill(exc := zino.pid("exc"), signal.SIGSTOP)
    go_on.set()
    eventually(lambda: "job early of" in zino.log and zino.op("job.show", name="early"))
    os.kill(exc, signal.SIGKILL)
    assert (settled_run(zino, "early")["undelivered"], len(zino.site.seen)) == (None, 1)


def test_a_report_that_arrived_is_not_sent_again_for_the_channels_sake(zino):
    """zino-mem hangs, so the run can't be settled."""
    start_job(zino, "stuck", webhook=zino.hook, check="true", executor="node", agent="explore")
    eventually(lambda: zino.site.seen)
    os.kill(zino.pid("mem"), signal.SIGSTOP)
    zino.answer.set()
    with closing(sqlite3.connect(zino.state / "daemon/journal.db")) as db:
        eventually(lambda: not db.execute("SELECT 1 FROM outbox").fetchall())
    kill(zino, "daemon")
    run = settled_run(zino, "stuck")
    assert (run["outcome"], run["undelivered"], len(zino.site.seen)) == ("failed", None, 1)
    assert "its check needs" in zino.cli("history", "job-stuck").stdout


def test_a_stop_waits_for_a_report_that_is_on_its_way(zino):
    start_job(zino, "stopped", webhook=zino.hook)
    eventually(lambda: zino.site.seen)
    zino.process.terminate()
    eventually(lambda: not zino.socket.exists())
    threading.Timer(0.5, zino.answer.set).start()
    zino.process.wait()
    assert (settled_run(zino.start(), "stopped")["undelivered"], len(zino.site.seen)) == (None, 1)


def test_a_check_that_was_running_is_not_run_again(zino):
    start_job(zino, "checked", check="echo ran >>log; sleep 600")
    (log,) = eventually(lambda: list(zino.state.glob("exc/workspaces/*/*/job-checked*/log")))
    eventually(log.read_text)
    kill(zino, "exc")
    run = settled_run(zino, "checked")
    assert (run["outcome"], log.read_text()) == ("failed", "ran\n")
    assert "outcome is unknown" in run["text"]


def test_the_models_mail_is_not_sent_again(zino):
    zino.model.script(call("mail", to=["me@example.org"], subject="Hi", text="Hello."), "Done.")
    turn_id = zino.op("turn.start", message="Write.")["turn_id"]
    eventually(lambda: zino.mail.received)
    kill(zino, "exc")
    zino.answer.set()
    assert zino.op("turn.follow", turn_id=turn_id)["full_text"] == "Done."
    assert ("Outcome unknown" in zino.model.last_result, len(zino.mail.received)) == (True, 1)


def test_a_sandbox_that_was_killed_is_not_said_to_have_timed_out(zino):
    zino.model.script(bash("echo began; sleep 600"), "Done.")
    turn_id, exc = zino.op("turn.start", message="Wait.")["turn_id"], zino.pid("exc")

    def around_the_call():
        below = processes.below
        return next((pid for pid in below(exc) if "sleep 600 " in below(pid).values()), None)

    os.kill(eventually(around_the_call), signal.SIGKILL)
    zino.op("turn.follow", turn_id=turn_id)
    assert zino.model.last_result.startswith("began\n[exit status 137]")


def sent_to_a_service_that_dies(zino, service, op, **fields):
    os.kill(pid := zino.pid(service), signal.SIGSTOP)
    with zino.connect() as client:
        client.send(id=1, op=op, **fields)
        for number in (2, 3):  # Each waits for the audit trail, as the first does.
            client.send(id=number, op="preference.set").until("done")
        os.kill(pid, signal.SIGKILL)
        return client.until("done", "error")[-1]


def test_an_undo_is_not_sent_again(zino, channel):
    zino.run_tool(bash("touch kept"), channel_id=channel)
    error = sent_to_a_service_that_dies(zino, "exc", "workspace.undo", channel_id=channel)
    assert (error["type"], error.get("code")) == ("error", "unavailable")
    assert "outcome is unknown" in error["message"]
    assert zino.run_tool(bash("ls"), channel_id=channel) == "kept"


@pytest.mark.parametrize("op", ["channel.list", "note.list"])
def test_what_only_reads_is_sent_again(zino, op):
    assert sent_to_a_service_that_dies(zino, "mem", op)["type"] == "done"
