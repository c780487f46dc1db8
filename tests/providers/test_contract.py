"""What holds on every wire and at every provider. `make test-providers` runs it live.

Each case asks in plain words, so that a real model can do what the stand-in is scripted to.
"""

import json
import re

import pytest

from support.model import Native, Say, Think
from support.sample_files import png
from support.targets import STAND_INS
from zino_common.config.presets import presets
from zino_common.config.settings import Model
from zino_rtr.route import Route
from zino_rtr.wires import WIRES

TEXT = {"type": "string"}


def tool(name, description, **parameters):
    return {
        "name": name,
        "description": description,
        "parameters": {"type": "object", **parameters},
    }


LOCKER = tool(
    "locker_code",
    "Get the code of a locker.",
    properties={"owner": TEXT | {"description": "A first name."}},
    required=["owner"],
)
CODES = {"ada": "4817", "bob": "9253"}


def locker(name, arguments):
    return CODES[arguments["owner"].lower()]


def calling(name, /, **arguments):
    return Say([Think(f"I need {name}."), Native(name, arguments)])


def repeating(pattern):
    """Answers with what the request holds, and so only if that has arrived."""
    return lambda body: " ".join(re.findall(pattern, json.dumps(body))[-2:]) or "I got nothing."


def test_each_wire_and_each_hosted_preset_has_a_stand_in():
    made = [Model(m, p, "http://127.0.0.1:1", **more) for p, m, more in STAND_INS.values()]
    assert {Route("default", model).address.wire for model in made} == WIRES.keys()
    assert {model.provider for model in made} >= {n for n, p in presets().items() if p.key_name}


def test_a_native_call_is_run_and_answered_and_becomes_history(target, channel):
    for owner, code in CODES.items():
        target.script(calling("locker_code", owner=owner), repeating(rf"\b{code}\b"))
        message = f"What is the code of {owner.title()}'s locker?"
        done = target.answer(message, [LOCKER], locker, channel_id=channel, tools=[])
        assert code in done["full_text"]
        assert done["usage"]["input_tokens"] > 0 and not done["usage"]["estimated"]
    turns = target.zino.op_events("channel.history", channel_id=channel)[:-1]
    written = [step["raw"] for turn in turns for step in turn["steps"] if step["kind"] == "call"]
    assert set(written) == {None}, "a call came as text"
    assert target.status()["warnings"] == []


def test_two_calls_in_one_reply_each_get_their_result(target):
    calls = [Native("locker_code", {"owner": owner}) for owner in CODES]
    target.script(Say([Think("Both."), "Let me look.", *calls]), repeating(r"\b(?:4817|9253)\b"))
    done = target.answer("Get the codes of Ada's locker and of Bob's.", [LOCKER], locker, tools=[])
    assert all(code in done["full_text"] for code in CODES.values())


def test_a_turn_of_several_steps_uses_tools_that_are_not_core(target, channel):
    target.script(
        calling("write", path="a.txt", content="plum"),
        calling("read", path="a.txt"),
        "It says plum.",
    )
    message = (
        "Write the word plum to the file a.txt. Then read that file, and tell me what it says."
    )
    events = target.turn(message, channel_id=channel, tools=["write", "read"])
    results = [(e["name"], e["ok"]) for e in events if e["type"] == "tool_done"]
    assert ("write", True) in results and ("read", True) in results
    assert "plum" in events[-1]["full_text"]


def test_a_schema_that_providers_refuse_is_made_fit_and_its_arguments_mapped_back(target):
    by_colour = {"properties": {"$filter": TEXT | {"description": "A colour."}}}
    odd = tool(
        "count_cars", "Count the cars of a colour.", anyOf=[by_colour | {"required": ["$filter"]}]
    )
    odd["parameters"]["properties"] = {"tags": {"type": "array"}, "more": {"type": "object"}}
    got = []
    target.script(calling("count_cars", _filter="red"), repeating(r"\b731\b"))
    done = target.answer(
        "How many red cars are there?", [odd], lambda _, given: got.append(given) or "731", tools=[]
    )
    assert "red" in got[0]["$filter"] and "731" in done["full_text"]
    assert target.status()["warnings"] == []


def test_one_of_many_mcp_tools_is_reached_through_call_tool(target):
    many = [tool(f"depot__shelf_{number}", f"List shelf {number}.") for number in range(41)]

    def relayed(body):
        as_text = "(as JSON text)" in json.dumps(body)
        return calling("call_tool", name="depot__shelf_7", arguments="{}" if as_text else {})

    target.script(relayed, repeating("quince"))
    events = target.turn(
        "What is on shelf 7 of the depot?",
        many,
        lambda name, _: "quince" if name == "depot__shelf_7" else "nothing",
        tools=[],
    )
    assert "depot__shelf_7" in [e["name"] for e in events if e["type"] == "tool_start"]
    assert "quince" in events[-1]["full_text"].lower()


def test_read_shows_an_image_to_a_model_that_sees_and_tells_another(target, channel, tmp_path):
    (tmp_path / "a.png").write_bytes(png(width=64, height=64))
    assert target.zino.cli("files", "put", channel, "a.png", tmp_path / "a.png").returncode == 0
    target.script(
        calling("read", path="a.png"),
        lambda body: "Black." if "iVBORw0" in str(body) else "Unseen.",
    )
    message = "Read a.png. Answer with its colour, or with the word unseen if you can't see it."
    said = target.answer(message, channel_id=channel, tools=["read"])["full_text"].lower()
    assert ("black" if target.status()["images"] else "unseen") in said


@pytest.mark.parametrize("effort", ["none", "low", "max"])
def test_each_effort_is_taken(target, effort):
    target.configure(reasoning_effort=effort)
    target.script(Say([Native("locker_code", {"owner": "Ada"})]), repeating(r"\b4817\b"))
    done = target.answer("What is the code of Ada's locker?", [LOCKER], locker, tools=[])
    assert "4817" in done["full_text"]
    if target.server:  # The table may allow a level that this model refuses, once.
        assert re.search(r'effort"|"thinking', json.dumps(target.server.requests[-1]))
        assert len(target.server.faults) <= 2
        target.server.faults.clear()


def test_a_reply_cut_by_the_output_limit_is_no_answer(target):
    target.script(Say(["Once upon"], "length"))
    events = target.turn("Tell me a long story about a lighthouse.", max_tokens=20, tools=[])
    assert (events[-1]["stop_reason"], events[-1]["limit"]) == (
        "budget",
        "the model's output limit",
    )
    if target.server and target.status()["wire"] == "openai" == target.settings["provider"]:
        # At an unknown address, only a refusal tells what the limit is called.
        assert "max_completion_tokens" in target.server.faults.pop()


def test_the_cli_tests_the_model_with_all_the_usual_tools(target):
    target.script(calling("get_test_code"), repeating(r'"(\d{6})"'))
    done = target.zino.cli("models", "--test", "--json")
    (outcome,) = json.loads(done.stdout)["models"]
    assert (done.returncode, outcome["problem"], outcome["tool_mode"]) == (0, None, "native")
    assert outcome["warnings"] == []
    assert "model-test" not in target.zino.cli("channels").stdout


@pytest.mark.parametrize(("key", "remedy"), [("api_key", "the key"), ("model", "the name")])
def test_a_mistake_gets_its_own_remedy(target, key, remedy):
    if not target.server and presets()[target.settings["provider"]].owned_by:
        pytest.skip("one's own server may take any key and any name")
    target.configure(**{key: target.settings["model"] + "-wrong"})
    done = target.zino.cli("models", "--test")
    assert done.returncode == 1 and f"Check {remedy}" in done.stdout, done.stdout
