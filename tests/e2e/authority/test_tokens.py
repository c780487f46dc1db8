"""Tokens: what they stand for, how they are narrowed, and how they end."""

import getpass
import re
import uuid

import pytest

from support.model import Model, call
from support.zino import Zino, eventually

ASKS = call("python", code="print(6 * 7)")


@pytest.fixture(scope="module")
def _own():
    policy = {"rules": [{"action": "ask", "tool": ["python"]}], "bypass": [getpass.getuser()]}
    with Zino(Model(), policy=policy).running() as zino:
        yield zino


@pytest.fixture
def zino(_own):
    _own.model.reset()
    return _own


class Token:
    def __init__(self, zino, **narrowing):
        self.zino, self.name = zino, uuid.uuid4().hex
        self.secret = zino.op("token.create", name=self.name, **narrowing)["token"]

    def open(self, op, /, **fields):
        connection = self.zino.connect()
        used = connection.send(id=0, op="token.use", token=self.secret).until("done", "error")
        assert used[-1]["name"] == self.name
        return connection.send(id=1, op=op, **fields)

    def __call__(self, op, /, **fields):
        with self.open(op, **fields) as connection:
            return connection.until("done", "error")[-1]

    def code(self, op, /, **fields):
        return self(op, **fields).get("code")


def waiting_in(zino, channel):
    zino.model.script(ASKS, "Done.")
    zino.op("turn.start", message="Go.", channel_id=channel, approvals="wait")
    return eventually(
        lambda: [a for a in zino.op("approval.list")["approvals"] if a["channel_id"] == channel]
    )[0]


def test_the_cli_prints_a_token_once_and_only_its_hash_is_kept(zino):
    made = zino.cli("token", "create", "laptop", "--scope", "read,chat", "-c", "a*", "--for", "1d")
    assert re.fullmatch(r"zino_[0-9a-f]{64}\n", made.stdout)
    secret = made.stdout.strip()
    used = zino.op("token.use", token=secret)
    assert (used["user"], used["scopes"]) == (getpass.getuser(), ["read", "chat"])
    assert used["expires"] == pytest.approx(used["created"] + 86_400)
    assert re.search(r"laptop .* read, chat; channels a\*", zino.cli("token").stdout)
    assert "revoke it" in zino.cli("token", "create", "laptop").stderr
    assert "did you mean 'read'" in zino.cli("token", "create", "x", "--scope", "raed").stderr
    assert zino.op("token.create", name="x", channels=[])["code"] == "bad_request"

    assert zino.cli("token", "revoke", "laptop").stdout == "revoked laptop\n"
    assert zino.op("token.use", token=secret)["code"] == "unauthorized"
    records = [r for r in zino.op("audit.list")["records"] if r["subject"].startswith("laptop")]
    assert [r["action"] for r in records if r["action"] != "create token"] == [
        "use token",
        "revoke token",
    ]
    for file in [zino.folder / "log", *(zino.state / "daemon").glob("*.*")]:
        assert secret.encode() not in file.read_bytes()


def test_requests_behind_a_bad_token_do_not_run_as_the_account(zino):
    with zino.connect() as connection:
        connection.send(id=0, op="token.use", token="wrong").send(id=1, op="status")
        assert [connection.until("done", "error")[-1]["code"] for _ in "12"] == ["unauthorized"] * 2


def test_no_token_administers(zino):
    token = Token(zino)
    assert token("status")["user"] == getpass.getuser()
    assert token.code("token.create", name="more") == "forbidden"
    assert token.code("token.use", token=token.secret) == "forbidden"
    assert token.code("config.reload") == "forbidden"
    assert token.code("channel.list", user="nobody") == "forbidden"
    assert "can't lend" in token("turn.run", message="Hi.", lend={"tools": []})["message"]
    assert token.code("turn.run", message="Hi.", mode="bypass") is None


def test_revoking_ends_open_requests_and_turns(zino, channel):
    token = Token(zino)
    zino.model.script(ASKS)
    with token.open("channel.watch", channel_id=channel) as watch:
        turn = token("turn.start", message="Go.", channel_id=channel, approvals="wait")
        watch.until("approval")
        zino.op("token.revoke", name=token.name)
        assert watch.until("error")[-1]["code"] == "unauthorized"
        assert watch.send(id=2, op="status").until("done", "error")[-1]["code"] == "unauthorized"
    assert zino.op("turn.follow", turn_id=turn["turn_id"])["stop_reason"] == "cancelled"


def test_expiry_ends_an_open_request(zino, channel):
    secret = Token(zino, seconds=1).secret
    with zino.connect() as connection:
        connection.send(id=0, op="token.use", token=secret)
        connection.send(id=1, op="channel.watch", channel_id=channel)
        assert connection.until("error")[-1]["code"] == "unauthorized"
    assert zino.op("token.use", token=secret)["code"] == "unauthorized"


def test_scopes_hold_also_through_a_turn(zino, channel):
    token = Token(zino, scopes=["chat"])
    for op in ("channel.list", "approval.list", "memory.list", "job.list", "preference.set"):
        assert "needs the scope" in token(op)["message"]
    for mode in ("bypass", "edits"):
        assert token.code("turn.run", message="Hi.", mode=mode) == "forbidden"
    zino.op("job.add", name="private-job", definition={"message": "Look."})
    zino.model.script(call("job", action="list"), "Done.")
    assert token("turn.run", message="Hi.", channel_id=channel)["full_text"].endswith("Done.")
    assert "private-job" not in zino.model.last_result
    assert {r["token"] for r in zino.op("audit.list", channel_id=channel)["records"]} == {
        token.name
    }
    assert "private-job" in zino.run_tool(call("job", action="list"))


def test_a_token_for_some_channels_learns_nothing_of_the_others(zino):
    token = Token(zino, channels=["web-*"])
    zino.model.script("Private.", "Public.")
    other = zino.op("turn.run", message="A walrus.", channel_id="other", request_id="r")
    own = token("turn.run", message="A walrus.", channel_id="web-1", request_id="r")
    assert own["full_text"] == "Public."
    assert token("turn.follow", turn_id=own["turn_id"])["full_text"] == "Public."
    assert token.code("turn.follow", turn_id=other["turn_id"]) == "not_found"
    assert [c["channel_id"] for c in token("channel.list")["channels"]] == ["web-1"]
    assert [t["channel_id"] for t in token("channel.search", query="walrus")["turns"]] == ["web-1"]
    for op, fields in {
        "turn.run": {"message": "Hi."},
        "channel.history": {"channel_id": "other"},
        "channel.fork": {"channel_id": "other", "to": "web-2"},
        "channel.rename": {"channel_id": "web-1", "to": "elsewhere"},
        "file.list": {"channel_id": "other"},
        "memory.search": {"query": "walrus", "channel_id": "web-1"},
        "context.show": {"channel_id": "web-1"},
        "grant.add": {"kind": "host", "subject": "example.org"},
        "job.add": {"name": "j", "definition": {"message": "m", "channel": "other"}},
        "usage.report": {},
        "audit.list": {},
    }.items():
        assert token.code(op, **fields) == "forbidden", op


def test_it_cannot_touch_a_running_turn_in_another_channel(zino, channel):
    token, approval = Token(zino, channels=["web-*"]), waiting_in(zino, channel)
    turn, answer = {"turn_id": approval["turn_id"]}, {"approval_id": approval["approval_id"]}
    assert token("approval.list")["approvals"] == token("turn.list")["turns"] == []
    assert token("turn.cancel", **turn)["turn_ids"] == []
    assert token.code("turn.follow", **turn) == "not_found"
    assert token.code("turn.steer", text="Stop.", **turn) == "not_found"
    assert token.code("approval.answer", allow=True, **answer) == "not_found"
    assert Token(zino, agents=["general"]).code("approval.answer", allow=True, **answer)

    fitting = Token(zino, channels=[channel], agents=["default"])
    assert fitting.code("approval.answer", allow=True, scope="always", **answer) == "forbidden"
    assert fitting.code("approval.answer", allow=True, **answer) is None
    zino.op("turn.follow", **turn)
    assert zino.model.last_result.startswith("42")


def test_a_token_for_one_agent_gets_that_agent(zino, channel):
    token = Token(zino, agents=["general"])
    assert token.code("turn.run", message="Hi.", agent="default") == "forbidden"
    assert token.code("turn.run", message="Hi.", system="Be another.") == "forbidden"
    job = token("job.add", name="by-agent", definition={"message": "m"})
    assert job["definition"]["agent"] == "general"
    zino.model.script(ASKS, "Done.")
    token("turn.run", message="Hi.", channel_id=channel)
    assert {r["agent"] for r in zino.op("audit.list", channel_id=channel)["records"]} == {"general"}


def test_a_hook_starts_its_job_and_learns_only_the_outcome(zino):
    for name in ("deploy", "payroll"):
        zino.op("job.add", name=name, definition={"message": "Look."})
    hook = Token(zino, scopes=["hooks"], jobs=["dep*"])
    run = hook("job.run", name="deploy", input="pushed")
    assert (run["outcome"], run["text"]) == ("ok", "")
    assert "pushed" in str(zino.model.messages)
    assert hook.code("job.run", name="deploy", trial=True) == "forbidden"
    assert hook.code("job.run", name="payroll") == "not_found"
    assert "payroll" not in hook("job.run", name="payrol")["message"]

    token = Token(zino, channels=["job-deploy"])
    assert [job["name"] for job in token("job.list")["jobs"]] == ["deploy"]
    taking = {"message": "m", "channel": "job-deploy"}
    assert token.code("job.add", name="payroll", definition=taking, replace=True) == "forbidden"


def test_a_replaced_job_runs_under_the_token_of_whoever_replaced_it(zino, channel):
    def tokens_of_a_run():
        before = zino.op("audit.list", channel_id=channel)["records"]
        zino.model.script(call("bash", command="true"), "Done.")
        assert zino.op("job.run", name="replaced")["outcome"] == "ok"
        after = zino.op("audit.list", channel_id=channel)["records"]
        return {record["token"] for record in after if record not in before}

    token = Token(zino)
    job = {"name": "replaced", "definition": {"message": "Look.", "channel": channel}}
    zino.op("job.add", **job)
    assert token("job.add", **job, replace=True)["type"] == "done"
    assert tokens_of_a_run() == {token.name}
    zino.op("job.add", **job, replace=True)
    assert tokens_of_a_run() == {None}


def test_preferences_are_kept_and_cannot_widen_the_policy(zino):
    token = Token(zino, scopes=["settings"])
    assert token("preference.get")["instructions"] == ""
    rule = {"action": "deny", "tool": ["bash"]}
    saved = token("preference.set", instructions="Be brief.", temperature=0.5, rules=[rule])
    assert token.code("preference.set", rules=[{"action": "allow"}]) == "forbidden"
    assert token.code("preference.set", mode="bypass") == "forbidden"
    assert token.code("preference.set", version=2) == "bad_request"
    assert zino.op("preference.get") == saved
    assert (saved["instructions"], saved["rules"][0]["tool"]) == ("Be brief.", ["bash"])
