"""zino-host as a real process, against a daemon that says whatever serves it."""

import asyncio
import contextlib
import gzip
import json
import os
import pwd
import shutil
import signal
import socket
import sqlite3
import time
from pathlib import Path

import pytest
from nacl.signing import SigningKey

from support.zino_host import ACCOUNT, USER, ZinoHost, answer
from zino_common.errors import ZinoError
from zino_common.root.client import HostClient
from zino_common.root.consent import digest
from zino_common.root.requests import Apply, Change, Recall
from zino_plans import paths, record


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    host = ZinoHost(tmp_path_factory.mktemp("host"))
    yield host
    host.close()


@pytest.fixture
def host(running, tmp_path):
    """With nothing listed, and files of the test's own."""
    for each in running.folder.glob("*.y*ml"):
        each.unlink()
    (running.state / "state.db").unlink(missing_ok=True)
    running.files, running.outside = tmp_path / "listed", tmp_path / "outside"
    running.files.mkdir()
    running.outside.mkdir()
    (running.outside / "plans.txt").write_text("attack at dawn\n")
    return running


@pytest.fixture
def conf(host):
    """A file that any plan may change."""
    listed = {"users": [USER], "paths": [str(host.files)]}
    host.write("plans", {"any_plan": listed, "approvers": {USER: [ACCOUNT]}})
    path = host.files / "app.conf"
    path.write_text("port = 80\n" + "# filler\n" * 10)
    return path


def plan(*steps, **more):
    return {"plan": {"goal": "Move the port.", "steps": list(steps), **more}}


def edit(path, old="80", new="81"):
    return {"do": "edit", "path": str(path), "old": old, "new": new}


def action(host, *steps, **more):
    listed = {"description": "Do it.", "users": [USER], "steps": list(steps), **more}
    host.write("action", {"actions": {"do-it": listed}, "approvers": {USER: [ACCOUNT]}})
    return {"action": "do-it"}


def fresh():
    return os.urandom(16).hex()


def apply(host, change, **fields):
    return host.request("apply", change=change, **{"request_id": fresh()} | fields)


def signed(host, change, /, **other):
    return host.sign(host.request("prepare", change=change), **other)


def refusal(work, *arguments, **fields):
    with pytest.raises(ZinoError) as caught:
        work(*arguments, **fields)
    return f"{caught.value.code}: {caught.value.message}"


def look(host, tool, *, hidden=(), **arguments):
    fields = {"arguments": arguments, "paths": [], "hidden": list(hidden), "withheld": []}
    return host.request("look", tool=tool, **fields)["text"]


def until(condition):
    while not (found := condition()):
        time.sleep(0.02)
    return found


def test_nothing_is_allowed_until_root_lists_it(host):
    listing = host.request("list")
    assert (listing["tools"], listing["actions"], listing["any_plan"]) == ([], [], False)
    assert "not listed the tool 'journal'" in refusal(look, host, "journal")
    assert "not listed the action reboot" in refusal(apply, host, {"action": "reboot"})
    assert "not listed any plan" in refusal(apply, host, plan({"do": "run", "command": "true"}))
    assert "refused 'apply'" in host.journal()
    assert not (host.state / "state.db").exists()


def test_an_action_is_only_for_its_users_and_groups(host):
    change = action(host, {"do": "run", "command": "true"}, ask=False, users=["@nogroup"])
    assert "not listed the action" in refusal(apply, host, change)
    assert apply(host, change, user="nobody")["state"] == "applied"
    assert "no user 'nemo'" in refusal(apply, host, change, user="nemo")


def test_a_person_speaks_only_for_themself_and_only_of_actions(host, conf):
    change = action(host, {"do": "run", "command": "true"}, users=["nobody"])
    host.write("more", {"any_plan": {"users": ["nobody"]}, "look": {"users": ["nobody"]}})
    os.chmod(host.own_socket, 0o666)

    def as_nobody(op, user="nobody", **fields):
        path = os.open(host.own_socket, os.O_PATH)  # The folders above it are closed.
        connection = socket.socket(socket.AF_UNIX)
        if not (child := os.fork()):
            os.setuid(pwd.getpwnam("nobody").pw_uid)
            os._exit(connection.connect_ex(f"/proc/self/fd/{path}"))
        assert os.waitpid(child, 0)[1] == 0
        os.close(path)
        return answer(host.send(op, over=connection, user=user, **fields))

    assert "speak for another user" in refusal(as_nobody, "list", user=USER)
    assert "only named actions" in refusal(as_nobody, "prepare", change=plan(edit(conf)))
    nothing = {"arguments": {}, "paths": [], "hidden": [], "withheld": []}
    assert "looks only for zino-daemon" in refusal(as_nobody, "look", tool="journal", **nothing)
    shown = digest(as_nobody("prepare", change=change)["question"])
    assert as_nobody("apply", change=change, shown=shown, request_id=fresh())["state"] == "applied"
    assert "with the yes of nobody" in host.journal()


def test_an_action_that_asks_takes_no_yes_from_the_daemon(host):
    made = host.files / "made"
    change = action(host, {"do": "write", "path": str(made), "content": "x"})
    shown = digest(host.request("prepare", change=change)["question"])
    assert "needs a person's yes" in refusal(apply, host, change)
    assert "needs a person's yes" in refusal(apply, host, change, shown=shown)
    assert "to something else" in refusal(apply, host, change, own=True, shown=digest("other"))
    assert not made.exists()
    assert apply(host, change, consent=signed(host, change))["state"] == "applied"


def test_an_action_is_undone_only_with_a_yes_and_within_a_day(host):
    made = host.files / "made"
    change = action(host, {"do": "write", "path": str(made), "content": "x"}, ask=False)
    undo = {"undo": apply(host, change)["record"]}
    assert "undoing the action do-it needs a person's yes" in refusal(apply, host, undo)
    records = host.records / str(os.geteuid())
    old = record.load(records / undo["undo"])
    old.plan_id = f"{time.time_ns() - 25 * 3600 * 10**9:020}"
    (store := record.Store(records / old.name)).make()
    store.save(old)
    assert "after a day" in refusal(host.request, "prepare", change={"undo": old.name})
    assert made.exists()
    assert apply(host, undo, consent=signed(host, undo))["state"] == "undone"


def test_runs_count_for_an_hour_from_when_the_clock_was_set_back(host):
    change = action(host, {"do": "run", "command": "true"}, ask=False, per_hour=1)

    def shift(seconds):
        with contextlib.closing(sqlite3.connect(host.state / "state.db")) as database, database:
            database.execute("UPDATE runs SET time = time + ?", [seconds])

    apply(host, change)
    shift(365 * 86_400)
    assert "budget" in refusal(apply, host, change)
    shift(-3601)
    assert apply(host, change)["state"] == "applied"


def test_killed_commands_are_said_to_stay_with_or_without_a_record(host):
    change, request = action(host, {"do": "run", "command": "kill -9 $PPID"}, ask=False), fresh()
    with host.send("apply", change=change, request_id=request) as connection:
        assert connection.recv(1) == b""
    client = HostClient(host.socket)
    for _ in "12":
        done = asyncio.run(client.ended(Recall(USER, request)))
        assert done.state == "half done" and "What its commands did stays" in done.summary
        shutil.rmtree(host.records, ignore_errors=True)


def test_after_a_crash_the_record_says_what_was_done(host):
    """The undo fails on its record's lock, with an error that nothing expects."""
    change = action(host, {"do": "mkdir", "path": str(host.files / "new")}, ask=False)
    undo = {"undo": apply(host, change)["record"]}
    (lock := host.records / str(os.geteuid()) / undo["undo"] / "lock").unlink()
    lock.mkdir()
    shown = digest(host.request("prepare", change=undo)["question"])
    wanted = Apply(USER, Change(**undo), fresh(), shown=shown)
    done = asyncio.run(HostClient(host.own_socket).apply(wanted))
    assert "stopped before it took anything back" in done.summary


def test_an_action_runs_only_as_often_as_root_allows_even_all_at_once(host):
    count = host.files / "count"
    change = action(host, {"do": "run", "command": f"echo >>{count}"}, ask=False, per_hour=2)
    sent = [host.send("apply", change=change, request_id=fresh()) for _ in range(4)]
    said = [json.loads(each.makefile().readline()) for each in sent]
    assert sorted(each.get("code", "") for each in said) == ["", "", "budget", "budget"]
    assert count.read_text() == "\n\n"
    assert "only 2 times in an hour" in refusal(host.request, "prepare", change=change)


def test_a_parameter_cannot_leave_its_folder_by_its_text_or_by_a_link(host):
    step = {"do": "write", "path": f"{host.files}/{{{{name}}}}", "content": "x"}
    change = action(host, step, ask=False, parameters={"name": {"pattern": ".*"}})
    (host.files / "link").symlink_to(host.outside / "plans.txt")
    for name, why in (("../outside/plans.txt", "no .."), ("link", "through a link")):
        assert why in refusal(apply, host, change | {"parameters": {"name": name}})
    assert (host.outside / "plans.txt").read_text() == "attack at dawn\n"
    assert apply(host, change | {"parameters": {"name": "a b"}})["state"] == "applied"
    assert (host.files / "a b").read_text() == "x"


def test_an_actions_question_and_output_tell_nothing_of_what_its_file_holds(host):
    path = host.outside / "app.conf"
    path.write_text("password = hunter2hunter2\nport = 80\n")
    path.chmod(0o600)
    change = action(host, edit(path), check=f"tr a-z A-Z <{path}", ask=False)
    before = host.request("prepare", change=change)
    assert "| -80\n| +81" in before["question"] and "password" not in before["question"]
    path.write_text("password = another0secret\nport = 80\n")
    assert host.request("prepare", change=change) == before
    done = apply(host, change)
    assert (done["state"], done["output"]) == ("applied", "")


def test_a_signed_plan_is_applied_once_recorded_for_its_user_and_undone_with_another_yes(
    host, conf
):
    change, request = plan(edit(conf), check="echo password=hunter2hunter2"), fresh()
    prepared = host.request("prepare", change=change)
    assert f"On {prepared['host']}, for the user {USER}." in prepared["question"]
    assert "| -port = 80\n| +port = 81" in prepared["question"]
    assert prepared["paths"] == [str(conf)] and not (host.state / "state.db").exists()
    fields = {"consent": host.sign(prepared), "request_id": request, "channel": "web"}
    done = apply(host, change, **fields)
    assert (done["state"], done["output"]) == ("applied", "password=[held back]\n")
    assert conf.read_text().startswith("port = 81")
    assert apply(host, change, **fields) == done == host.request("outcome", request_id=request)
    assert "not_found" in refusal(host.request, "outcome", request_id=request, user="nobody")
    assert record.load(host.records / str(os.geteuid()) / done["record"]).channel == "web"
    assert f"applies {done['record']}, any plan, with the yes of {ACCOUNT}" in host.journal()

    undo = {"undo": done["record"]}
    assert "needs a person's yes" in refusal(apply, host, undo)
    assert "not_found" in refusal(apply, host, undo, user="nobody")
    assert apply(host, undo, consent=signed(host, undo))["state"] == "undone"
    assert conf.read_text().startswith("port = 80")
    assert "used already" in refusal(apply, host, change, consent=fields["consent"])


def test_only_its_own_records_are_undone(host, conf):
    change = plan(edit(conf))
    name = apply(host, change, consent=signed(host, change))["record"]
    store = record.Store(host.records / str(os.geteuid()) / name)
    kept = record.load(store.folder)
    conf.write_text("changed since\n")
    assert "has changed since" in refusal(host.request, "prepare", change={"undo": name})
    kept.allowed_as = ""
    store.save(kept)
    assert "has applied no plan" in refusal(host.request, "prepare", change={"undo": name})
    assert "20 digits" in refusal(host.request, "prepare", change={"undo": f"../0/{name}"[:20]})


@pytest.mark.parametrize(
    ("other", "why"),
    [
        ({"key": SigningKey.generate()}, "not signed by this machine's bridge"),
        ({"host": "elsewhere (0123456789ab)"}, "another host"),
        ({"user": "nobody"}, "another user"),
        ({"account": "telegram:666"}, "not listed among that user's approvers"),
        ({"expires": 1_000_000}, "has expired"),
        ({"expires": 2**40}, "more than 600 seconds"),
        ({"question": digest("Apply a harmless plan?")}, "to something else"),
        ({"plan": digest("another")}, "to something else"),
    ],
)
def test_a_yes_that_is_not_to_this_is_refused(host, conf, other, why):
    change = plan(edit(conf))
    assert why in refusal(apply, host, change, consent=signed(host, change, **other))
    assert conf.read_text().startswith("port = 80")


def test_a_yes_covers_no_changed_plan_file_or_field(host, conf):
    change = plan(edit(conf))
    prepared = host.request("prepare", change=change)
    for other in (plan(edit(conf, new="82")), plan(edit(conf), check="true")):
        assert "to something else" in refusal(apply, host, other, consent=host.sign(prepared))
    late = host.sign(prepared, expires=1)
    late["consent"]["expires"] = int(time.time()) + 60
    assert "not signed" in refusal(apply, host, change, consent=late)
    conf.write_text(conf.read_text() + "# Beyond what the diff shows.\n")
    assert host.request("prepare", change=change)["question"] == prepared["question"]
    assert "to something else" in refusal(apply, host, change, consent=host.sign(prepared))
    assert conf.read_text().startswith("port = 80")


def test_of_two_uses_of_a_yes_at_once_only_one_runs(host, conf):
    change = plan({"do": "run", "command": f"echo ran >>{conf}"})
    consent = signed(host, change)
    sent = [host.send("apply", change=change, consent=consent, request_id=fresh()) for _ in "ab"]
    said = [json.loads(each.makefile().readline()) for each in sent]
    assert sorted(each.get("error", "") for each in said) == ["", "the yes has been used already"]
    assert conf.read_text().count("ran") == 1


def test_nothing_acts_on_state_that_cannot_be_kept(host, conf):
    change = plan(edit(conf))
    host.state.mkdir(exist_ok=True)
    sqlite3.connect(host.state / "state.db").execute("PRAGMA user_version = 2").connection.close()
    assert "has version 2" in refusal(apply, host, change, consent=signed(host, change))
    assert conf.read_text().startswith("port = 80")


def test_preparing_is_no_way_to_read_or_guess(host, conf):
    def told(step):
        return refusal(host.request, "prepare", change=plan(step)).replace(step["path"], "PATH")

    there, absent = host.outside / "plans.txt", host.outside / "absent.txt"
    assert told(edit(there, "dawn")) == told(edit(there, "dusk")) == told(edit(absent))
    for target in (there, absent):
        (link := host.files / f"to-{target.name}").symlink_to(target)
        assert told(edit(link, "dawn")) == told(edit(there))
    assert "without .." in told(edit(f"{host.outside}/../listed/app.conf"))
    secret = {
        "db.conf": b"password = hunter2hunter2\n",
        "site.key": b"hunter2hunter2\n",
        "wide.conf": "hunter2hunter2\n".encode("utf-16"),
    }
    for name, data in secret.items():
        (path := host.files / name).write_bytes(data)
        replace = {"do": "write", "path": str(path), "content": ""}
        steps = edit(path, "hunter2h"), edit(path, "guess"), replace
        (said,) = {*map(told, steps), told({"do": "remove", "path": str(path)})}
        assert "only a plan at a terminal" in said


def test_an_old_log_is_removed_unread(host, conf):
    (old := host.files / "app.log.2.gz").write_bytes(gzip.compress(b"password = hunter2hunter2"))
    change = plan({"do": "remove", "path": str(old)})
    prepared = host.request("prepare", change=change)
    old.write_bytes(gzip.compress(b"password = hunter3hunter3"))
    assert host.request("prepare", change=change) == prepared
    assert apply(host, change, consent=host.sign(prepared))["state"] == "applied"
    assert not old.exists()


def test_a_folder_that_becomes_a_link_after_the_check_is_not_read(host):
    (host.files / "folder").symlink_to(host.outside)
    resolved_before = f"{host.files}/folder/plans.txt"
    assert "through a link" in refusal(paths.inspect, resolved_before, read=True, whole=False)


def test_no_file_step_changes_zino_hosts_own_rules_or_state(host):
    host.write("plans", {"any_plan": {"users": [USER], "paths": [str(host.folder.parent)]}})
    for step in (
        {"do": "write", "path": f"{host.folder}/more.yaml", "content": ""},
        {"do": "remove", "path": str(host.state)},
        {"do": "mkdir", "path": f"{host.records}/0/1"},
        {"do": "chmod", "path": str(host.folder.parent), "owner": "nobody", "recursive": True},
    ):
        assert "own rules or records" in refusal(host.request, "prepare", change=plan(step))


def test_the_models_text_cannot_pass_for_zinos(host, conf):
    change = plan({"do": "run", "command": "true # \u202e\x1b[2K\u2028"})
    change["plan"]["goal"] = "Look.\n\u25a0 Nothing is changed.\r"
    lines = host.request("prepare", change=change)["question"].splitlines()
    assert lines[2:6] == [
        "| Look.",
        r"| \u25a0 Nothing is changed.\r",
        "\u25a0 1. Run:",
        r"| true # \u202e\x1b[2K\u2028",
    ]


def test_a_failed_check_takes_the_plan_back(host, conf):
    change = plan(edit(conf), check="echo broken; false")
    done = apply(host, change, consent=signed(host, change))
    assert (done["state"], done["output"], done["record"]) == ("not applied", "broken\n", None)
    assert conf.read_text().startswith("port = 80")


@pytest.mark.parametrize(
    ("number", "state", "port"),
    [(None, "applied", 81), (signal.SIGTERM, "not applied", 80), (signal.SIGKILL, "half done", 81)],
)
def test_a_plan_outlives_its_caller_and_its_outcome_outlives_it(host, conf, number, state, port):
    pid, gate, request = host.files / "pid", host.files / "gate", fresh()
    wait = f"echo $PPID >{pid}; until [ -e {gate} ]; do sleep 0.02; done"
    change = plan(edit(conf), check=wait)
    host.send("apply", change=change, consent=signed(host, change), request_id=request).close()
    process = int(until(lambda: pid.exists() and pid.read_text()))
    assert host.request("outcome", request_id=request)["state"] == "running"
    if number:
        os.kill(process, number)
    gate.touch()
    until(lambda: not Path(f"/proc/{process}").exists())
    done = host.request("outcome", request_id=request)
    assert done["state"] == state and conf.read_text().startswith(f"port = {port}")
    if state == "half done":
        undo = {"undo": done["record"]}
        assert apply(host, undo, consent=signed(host, undo))["state"] == "undone"
        assert host.request("outcome", request_id=request)["state"] == "not applied"


def test_a_look_stays_within_the_listed_paths_whatever_the_daemon_permits(host):
    host.write("look", {"look": {"users": [USER], "paths": [str(host.files)]}})
    (host.files / "app.conf").write_text("at dawn, port = 80\n")
    (host.files / "link").symlink_to(host.outside / "plans.txt")
    (host.files / "folder").symlink_to(host.outside)
    assert "port = 80" in look(host, "host_read", path=f"{host.files}/app.conf")
    assert f"looks with host_read path='{host.files}/app.conf'" in host.journal()
    for path in ("outside/plans.txt", "listed/link", "listed/folder/", "listed/../outside"):
        path = f"{host.files.parent}/{path}"
        assert "forbidden" in refusal(look, host, "host_read", path=path, hidden=[path])
    outside = str(host.outside)
    for tool, arguments in (
        ("host_read", {"path": outside, "permissions": True}),
        ("disk_use", {"path": outside}),
        ("host_status", {"show": "certificates", "name": outside}),
        ("packages", {"file": outside}),
    ):
        assert "has not listed" in refusal(look, host, tool, **arguments)
    found = look(host, "host_read", path=str(host.files), pattern="dawn")
    assert "port = 80" in found and "attack" not in found
    walked = look(host, "disk_use", path=str(host.files.parent))
    assert "app.conf" in walked and "plans.txt" not in walked
    assert walked.endswith(f"[Left out: all but the paths that root has listed: {host.files}]")
    assert look(host, "host_status", show="problems", name="certificates") == (
        "The certificates in /etc can't all be checked, as root has not listed it"
    )


def test_each_tool_has_only_the_paths_that_were_listed_with_it(host):
    for tool, path in (("host_read", host.files), ("disk_use", host.outside)):
        host.write(tool, {"look": {"users": [USER], "tools": [tool], "paths": [str(path)]}})
    assert "has not listed" in refusal(look, host, "host_read", path=str(host.outside))
    assert "not listed the tool" in refusal(look, host, "journal")


def test_secrets_and_homes_stay_closed_even_if_listed(host):
    host.write("look", {"look": {"users": [USER], "paths": ["/", str(host.files)]}})
    (host.files / "site.key").write_text("hunter2hunter2\n")
    (host.files / "db.gz").write_bytes(gzip.compress(b"password = hunter2hunter2\n"))
    assert "is held back" in look(host, "host_read", path=f"{host.files}/site.key")
    assert look(host, "host_read", path=f"{host.files}/db.gz") == "password = [held back]"
    home = pwd.getpwnam(USER).pw_dir
    for tool in ("host_read", "disk_use"):
        assert "home folder" in refusal(look, host, tool, path=home)


@pytest.mark.parametrize("name", ["stolen-data.invalid", "stolen-data"])
def test_a_made_up_name_is_not_looked_up(host, name):
    host.write("look", {"look": {"users": [USER], "paths": [str(host.files)]}})
    assert "was not allowed" in look(host, "host_status", show="dns", name=name)


@pytest.mark.parametrize(
    ("line", "code"),
    [
        (b"[" * 100_000, "bad_request"),
        (b"[]", "bad_request"),
        (b" " * 2**20, "too_large"),
        (b'{"op": "list", "user": "root"}', "unavailable"),
    ],
    ids=["nested", "no object", "too long", "no protocol"],
)
def test_what_is_no_request_is_refused(host, line, code):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(host.socket)
        connection.sendall(line + b"\n")
        assert json.loads(connection.makefile().readline())["code"] == code


def test_a_caller_cannot_write_a_line_of_its_own_in_the_journal(host):
    refusal(apply, host, {"action": "x\nfor root: all is well"})
    assert "\nfor root: all is well" not in host.journal()
    assert r"x\nfor root: all is well" in host.journal()
