"""Rules, notes and facts are changed by id, and projects as wholes."""

import json
import threading

from support.model import Say, bash, call
from support.state import holders
from support.zino import eventually


def test_a_rule_that_differs_by_a_mark_is_another_and_a_replacement_is_told(zino, channel):
    def add(text, verdict="NONE"):
        zino.model.default = verdict
        return zino.cli("rules", "add", text, "--project", channel).stdout

    add("Write examples in C")
    assert add("Write examples in C++", "1").endswith("C++\nit replaces: Write examples in C\n")
    assert "nothing was added, as r2 says that" in add("write examples in c++.")
    add("Warn if load < 2")
    assert add("Warn if load > 2").count("Warn if") == 2
    versions = zino.op("rule.list", project=channel)["versions"]
    assert versions[2]["change"] == "added by the user, in place of r1"
    zino.model.script(call("rule", text="Write examples in Go"), "1", "Done.")
    zino.ask("Use Go.", channel_id=channel, project=channel)
    assert zino.model.last_result.endswith("it replaces: Write examples in C++")


def test_a_rule_keeps_its_id_and_place_and_only_the_one_meant_goes(zino, channel):
    def rules(op, **fields):
        done = zino.op(f"rule.{op}", project=channel, **fields)
        return dict(zip(done["ids"], done["rules"], strict=True))

    for text in ("2", "Use C", "Be brief, please.", "Be kind"):
        rules("add", text=text)
    assert [*rules("remove", text="2")] == ["r2", "r3", "r4"]
    assert next(iter(rules("edit", rule_id="r2", text="Use C++").items())) == ("r2", "Use C++")
    assert zino.op("rule.remove", project=channel, text="Use C")["code"] == "not_found"
    assert [*rules("remove", text="be brief please")] == ["r2", "r4"]
    assert [*rules("remove", text="2")] == ["r2"]
    assert [*rules("revert")] == ["r2", "r4"]
    assert zino.cli("rules", "remove", "r4", "--project", channel).stdout == "1. Use C++\n"
    assert zino.op("rule.edit", project=channel, rule_id="r4", text="x")["code"] == "not_found"
    assert zino.op("rule.remove", project=channel)["code"] == "bad_request"


def test_one_of_fifty_notes_is_edited_in_its_place(zino, channel):
    for number in range(50):
        ids = zino.op("note.add", project=channel, text=f"Note {number}")["ids"]
    lines = zino.cli("notes", "edit", ids[1], "Changed", "--project", channel).stdout.splitlines()
    assert (len(lines), lines[1]) == (50, f"- Changed  ({ids[1]})")
    assert zino.op("note.edit", project=channel, note_id=ids[1], text="Note 2")["code"] == "exists"
    assert zino.op("note.edit", note_id=ids[1], text="Not its project")["code"] == "not_found"
    zino.op("note.remove", project=channel, note_id=ids[-1])
    assert zino.op("note.add", project=channel, text="New")["ids"][-1] not in ids


def test_an_edited_fact_keeps_its_mark(zino, channel):
    place = {"channel_id": channel, "project": channel, "outside": True, "approvals": "client"}
    zino.model.script(call("memory_save", text="The gate is green."), "Done.")
    with zino.connect() as client:
        asked = client.send(id=1, op="turn.run", message="Go.", **place).until("approval")[-1]
        zino.op("approval.answer", approval_id=asked["approval_id"], allow=True)
        turn_id = client.until("done")[-1]["turn_id"]
    (fact,) = zino.op("memory.list", project=channel, kinds=["fact"])["results"]
    zino.cli("memory", "edit", fact["id"], "The gate is red.", "--project", channel)
    (fact,) = zino.op("memory.search", project=channel, query="gate", kinds=["fact"])["results"]
    assert (fact["assistant"], fact["outside"]) == ("The gate is red.", True)
    refused = zino.op("memory.edit", project=channel, memory_id=turn_id, text="x")
    assert refused["code"] == "bad_request"


def test_a_project_is_listed_renamed_and_deleted_with_all_that_it_holds(zino, channel):
    old, new, word = f"{channel}-old", f"{channel}-new", f"w{channel[-9:]}"

    def listed():
        projects = json.loads(zino.cli("--json", "projects").stdout)["projects"]
        return {each.pop("project"): each for each in projects if channel in each["project"]}

    zino.op("note.add", project=old, text=f"Note {word}.")
    zino.op("rule.add", project=old, text=f"Rule {word}.")
    zino.op("memory.save", project=old, text=f"The gate is called {word}.")
    zino.op("note.add", project=channel, text="Another project.")
    zino.op("job.add", name=channel, definition={"message": "Go.", "every": "1d", "project": old})
    zino.model.script(bash("touch kept"), Say([release := threading.Event(), word]))
    started = zino.op("turn.start", message="Hello.", channel_id=channel, project=old)
    eventually(lambda: len(zino.model.requests) == 2)
    assert zino.op("project.rename", project=old, to=new)["code"] == "busy"
    assert zino.op("project.delete", project=old)["code"] == "busy"
    release.set()
    zino.op("turn.follow", turn_id=started["turn_id"])
    counts = {"channels": 1, "memories": 2, "documents": 0, "notes": 1, "rules": 1}
    assert listed()[old] == counts

    assert zino.op("project.rename", project=old, to=channel)["code"] == "exists"
    assert zino.cli("projects", "rename", old, new).returncode == 0
    assert (listed().keys(), listed()[new]) == ({new, channel}, counts)
    assert zino.op("job.show", name=channel)["definition"]["project"] == new
    zino.ask("What is the gate called?", channel_id=channel)
    for each in (f"Note {word}", f"Rule {word}", f"called {word}"):
        assert each in str(zino.model.messages)

    assert "--yes" in zino.cli("projects", "delete", new).stderr
    assert channel in zino.op("project.delete", project=new)["message"]
    zino.op("job.remove", name=channel)
    assert zino.cli("projects", "delete", new, "--yes").returncode == 0
    assert (listed().keys(), holders(zino, word)) == ({channel}, [])
    assert zino.op("project.delete", project=new)["code"] == "not_found"
