"""Exporting channels for fine-tuning."""

import json
import uuid

import pytest

from support.model import Model, Native, Refuse, Say, bash, call
from support.zino import Zino
from zino_cli.client_tools.dispatch import offer

KEY = "sk-" + "Ab3dEf6hIj9kLm2nOp5qRs8t"


@pytest.fixture(scope="module")
def _own():
    model = Model()
    base = {"base_url": model.url, "model": "scripted", "tool_mode": "turns"}
    models = {
        "default": base | {"profile": "capable"},
        "small": base | {"profile": "small"},
        "native": base | {"profile": "small", "tool_mode": "native"},
    }
    with Zino(model, models=models, memory={"recall": "off", "consolidate": False}).running() as z:
        yield z


@pytest.fixture
def zino(_own):
    _own.model.reset()
    return _own


def say(zino, channel, message, *replies, **fields):
    zino.model.script(*replies)
    return zino.op("turn.run", message=message, channel_id=channel, **fields)


def exported(zino, *words):
    done = zino.cli("export", "--format", "chat", *words)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def weights(example):
    return [m["weight"] for m in example["messages"] if m["role"] == "assistant"]


@pytest.mark.parametrize("model", ["default", "small"])
def test_the_messages_are_those_that_the_model_saw_but_for_the_examples(zino, channel, model):
    raw = "<tool_call>{'name': 'bash', 'arguments': {'command': 'echo hi'}}</tool_call>"
    given = {"model": model, "lend": offer(None, at_keyboard=False)}
    say(zino, channel, "Greet me.", f"Look.\n{raw}", "It says hi.", **given)
    say(zino, channel, "Is the web slow today?", "No.", **given)
    system, *seen = zino.model.messages

    example = zino.op("channel.export", channel_id=channel, **given)
    shown = [{"role": m["role"], "content": m["content"]} for m in example["messages"]]
    assert shown == [system, *seen[-5:], {"role": "assistant", "content": "No."}]
    assert shown[2]["content"] == f"Look.\n{raw}"
    assert ("running_processes" in shown[5]["content"]) == (model == "small")

    (line,) = exported(zino, channel, "--model", model)
    assert line.keys() == {"messages", "clean"} and line["clean"]
    assert line["messages"][1:] == example["messages"][1:]


def test_native_calls_have_the_names_that_the_model_was_given(zino, channel):
    arguments = {"path": "a.txt", "content": "hi"}
    for _ in range(2):
        say(zino, channel, "Go.", Say([Native("write_file", arguments)]), "Ok.", model="native")
    (example,) = exported(zino, channel, "--model", "native")
    system, _, asked, result, _, _, again, *_ = example["messages"]
    (made,) = asked["tool_calls"]
    assert made["function"] == {"name": "write_file", "arguments": arguments}
    assert (result["role"], result["tool_call_id"]) == ("tool", made["id"])
    assert again["tool_calls"][0]["id"] != made["id"]
    names = {tool["function"]["name"] for tool in example["tools"]}
    assert "write_file" in names and "write" not in names
    assert "<tool_call>" not in system["content"]

    (tagged,) = exported(zino, channel, "--model", "native", "--tool-mode", "turns")
    assert tagged["messages"][2]["content"] == call("write_file", **arguments)


def test_mistakes_have_no_weight_and_zinos_warning_is_left_out(zino, channel):
    claim = "I saved it in notes.txt."
    say(zino, channel, "Go.", "<tool_call>{oops</tool_call>", bash("false"), "It failed.")
    done = say(zino, channel, "Save a poem in notes.txt.", claim, claim)
    assert "[ZINO: " in done["full_text"]
    say(zino, channel, "A number.", "Seven.", "7", schema={"type": "integer"})
    say(zino, channel, "Again.", bash("true"), Refuse(401, {"error": "no"}))
    say(zino, channel, "Hello.", "Hello.")

    (example,) = exported(zino, channel)
    assert weights(example) == [0, 1, 1, 0, 0, 0, 1, 0, 1]
    assert not example["clean"] and "[ZINO: " not in str(example)
    assert [m["role"] for m in example["messages"][1:]] == ["user", "assistant"] * 9
    assert weights(*exported(zino, channel, "--tool-mode", "inline")) == [0, 0, 0, 0, 1, 0, 1]

    assert "**Message from ZINO**\n\n> Your answer says" in zino.cli("export", channel).stdout
    second = json.loads(zino.cli("export", channel, "--json").stdout.splitlines()[1])
    assert second["messages"][1]["content"].startswith(f"{claim}\n[Message from ZINO]\nYour")


@pytest.mark.parametrize("mode", ["turns", "native"])
def test_secrets_are_masked_everywhere_and_calls_stay_valid(zino, channel, mode):
    zino.op("note.add", project=channel, text=f"The key is {KEY}")
    command = f'echo "password=hunter2"\necho {KEY}'
    say(zino, channel, f"Try {KEY}.", bash(command), f"It is {KEY}.", project=channel)
    (example,) = exported(zino, channel, "--tool-mode", mode)
    assert KEY not in str(example) and "hunter2" not in str(example)
    assert all("[held back]" in str(message) for message in example["messages"])
    asked = example["messages"][2]
    if mode == "turns":
        assert json.loads(asked["content"].splitlines()[1])["name"] == "bash"


def test_many_channels_are_a_line_each(zino, channel):
    for name in "ab":
        say(zino, channel + name, "Hi.", f"In {name}.", project=channel)
    say(zino, channel + "c", "Hi.", Refuse(401, {"error": "no"}), project=channel)
    lines = exported(zino, "--all", "--project", channel)
    assert sorted(line["messages"][-1]["content"] for line in lines) == ["In a.", "In b."]

    done = zino.cli("export", "--format", "chat", channel + "a", "missing", channel + "b")
    assert done.returncode and "missing is left out" in done.stderr
    assert len(done.stdout.splitlines()) == 2


@pytest.mark.parametrize(
    "words",
    [
        ["a", "b"],
        ["--all"],
        ["a", "-m", "small"],
        ["--format=chat"],
        ["--format=chat", "--all", "a"],
    ],
)
def test_options_that_dont_go_together_are_refused(zino, words):
    assert json.loads(zino.cli("--json", "export", *words).stdout)["code"] == "usage"


def test_a_token_gets_no_notes_that_it_could_not_read(zino, channel):
    def code(**narrowing):
        token = zino.op("token.create", name=uuid.uuid4().hex, **narrowing)["token"]
        with zino.connect() as connection:
            connection.send(id=0, op="token.use", token=token).until("done")
            connection.send(id=1, op="channel.export", channel_id=channel)
            return connection.until("done", "error")[-1].get("code")

    say(zino, channel, "Hi.", "Hi.")
    assert code(scopes=["read", "memory"]) is None
    assert code(scopes=["read"]) == code(channels=["other"]) == "forbidden"
