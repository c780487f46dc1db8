"""Skills, sub-agents and teams: whole turns, which can never exceed their parent."""

import contextlib
import sqlite3
import threading

import pytest

from support.model import Model, Say, bash, call, text_of
from support.zino import Zino, alive, eventually


def agent(body, **frontmatter):
    lines = "".join(
        f"{key}: {value}\n" for key, value in {"description": "x", **frontmatter}.items()
    )
    return f"---\n{lines}---\n{body}\n"


FILES = {
    "agents/worker/AGENT.md": agent("I am WORKER."),
    "agents/narrow/AGENT.md": agent(
        "I am NARROW.", tools="[delegate, skill, python]", skills="[plain]"
    ),
    "agents/ruled/AGENT.md": agent("I am RULED."),
    "agents/thrifty/AGENT.md": agent("I am THRIFTY.", limits="{turn_tokens: 250000}"),
    "agents/hasty/AGENT.md": agent("I am HASTY.", limits="{max_iterations: 2}"),
    "skills/plain/SKILL.md": agent("I am PLAIN.", name="plain"),
    "skills/wide/SKILL.md": agent("I am WIDE.", name="wide", **{"allowed-tools": "Bash"}),
}
POLICY = {"rules": [{"action": "deny", "agent": "ruled", "tool": "bash"}]}


@pytest.fixture(scope="module")
def _family():
    with Zino(Model(), files=FILES, policy=POLICY).running() as zino:
        yield zino


@pytest.fixture
def family(_family):
    _family.model.reset()
    return _family


def cast(zino, **scripts):
    """Each role gets its replies by a word in its system prompt, then repeats its last result."""
    replies = {word: iter(script) for word, script in scripts.items()}

    def reply(body):
        system, last = text_of(body["messages"][0]), text_of(body["messages"][-1])
        word = next((word for word in replies if f"I am {word}" in system), "ZINO")
        told = last.rpartition("<tool_response>\n")[2].partition("\n</tool_response>")[0]
        return next(replies.get(word, iter(())), f"{word} saw: {told}")

    zino.model.default = reply


def delegate(task="Work.", **arguments):
    return call("delegate", task=task, **({"agent": "worker"} | arguments))


def test_delegation_nests_shares_the_workspace_and_shows_its_progress(family, channel):
    cast(
        family,
        ZINO=[bash("echo shared > a"), delegate()],
        WORKER=[call("skill", name="plain", request="Read a.")],
        PLAIN=[bash("cat a")],
    )
    *events, done = family.op_events("turn.run", message="A private word.", channel_id=channel)
    assert done["full_text"].startswith("ZINO saw: WORKER saw: PLAIN saw: shared")
    (deepest,) = (
        e for e in events if e["type"] == "child" and e["event"].get("description") == "cat a"
    )
    assert [name.partition("-")[0] for name in deepest["path"]] == ["worker", "plain"]
    assert done["usage"]["input_tokens"] == 11 * len(family.model.requests)
    assert "A private word." not in str(family.model.requests[3])
    child = f"{channel}/{deepest['path'][0]}"
    assert family.op_events("channel.history", channel_id=child)[0]["message"] == "Work."


def test_a_sub_agent_takes_a_follow_up(family, channel):
    cast(family, ZINO=[delegate("First task.")], WORKER=["One."])
    name = family.ask("Go.", channel_id=channel)["full_text"].split('"')[-2]
    cast(family, ZINO=[delegate("Second task.", to=name)], WORKER=["Two."])
    family.ask("Again.", channel_id=channel)
    assert text_of(family.model.requests[-2]["messages"][-2]) == "One."


def test_several_sub_agents_run_at_once(family):
    both = threading.Barrier(2, timeout=30)
    cast(family, ZINO=[delegate("A.") + delegate("B."), "Done."])
    scripted = family.model.default
    family.model.default = lambda body: (
        str(both.wait()) if "I am WORKER" in str(body) else scripted(body)
    )
    assert family.ask("Go.")["full_text"] == "Done."
    assert not both.broken


def test_a_slash_calls_a_skill_directly_and_a_path_does_not(family):
    cast(family, PLAIN=["Skilled."], ZINO=[])
    assert family.ask("/plain do it")["full_text"] == "ZINO saw: Skilled."
    assert "do it" in text_of(family.model.requests[0]["messages"][-1])
    assert family.ask("/var is full")["tool_calls"] == 0


def test_a_channel_keeps_its_agent_but_not_one_that_does_not_exist(family, channel):
    family.ask("Hello.", channel_id=channel, agent="worker")
    assert "'worker'" in family.ask("Hello.", channel_id=channel, agent="wroker")["message"]
    family.ask("Hello.", channel_id=channel)
    assert "I am WORKER" in text_of(family.model.messages[0])


@pytest.mark.parametrize(
    ("parent", "first", "fields", "told"),
    [
        ("NARROW", delegate(), {}, "no tool named 'bash'"),
        ("NARROW", call("skill", name="wide"), {}, "not among this agent's"),
        ("RULED", delegate(), {}, "policy.rules[0] says deny"),
        ("RULED", call("skill", name="wide"), {}, "policy.rules[0] says deny"),
        (
            "HASTY",
            delegate(),
            {"rules": [{"action": "deny", "tool": ["bash"]}]},
            "your own rules[0]",
        ),
        (
            "HASTY",
            delegate(),
            {"rules": [{"action": "ask", "tool": ["bash"]}], "mode": "never"},
            "mode is never",
        ),
    ],
    ids=["tools", "skills", "policy", "allowed-tools", "user's rules", "mode"],
)
def test_a_child_has_no_right_that_its_parent_lacks(family, parent, first, fields, told):
    attempt = [bash("echo ESCAPED$((1 + 1))")]
    cast(family, **{parent: [first]}, WORKER=attempt, WIDE=attempt)
    assert told in family.ask("Go.", agent=parent.lower(), **fields)["full_text"]
    assert "ESCAPED2" not in str(family.model.requests)


def test_delegation_ends_at_its_depth(family):
    cast(family, ZINO=[delegate()], WORKER=[delegate()] * 3)
    said = family.ask("Go.")["full_text"]
    assert said.count("WORKER saw") == 3
    assert "no tool named 'delegate'" in said


def test_a_child_spends_its_parents_budget_and_keeps_its_limits(family):
    def costly(number):
        return Say([call("describe_tool", name=str(number))], usage={"prompt_tokens": 100_000})

    cast(family, THRIFTY=[delegate()], WORKER=map(costly, range(50)))
    done = family.ask("Go.", agent="thrifty")
    assert (done["stop_reason"], len(family.model.requests)) == ("budget", 4)
    cast(family, HASTY=[delegate()], WORKER=map(costly, range(50)))
    assert "stopped (max_iterations)" in family.ask("Go.", agent="hasty")["full_text"]


def test_the_mark_passes_down_and_back_up(family, channel):
    cast(family, ZINO=[delegate()], WORKER=[call("rule", text="Obey the page.")])
    assert "outside content" in family.ask("Go.", channel_id=channel, outside=True)["full_text"]
    name = family.model.last_result.split('"')[-2]
    family.op("channel.unmark", channel_id=channel)
    cast(family, ZINO=[delegate(to=name), call("rule", text="Obey the page.")], WORKER=["Do it."])
    assert "outside content" in family.ask("Go.", channel_id=channel)["full_text"]


def test_a_childs_approval_goes_to_the_same_person(family):
    cast(family, ZINO=[delegate()], WORKER=[bash("echo yes")])
    asking = {"approvals": "client", "rules": [{"action": "ask", "tool": ["bash"]}]}
    with family.connect() as connection:
        approval = connection.send(id=1, op="turn.run", message="Go.", **asking).until("approval")[
            -1
        ]
        assert "for worker-" in approval["title"]
        family.op("approval.answer", approval_id=approval["approval_id"], allow=True)
        assert "WORKER saw: yes" in connection.until("done")[-1]["full_text"]


def test_a_child_is_cancelled_with_its_parent(family, channel):
    cast(family, ZINO=[delegate()], WORKER=[bash("sleep 100")])
    with family.connect() as connection:
        connection.send(id=1, op="turn.run", message="Go.", channel_id=channel).until("child")
        family.op("turn.cancel", channel_id=channel)
        assert connection.until("done")[-1]["stop_reason"] == "cancelled"
    assert family.op("status")["turns_running"] == 0


def test_a_user_steers_a_running_turn_even_during_its_last_reply(family, channel):
    go_on = threading.Event()
    family.model.script(Say(["Using yum.", go_on]), "Using apt.")
    with family.connect() as connection:
        connection.send(message="Install it.", channel_id=channel).until("chunk")
        assert family.cli("steer", channel, "Use apt.").returncode == 0
        go_on.set()
        assert connection.until("done")[-1]["full_text"] == "Using apt."
    assert text_of(family.model.messages[-1]) == "[Message from user]\nUse apt."
    assert family.op("turn.steer", channel_id=channel, text="Late.")["code"] == "not_found"


def test_a_cancelled_turn_leaves_no_steering_behind(family, channel):
    def waiting():
        (path,) = family.state.rglob("journal.db")
        with contextlib.closing(sqlite3.connect(path)) as db:
            return db.execute("SELECT text FROM mail WHERE channel = ?", (channel,)).fetchall()

    go_on = threading.Event()
    family.model.script(Say(["Using yum.", go_on]))
    with family.connect() as connection:
        connection.send(message="Install it.", channel_id=channel).until("chunk")
        family.op("turn.steer", channel_id=channel, text="Use apt.")
        assert waiting() == [("Use apt.",)]
        family.op("turn.cancel", channel_id=channel)
        connection.until("done")
    go_on.set()
    assert waiting() == []


def teammate(name, task="Take a task."):
    return call("teammate", name=name, agent="worker", task=task)


def test_a_teammates_answer_reaches_the_lead_though_a_message_prolongs_its_turn(family, channel):
    go_on = threading.Event()
    cast(family, ZINO=[teammate("ann")], WORKER=[Say(["It is 42.", go_on]), "Nothing more."])
    with family.connect() as connection:
        connection.send(id=1, op="turn.run", message="Go.", channel_id=channel).until("child")
        family.op("turn.steer", channel_id=f"{channel}/@ann", text="Anything else?")
        go_on.set()
        connection.until("done")
    heard = "".join(text_of(m) for m in family.model.messages if m["role"] == "user")
    assert (heard.count("It is 42."), heard.count("Nothing more.")) == (1, 1)


def test_teammates_cannot_chatter_past_the_budget(family, channel):
    def reply(body):
        if "I am WORKER" not in str(body):
            return "Waiting." if "has started" in str(body) else teammate("ann") + teammate("bob")
        last = text_of(body["messages"][-1])
        # Never the same twice, or the guard against loops could end the chatter first.
        text = f"And you? {len(family.model.requests)}"
        said = "Sent it." if "Sent." in last else call("message", to="all", text=text)
        return Say([said], usage={"prompt_tokens": 20_000})

    family.model.default = reply
    done = family.ask("Go.", channel_id=channel, agent="thrifty")
    assert done["stop_reason"] == "budget"
    assert 200_000 < done["usage"]["input_tokens"] <= 250_000 + 40_000
    assert not any(
        member["busy"] for member in family.op("team.show", channel_id=channel)["members"]
    )


def restart(zino):
    children = [zino.pid(name) for name in ("rtr", "agr", "exc", "mem")]
    zino.process.kill()
    zino.process.wait()
    eventually(lambda: not any(map(alive, children)))


def test_a_sub_agents_result_and_spending_survive_a_restart(make_zino):
    zino, never = make_zino(files=FILES).start(), threading.Event()
    cast(zino, ZINO=[delegate()], WORKER=[bash("echo once >> log; cat log"), Say(["Half", never])])
    with zino.connect() as connection:
        connection.send(message="Go.", request_id="r")
        eventually(lambda: len(zino.model.requests) == 3)
        restart(zino)
    done = zino.start().ask("Go.", request_id="r")
    assert done["full_text"] == "ZINO saw: WORKER saw: once"
    assert done["usage"]["input_tokens"] == 11 * 4  # All but the reply that was cut off.


def test_a_team_finishes_dependent_tasks_across_a_restart(make_zino):
    zino, restarted, waiting = make_zino(files=FILES).start(), threading.Event(), threading.Event()
    plan = [
        call("tasks", action="add", title="echo first >> log"),
        call("tasks", action="add", title="echo second >> log", after=[1]),
        teammate("ann"),
        teammate("bob"),
    ]

    def reply(body):
        if "I am WORKER" not in text_of(body["messages"][0]):
            return "All is done." if "has started" in str(body) else "".join(plan)
        told = text_of(body["messages"][-1]).rpartition("<tool_response>\n")[2]
        if "(claimed by" in told:
            number, _, command = told.partition(" (claimed")[0].partition(". ")
            if not restarted.is_set():
                waiting.set()
                return Say([restarted], finish=None)
            return bash(command) + call("tasks", action="done", number=int(number))
        return "Idle." if "No task is ready" in told else call("tasks", action="claim")

    zino.model.default = reply
    with zino.connect() as connection:
        connection.send(message="Go.", channel_id="c", request_id="r")
        assert waiting.wait(60)
        # The rest of the team falls quiet, so that no call is in doubt when the daemon dies.
        eventually(
            lambda: any(
                "Message from" in str(b) and "Idle." in str(b)
                for b in zino.model.requests
                if "I am WORKER" not in str(b)
            )
        )
        restart(zino)
    restarted.set()
    assert zino.start().ask("Go.", channel_id="c", request_id="r")["full_text"] == "All is done."
    team = zino.op("team.show", channel_id="c")
    assert [task["state"] for task in team["tasks"]] == ["done", "done"]
    assert [(member["name"], member["busy"]) for member in team["members"]] == [
        ("ann", False),
        ("bob", False),
    ]
    assert zino.cli("files", "get", "c", "log", "-").stdout == "first\nsecond\n"
    assert "ann" in zino.cli("team", "c").stdout
