"""A token gets no further by way of another's turn, a job's run or a list."""

import getpass
import threading
import uuid

import pytest

from support.model import Model, Say
from support.zino import Zino, eventually


@pytest.fixture(scope="module")
def _own():
    with Zino(Model(), policy={"bypass": [getpass.getuser()]}).running() as zino:
        yield zino


@pytest.fixture
def zino(_own):
    _own.model.reset()
    return _own


@pytest.fixture
def gate(zino):
    """The model's next reply waits for it."""
    gate = threading.Event()
    zino.model.script(Say(["Half ", gate, "done."]))
    yield gate
    gate.set()
    eventually(lambda: not zino.op("turn.list")["turns"])


def token(zino, name=None, **narrowing):
    """A function that asks with a new token."""
    secret = zino.op("token.create", name=name or uuid.uuid4().hex, **narrowing)["token"]

    def ask(op, /, **fields):
        with zino.connect() as connection:
            connection.send(id=0, op="token.use", token=secret).until("done")
            return connection.send(id=1, op=op, **fields).until("done", "error")[-1]

    return ask


@pytest.mark.parametrize(
    ("scopes", "turn", "reason"),
    [
        (["chat", "jobs"], {"mode": "bypass"}, "the mode bypass"),
        (["chat", "jobs"], {"mode": "edits"}, "the mode edits"),
        (["chat", "jobs"], {"lend": {"tools": []}}, "lent tools"),
        (["chat"], {}, "the tool job"),
    ],
)
def test_a_narrowed_token_steers_no_turn_that_it_could_not_start(
    zino, channel, gate, scopes, turn, reason
):
    with zino.connect() as owner:
        if "lend" not in turn:  # Or, where root runs this, the turn would be refused as root's.
            owner.send(id=0, op="token.use", token=zino.op("token.create", name=channel)["token"])
        owner.send(id=1, op="turn.run", message="Go.", channel_id=channel, **turn).until("chunk")
        refusal = token(zino, scopes=scopes)("turn.steer", channel_id=channel, text="Instead...")
        assert refusal.get("code") == "forbidden" and reason in refusal["message"]


def test_a_narrowed_token_steers_its_own_turn(zino, channel, gate):
    phone = token(zino, scopes=["chat"], channels=[channel])
    phone("turn.start", message="Go.", channel_id=channel)
    eventually(lambda: zino.model.requests)
    assert phone("turn.steer", channel_id=channel, text="Instead...")["type"] == "done"


def test_a_token_for_some_agents_lists_only_those(zino):
    def listed(ask, kind):
        return [role["name"] for role in ask("role.list", kind=kind)["roles"]]

    narrowed = token(zino, agents=["general"])
    assert listed(narrowed, "agent") == ["general"]
    assert listed(narrowed, "skill") == listed(zino.op, "skill")


@pytest.mark.parametrize(("revoked", "outcome"), [("hook", "cancelled"), ("maker", "ok")])
def test_revoking_stops_the_run_that_a_token_started_but_not_the_job_that_it_made(
    zino, gate, revoked, outcome
):
    job = f"job-of-{revoked}"
    maker, hook = token(zino, f"{job}-maker"), token(zino, f"{job}-hook", scopes=["hooks"])
    maker("job.add", name=job, definition={"message": "Look."})
    (hook if revoked == "hook" else zino.op)("job.run", name=job, input="pushed", wait=False)
    eventually(lambda: zino.model.requests)
    zino.op("token.revoke", name=f"{job}-{revoked}")
    gate.set()
    (run,) = eventually(lambda: [r for r in zino.op("job.runs", name=job)["runs"] if r["ended"]])
    assert run["outcome"] == outcome


def test_revoking_stops_a_run_that_is_still_in_its_check(zino):
    hook = token(zino, "early-hook", scopes=["hooks"])
    zino.op("job.add", name="early", definition={"message": "Look.", "check": "touch in; sleep 50"})
    hook("job.run", name="early", wait=False)
    eventually(lambda: list(zino.state.glob("exc/**/in")))
    zino.op("token.revoke", name="early-hook")
    runs = eventually(lambda: [r for r in zino.op("job.runs", name="early")["runs"] if r["ended"]])
    assert [run["outcome"] for run in runs] == ["cancelled"]
