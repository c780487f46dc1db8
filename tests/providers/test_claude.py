"""Claude's cache, thinking and limits, against the strict stand-in."""

import json
import random

import pytest

from support.model import Native, Say, Think
from support.routes import shown

CLAUDES = pytest.mark.parametrize("name", ["anthropic", "openrouter"])
LOOK = {"name": "look", "description": "Looks.", "parameters": {"type": "object"}}


def step(number, calls=1):
    looks = (Native("look", {"at": f"{number}.{each}"}) for each in range(calls))
    return Say([Think(f"Thought {number}. " * 40), f"Step {number}.", *looks])


def thoughts_in(body):
    return json.dumps(body).count('"signature"')


def cached_share(usages):
    return sum(usage["cached"] for usage in usages) / sum(usage["input"] for usage in usages)


@CLAUDES
@pytest.mark.timeout(600)  # There are some 230 long requests.
def test_thirty_turns_of_long_and_short_runs_come_from_the_cache(stand_in, channel, name):
    target, rng = stand_in(name, window=1_000_000), random.Random(1)
    server, firsts = target.server, []
    target.zino.op("memory.save", text="Each task is about the boiler.", project=target.project)
    for turn in range(30):
        steps = [step(n, rng.choice([1, 1, 3])) for n in range([12, 0, 1, 25, 2, 0][turn % 6])]
        if turn == 7:  # Not a core tool, and called for the first time.
            steps.append(
                Say([Think("I'll save it."), Native("write", {"path": "a", "content": "b"})])
            )
        target.script(*steps, Say([Think("Enough."), f"Answer {turn}. " * 20]))
        firsts.append(len(server.usages))
        done = target.answer(
            f"Task {turn}, about the boiler.",
            [LOOK],
            lambda *_: "a line of output\n" * rng.choice([2, 20, 100]),
            channel_id=channel,
        )
        assert done["usage"]["cached_tokens"] == sum(
            u["cached"] for u in server.usages[firsts[-1] :]
        )
    assert "Recalled memories" in json.dumps(server.requests[-1])
    assert len(server.requests) == len(server.usages) and server.faults == []
    assert all(request["tools"] == server.requests[0]["tools"] for request in server.requests)
    assert cached_share(server.usages) >= 0.9
    # After a long turn, all but that turn is still read.
    for before, after in zip(firsts[3::6], firsts[4::6], strict=True):
        assert server.usages[after]["cached"] >= server.usages[before]["input"] - 200
    print(f"{name}: {cached_share(server.usages):.1%} of {len(server.usages)} requests' input")


@CLAUDES
def test_thinking_goes_back_with_every_step(stand_in, name):
    target = stand_in(name)
    target.script(*map(step, range(15)), "Done.")
    target.answer("Go.", [LOOK], lambda *_: "Seen.")
    assert list(map(thoughts_in, target.server.requests)) == list(range(16))


def test_thinking_between_texts_and_calls_goes_back_in_its_order(stand_in):
    target = stand_in("anthropic")
    first = [
        "\nFirst,",
        Think("One."),
        "then",
        Native("look", {}),
        Think("Two."),
        Native("look", {}),
    ]
    target.script(Say(first), step(1), "Done.")
    target.answer("Go.", [LOOK], lambda *_: "Seen.")
    kinds = [block["type"] for block in target.server.messages[1]["content"]]
    assert kinds == ["text", "thinking", "text", "tool_use", "thinking", "tool_use"]


@CLAUDES
def test_a_turn_that_is_shortened_keeps_its_later_thinking_and_is_never_refused(stand_in, name):
    target = stand_in(name)
    target.configure(context_tokens=30_000)
    steps = iter([*map(step, range(14)), "Done."])
    target.server.default = lambda body: next(steps) if "tools" in body else "A summary."
    assert target.answer("Go.", [LOOK], lambda *_: "output " * 1000)["full_text"] == "Done."
    counts = [thoughts_in(body) for body in target.server.requests if "tools" in body]
    cut = counts.index(0, 1)
    assert counts[: cut + 3] == [*range(cut), 0, 1, 2]


def test_signatures_that_are_void_for_an_unseen_reason_cost_one_request(stand_in):
    target = stand_in("anthropic")

    def look(_, arguments):
        if arguments["at"] == "1.0":
            target.server.issued.clear()  # As when the key is another organisation's.
        return "Seen."

    target.script(*map(step, range(5)), "Done.")
    target.answer("Go.", [LOOK], look)
    assert list(map(thoughts_in, target.server.requests)) == [0, 1, 2, 0, 1, 2, 3]
    assert "Invalid `signature`" in target.server.faults.pop()


def test_a_long_file_arrives_though_it_takes_longer_than_a_stall(stand_in, channel):
    target = stand_in("anthropic", pace=0.1)
    target.configure(timeouts={"stall": 2})
    target.script(Say([Native("write", {"path": "a.txt", "content": "line\n" * 10_000})]), "Done.")
    events = target.turn("Write it.", channel_id=channel)
    assert [e["output"][:18] for e in events if e["type"] == "tool_done"] == ["Wrote 50,000 bytes"]


def test_long_thinking_is_not_cut_short_of_the_models_limit(stand_in):
    target = stand_in("anthropic")
    target.configure(reasoning_effort="high")
    target.script(Say([Think("Hmm. " * 16_000), "Done."]))
    events = target.turn("Think.")
    assert (events[-1]["full_text"], len(shown(events, "reasoning"))) == ("Done.", 80_000)
    assert target.server.requests[0]["max_tokens"] == 128_000


def test_a_limit_below_the_tables_is_learnt_from_the_refusal(stand_in):
    target = stand_in("bedrock-claude", max_output=32_000)
    target.answer("Hi.")
    target.answer("Hi.")
    assert [body["max_tokens"] for body in target.server.requests] == [128_000, 32_000, 32_000]
    assert "128000 > 32000" in target.server.faults.pop()


@pytest.mark.parametrize(("name", "refusals"), [("anthropic", 0), ("bedrock-claude", 1)])
def test_an_older_model_gets_a_budget_and_no_temperature(stand_in, name, refusals):
    target = stand_in(name, model="anthropic.claude-old", thinking="budget")
    target.configure(reasoning_effort="low", temperature=0.3)
    target.script(step(1), "Done.")
    target.answer("Go.", [LOOK], lambda *_: "Seen.")
    last = target.server.requests[-1]
    assert last["thinking"] == {"type": "enabled", "budget_tokens": 2048}
    assert thoughts_in(last) == 1 and len(target.server.faults) == refusals
    target.server.faults.clear()
