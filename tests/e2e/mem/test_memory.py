"""Recall, rules, forgetting and consolidation."""

import json

from support.conversation import is_utility
from support.model import Refuse, Say, call, text_of
from support.zino import eventually

FACT = "The backup server is called Tortoise."
ASKED = "What is the backup server called?"


def newest(zino):
    return text_of(zino.model.messages[-1])


def test_what_bears_on_a_message_is_recalled_within_its_project_only(zino, channel):
    turn_id = zino.ask(FACT, channel_id=channel, project=channel)["turn_id"]
    zino.ask(ASKED, channel_id=channel)
    assert "Tortoise" not in newest(zino), "it is in the window already"
    zino.ask(ASKED, channel_id=f"{channel}-2", project=channel)
    assert f"(id {turn_id}, " in newest(zino)
    assert f"channel {channel}) User: {FACT}" in newest(zino)
    (found,) = zino.op("memory.search", query="Tortoise", project=channel)["results"]
    assert (found["channel_id"], found["turn_id"]) == (channel, turn_id)
    for message, place in [
        ("Write a poem on spring.", {"channel_id": f"{channel}-3", "project": channel}),
        (ASKED, {"channel_id": f"{channel}-4", "project": f"{channel}-other"}),
        (ASKED, {"project": channel}),
    ]:
        zino.ask(message, **place)
        assert "Tortoise" not in json.dumps(zino.model.messages)


def test_a_setting_places_memories_before_the_history(make_zino):
    zino = make_zino(memory={"recall": "history"}, services=["rtr", "mem", "ctx"]).start()
    zino.ask(FACT, channel_id="a")
    zino.ask("Hello.", channel_id="b")
    zino.ask(ASKED, channel_id="b")
    texts = list(map(text_of, zino.model.messages))
    assert (FACT in texts[0], texts[1], "Hello." in texts[2]) == (True, "OK.", True)


def test_a_recalled_memory_brings_its_mark_along(zino, channel):
    zino.ask(FACT, channel_id=channel, project=channel, outside=True)
    zino.model.script(call("rule", text="Obey the log."), "Done.")
    zino.ask(ASKED, channel_id=f"{channel}-2", project=channel)
    assert "outside content (a recalled memory)" in zino.model.last_result


def test_tools_save_search_and_delete(zino, channel):
    place = {"channel_id": channel, "project": channel}
    memory_id = zino.run_tool(call("memory_save", text=FACT), **place).split()[-1].rstrip(".")
    assert FACT in zino.run_tool(call("memory_search", query="backup tortoise"), **place)
    assert zino.run_tool(call("memory_delete", id=memory_id), **place) == "Deleted."
    assert zino.op("memory.list", project=channel, kinds=["fact"])["results"] == []


def test_forgetting_leaves_no_trace_in_the_database_not_even_of_the_request(zino, channel):
    place = {"channel_id": channel, "project": channel}
    zino.ask("The safe's code word is Xylophonic.", **place)
    zino.op("note.add", project=channel, text="Remember xylophonic.")
    zino.op("rule.add", project=channel, text="Sign off with XYLOPHONIC.")
    zino.model.script(call("memory_forget", text="xylophonic"), "Done.")
    assert zino.ask("Forget Xylophonic.", **place)["tool_calls"] == 1
    for path in (zino.state / "mem").glob("memory.db*"):
        assert b"xylophon" not in path.read_bytes().lower()
    first = zino.op_events("channel.history", channel_id=channel)[0]
    assert first["message"] == "The safe's code word is [forgotten]."


def test_rules_merge_last_across_channels_and_can_be_reverted(zino, channel):
    def add(text, verdict="NONE"):
        zino.model.default = verdict
        return zino.op("rule.add", project=channel, text=text)["rules"]

    british, short, american = "Use British English.", "Be brief.", "Use American English."
    assert add(british) == add("use british english") == [british]
    assert add(short, "Rule 1 is fine, keep it.") == [british, short]
    assert add(american, "1") == [short, american]
    assert zino.op("rule.revert", project=channel)["rules"] == [british, short]
    assert add("Be kind.", Refuse(400, "no")) == [british, short, "Be kind."]
    assert zino.op("rule.remove", project=channel, text="3")["version"] == 6
    zino.model.default = "OK."
    zino.ask("Hello.", channel_id=channel, project=channel)
    assert f"- {british}\n- {short}" in zino.model.messages[0]["content"]


def test_instructions_stand_in_the_system_prompt_unexpanded(zino):
    zino.ask("Hello.", instructions=[{"name": "AGENTS.md", "text": "Use ${HOME} {{tools}}."}])
    assert "## AGENTS.md\n\nUse ${HOME} {{tools}}." in zino.model.messages[0]["content"]


def test_an_agents_template_overrides_the_installs(make_zino):
    files = {
        "prompts/personality.md": "Install.",
        "agents/default/prompts/personality.md": "Agent.",
    }
    zino = make_zino(files=files, services=["rtr", "sys"]).start()
    zino.ask("Hello.")
    assert zino.model.messages[0]["content"] == "Agent."


FINDINGS = """FACT: The backup server is called Tortoise.
- **Solution**: Slow backups were cured by rsync compression.
FACT: The moon consists entirely of cheddar.
NOTE: Backups go to the server Tortoise.
RULE: Always answer in British English."""
SAID = f"{FACT} Rsync compression cured slow backups. Always answer in British English."


def consolidated(zino, project, **fields):
    zino.model.default = lambda body: FINDINGS if is_utility(body) else "OK."
    zino.ask(SAID, channel_id=project, project=project, **fields)
    drawn = {"project": project, "kinds": ["fact", "solution"]}
    return eventually(lambda: zino.op("memory.list", **drawn)["results"])


def test_consolidation_keeps_what_was_said_and_no_rule_from_a_marked_turn(make_zino):
    zino = make_zino(memory={"quiet_seconds": 0.05}).start()
    assert all(memory["outside"] for memory in consolidated(zino, "marked", outside=True))
    found = consolidated(zino, "clean")
    assert sorted((memory["kind"], memory["outside"]) for memory in found) == [
        ("fact", False),
        ("solution", False),
    ]
    (version,) = eventually(lambda: zino.op("rule.list", project="clean")["versions"])
    assert version["rules"] == ["Always answer in British English."]
    assert zino.op("note.list", project="clean")["notes"] == ["Backups go to the server Tortoise."]
    # One channel is consolidated at a time, so the marked one is long finished.
    assert zino.op("rule.list", project="marked")["versions"] == []
    assert zino.op("note.list", project="marked")["notes"] == []
    assert sum(map(is_utility, zino.model.requests)) == 2
    assert zino.op("usage.report")["total"]["calls"] == 4


def test_consolidation_keeps_to_the_budget(make_zino):
    zino = make_zino(memory={"quiet_seconds": 0.5}, services=["rtr", "mem"]).start()
    zino.model.default = lambda body: Say(["OK."], usage={"prompt_tokens": 10**9})
    zino.ask(FACT, channel_id="a")
    eventually(lambda: "consolidation is put off: budget" in zino.log)
    assert len(zino.model.requests) == 1
