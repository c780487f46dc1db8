"""The daemon's side: codes, the tokens that they buy, and the bridge's health."""

import time
import uuid

import pytest

from support.zino import eventually


@pytest.fixture
def account(zino):
    name = f"telegram:{uuid.uuid4().int}"
    yield name
    zino.op("bridge.unpair", account=name)


def paired(zino, account):
    return zino.op("bridge.pair", code=zino.op("bridge.code")["code"], account=account)


def with_token(zino, token, op, **fields):
    with zino.connect() as connection:
        used = connection.send(id=1, op="token.use", token=token).until("done", "error")[-1]
        if used["type"] == "error":
            return used
        return connection.send(id=2, op=op, **fields).until("done", "error")[-1]


def test_a_code_pairs_one_account_with_a_narrow_token_until_it_is_unpaired(zino, account):
    code = zino.op("bridge.code")["code"]
    made = zino.op("bridge.pair", code=code.lower(), account=account)
    assert (made["chat"], made["scopes"]) == (account, ["chat", "approve", "files", "jobs"])
    assert zino.op("bridge.pair", code=code, account="telegram:2")["code"] == "not_found"
    assert zino.op("bridge.pair", code=code, account=account)["code"] == "not_found"
    assert account in [each["account"] for each in zino.op("bridge.list")["pairings"]]
    for op in ("bridge.code", "bridge.list", "audit.list"):
        assert with_token(zino, made["token"], op)["code"] == "forbidden"

    assert zino.op("bridge.unpair", account=account)["type"] == "done"
    assert with_token(zino, made["token"], "status")["code"] == "unauthorized"
    records = zino.op("audit.list")["records"]
    actions = [each["action"] for each in records if each["subject"] == account]
    assert actions == ["pair", "use token", "unpair"]
    assert code not in zino.log + str(records)


def test_only_the_same_message_can_use_a_code_again_and_its_first_token_then_ends(zino, account):
    given = {"code": zino.op("bridge.code")["code"], "account": account}
    first, second = (zino.op("bridge.pair", **given, event_id="7")["token"] for _ in "12")
    assert zino.op("bridge.pair", **given, event_id="8")["code"] == "not_found"
    assert [with_token(zino, each, "status")["type"] for each in (first, second)] == [
        "error",
        "done",
    ]


def test_a_message_that_is_sent_again_after_pairing_anew_runs_once(zino, account, channel):
    ask = {"message": "Once.", "channel_id": channel, "request_id": channel}
    first, again = (
        with_token(zino, paired(zino, account)["token"], "turn.run", **ask) for _ in "12"
    )
    assert first["turn_id"] == again["turn_id"]


def test_an_account_that_guesses_is_refused_even_the_right_code(zino, account):
    code = zino.op("bridge.code")["code"]
    for _ in range(5):
        zino.op("bridge.pair", code="0000-0000-0000", account="telegram:666")
    assert "too many" in zino.op("bridge.pair", code=code, account="telegram:666")["message"]
    assert zino.op("bridge.pair", code=code, account=account)["chat"] == account


def test_a_pairing_does_not_outlive_the_token_that_asked_for_it(zino, account):
    web = zino.op("token.create", name=uuid.uuid4().hex, seconds=500)
    code = with_token(zino, web["token"], "bridge.code")["code"]
    made = zino.op("bridge.pair", code=code, account=account)
    assert made["expires"] == pytest.approx(web["expires"], abs=5)
    code = with_token(zino, web["token"], "bridge.code")["code"]
    zino.op("token.revoke", name=web["name"])
    assert "has ended" in zino.op("bridge.pair", code=code, account=account)["message"]


def test_the_users_own_rules_and_preferences_bind_a_chats_turn(zino, account, channel):
    token, rules = paired(zino, account)["token"], [{"action": "deny", "tool": ["bash"]}]
    zino.op("job.follow_rules", file="policy.yaml", rules=rules)
    zino.op("preference.set", instructions="Answer in Welsh.")
    try:
        call = '<tool_call>{"name": "bash", "arguments": {"command": "echo $((6*7))"}}</tool_call>'
        zino.model.script(call, "No.")
        with_token(zino, token, "turn.run", message="Run it.", channel_id=channel)
    finally:
        zino.op("job.follow_rules", file="policy.yaml", rules=[])
        zino.op("preference.set")
    assert "Answer in Welsh." in str(zino.model.requests[0])
    assert "42" not in zino.model.last_result


def test_status_tells_a_deaf_bridge_from_a_quiet_one_and_from_none(zino, account):
    paired(zino, account)

    def states():
        return {each["name"]: each["state"] for each in zino.op("status")["chats"]}

    services = [
        {"name": "telegram", "heard": time.time()},
        {"name": "matrix", "heard": time.time() - 600},
        {"name": "ntfy", "heard": time.time(), "problem": "the token is refused"},
    ]
    with zino.connect() as bridge:
        bridge.send(id=1, op="bridge.report", services=services)
        bridge.send(id=2, op="bridge.list").until("done")
        assert states() == {"telegram": "listening", "matrix": "deaf", "ntfy": "deaf"}
    eventually(lambda: states() == {"telegram": "down"})
