"""Agents and skills in the prompt, with the examples of their pages."""

import re
import shutil

import pytest

from support import CHECKOUT
from support.model import Model, call
from support.zino import Zino

DOCS = CHECKOUT / "docs"


def examples(page):
    return re.findall(r"```markdown\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


@pytest.fixture(scope="module")
def _installed():
    skill, exchanges = examples("skills.md")[:2]
    files = {
        "agents/reviewer/AGENT.md": examples("agents.md")[0],
        "agents/picky/AGENT.md": "---\nskills: change*\n---",
        "skills/changelog/SKILL.md": skill,
        "skills/changelog/EXCHANGES.md": exchanges,
        "skills/broken/SKILL.md": "---\nname: broken",
    }
    with Zino(Model(), files=files).running() as zino:
        yield zino


@pytest.fixture
def zino(_installed):
    _installed.model.reset()
    return _installed


def system(zino, message="hi", **fields):
    done = zino.ask(message, **fields)
    assert done["type"] == "done", done
    return zino.model.messages[0]["content"]


def test_the_documented_agent_has_its_personality_and_only_its_tools(zino):
    prompt = system(zino, agent="reviewer")
    assert prompt.startswith("You review code.")
    assert "- grep(" in prompt
    assert not re.search(r'You are ZINO|"bash"|# Skills|# Agents', prompt)


def test_the_documented_skill_runs_with_its_body_and_exchanges(zino):
    zino.model.script(call("skill", name="changelog", request="add a pager"), "- A pager.", "Done.")
    zino.ask("Write the changelog.")
    assert "- A pager." in zino.model.last_result
    prompt, *rest = (message["content"] for message in zino.model.requests[-2]["messages"])
    assert prompt.startswith("You are ZINO")
    assert "/skills/changelog" in prompt
    assert "Write one line for each change" in prompt
    assert '"bash"' not in prompt
    assert "- The pager no longer skips a line." in rest


def test_the_prompt_lists_descriptions_and_no_bodies(zino):
    prompt = system(zino)
    assert "- changelog: Turns commit messages" in prompt
    assert "- reviewer: Reviews a change" in prompt
    assert "Write one line" not in prompt


def test_an_agent_sees_and_finds_only_its_skills(zino):
    found = zino.run_tool(call("find_skill", query="systemd commits"), agent="picky")
    assert found.startswith("- changelog:")
    assert "failed-unit" not in found + zino.model.messages[0]["content"]


@pytest.mark.parametrize("agent", ["explore", "plan"])
def test_the_read_only_agents_have_no_tool_that_changes_anything(zino, channel, agent):
    prompt = system(zino, agent=agent, channel_id=channel)
    offered = set(re.findall(r'^(?:- |\{"name":")(\w+)[("]', prompt, re.M))
    host = {"disk_use", "host_status", "host_read", "journal", "unit_status", "packages"}
    assert offered - host == {"read", "glob", "grep", "memory_search", "describe_tool"}


def test_the_list_has_layers_and_says_why_one_is_skipped(zino):
    listed = zino.op("role.list", kind="skill")
    layers = {role["name"]: role["layer"] for role in listed["roles"]}
    assert (layers["changelog"], layers["failed-unit"]) == ("system", "shipped")
    (skipped,) = listed["skipped"]
    assert skipped["reason"].startswith("skills/broken/SKILL.md: its frontmatter never ends")


def test_200_skills_add_at_most_2_kb_and_the_rest_are_found_by_search(zino):
    before = system(zino)
    for number in range(200):
        subject = "Sharpens chisels." if number == 199 else "Gère les tâches."
        zino.write(f"skills/s{number:03}/SKILL.md", f"---\ndescription: {subject * 40}\n---\nGo.")
    try:
        after = system(zino)
        without_any = re.sub(r"# Skills\n.*?(?=# Agents)", "", before, flags=re.DOTALL)
        assert len(after.encode()) - len(without_any.encode()) <= 2000
        assert "- s000: " in after
        assert "s199" not in after
        assert "more that find_skill" in after
        found = zino.run_tool(call("find_skill", query="sharpening a chisel"))
        assert found.startswith("- s199: Sharpens")
    finally:
        for folder in zino.folder.glob("skills/s[0-9]*"):
            shutil.rmtree(folder)
