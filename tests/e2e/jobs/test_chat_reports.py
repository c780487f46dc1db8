"""Reports for chat accounts, fetched as zino-bridge does."""

import pytest

from support.faults import kill
from support.model import Model
from support.zino import Zino, eventually


@pytest.fixture(scope="module")
def _own():
    with Zino(Model(), memory={"consolidate": False}).running() as zino:
        yield zino


@pytest.fixture
def zino(_own):
    _own.model.reset()
    _own.op("job.add", name="watch", definition={"message": "Look.", "chat": True})
    yield _own
    _own.op("job.remove", name="watch")
    for token in _own.op("token.list")["tokens"]:
        _own.op("token.revoke", name=token["name"])


def pair(zino, account="telegram:1"):
    return zino.op("bridge.pair", code=zino.op("bridge.code")["code"], account=account)["token"]


def holding(zino, token):
    connection = zino.connect()
    connection.send(id=1, op="token.use", token=token).until("done")
    return connection


def following(zino, token):
    return holding(zino, token).send(id=2, op="outbox.follow")


def next_report(connection):
    return connection.until("report")[-1]


def settle(zino, token, report, **how):
    with holding(zino, token) as connection:
        connection.send(id=2, op="outbox.settle", report_id=report["report_id"], **how)
        assert connection.until("done", "error")[-1]["type"] == "done"


def outbox(zino):
    return zino.op("outbox.list")["deliveries"]


def undelivered(zino):
    return [run["undelivered"] for run in zino.op("job.runs", name="watch")["runs"]]


def test_reports_wait_for_a_pairing_and_then_come_in_order(zino):
    zino.model.script("nginx is down.", "It is over.")
    assert "zino-cli bridge pair" in zino.op("job.run", name="watch")["undelivered"]
    assert zino.cli("jobs", "run", "watch").returncode == 1
    with following(zino, token := pair(zino)) as bridge:
        for text in ("nginx is down.", "It is over."):
            report = next_report(bridge)
            assert (report["text"], report["job"], report["repeat"]) == (text, "watch", False)
            settle(zino, token, report)
    assert (undelivered(zino), outbox(zino)) == ([None, None], [])


def test_an_unsettled_report_comes_again_as_a_repeat(zino):
    with following(zino, token := pair(zino)) as bridge:
        run = zino.op("job.run", name="watch", wait=False)
        assert next_report(bridge)["report_id"] == run["run_id"]
        with following(zino, token) as newer:
            assert next_report(newer)["repeat"]
            kill(zino, "daemon")
    with following(zino, token) as bridge:
        report = next_report(bridge)
        assert (report["report_id"], report["repeat"]) == (run["run_id"], True)
        settle(zino, token, report)
        settle(zino, token, report)
    assert outbox(zino) == []


def test_each_account_has_its_own_queue_which_goes_with_it(zino):
    phone, _ = pair(zino), pair(zino, "matrix:@me:example.test")
    with following(zino, phone) as bridge:
        zino.op("job.run", name="watch", wait=False)
        settle(zino, phone, next_report(bridge))
    eventually(lambda: "not connected" in str(undelivered(zino)))
    assert [each["to"] for each in outbox(zino)] == [["matrix:@me:example.test"]]
    zino.op("bridge.unpair", account="matrix:@me:example.test")
    assert outbox(zino) == []
    assert "was unpaired" in undelivered(zino)[0]


def test_a_report_that_the_chat_refuses_for_good_makes_way_for_the_next(zino):
    zino.model.script("First.", "Second.")
    token = pair(zino)
    for _ in range(2):
        zino.op("job.run", name="watch")
    with following(zino, token) as bridge:
        settle(zino, token, first := next_report(bridge), error="too many requests")
    assert next((each["state"], each["tries"]) for each in outbox(zino)) == ("waiting", 1)
    with following(zino, token) as bridge:
        assert next_report(bridge) == first
        settle(zino, token, first, error="bad markup", lasting=True)
        settle(zino, token, second := next_report(bridge))
    assert second["text"] == "Second."
    assert [(each["state"], each["problem"]) for each in outbox(zino)] == [("failed", "bad markup")]
    zino.op("job.remove", name="watch")
    assert outbox(zino) == []


def test_a_trial_says_how_to_pair_and_queues_nothing(zino):
    assert "zino-cli bridge pair" in zino.op("job.run", name="watch", trial=True)["undelivered"]
    pair(zino)
    assert zino.op("job.run", name="watch", trial=True)["undelivered"] is None
    assert outbox(zino) == []


@pytest.mark.parametrize("op", [{"op": "outbox.follow"}, {"op": "outbox.settle", "report_id": "1"}])
def test_only_a_chat_accounts_token_follows(zino, op):
    assert zino.op(**op)["code"] == "forbidden"
    with holding(zino, zino.op("token.create", name="web")["token"]) as other:
        assert other.send(id=2, **op).until("done", "error")[-1]["code"] == "forbidden"
