import asyncio
from types import SimpleNamespace

import pytest

from zino_common import files, ops
from zino_common.errors import ZinoError
from zino_common.roles import bundles
from zino_common.roles.role import RoleLimits
from zino_common.service import bundle_cache
from zino_sys import layers
from zino_sys.library import Library


@pytest.fixture
def find(tmp_path, monkeypatch):
    """Finds an agent, given the frontmatter of the system's and of the user's."""

    def find(name, system, own):
        async def fetch(request, digest):
            texts = {f"agents/{n}/AGENT.md": f"---\n{head}\n---" for n, head in own.items()}
            return bundles.Bundle("user", {path: text.encode() for path, text in texts.items()})

        for each, head in system.items():
            (tmp_path / "agents" / each).mkdir(parents=True)
            (tmp_path / "agents" / each / "AGENT.md").write_text(f"---\n{head}\n---")
        monkeypatch.setattr(bundle_cache, "fetch", fetch)
        library = Library()
        library.configure([str(files.shipped()), str(tmp_path)])
        request = SimpleNamespace(ticket=SimpleNamespace(bundles=["hash"]))
        return asyncio.run(library.find(request, ops.FindRole("agent", name)))

    return find


def test_a_users_agent_stays_within_the_default_and_its_namesake(find):
    system = {
        "default": "tools: read git__* bash\nexecutor: small\nlimits: {turn_cost: 1}",
        "x": "tools: read git__* edit\nskills: a*\nusers: bo al\nlimits: {max_iterations: 5}",
    }
    own = "tools: r* git__log bash edit\nexecutor: big\nusers: bo eve\n"
    role = find("x", system, {"x": own + "limits: {turn_cost: 9, max_iterations: 2}"})
    assert (role.layer, set(role.tools), role.skills) == ("user", {"read", "git__log"}, ["a*"])
    assert (role.executor, role.users) == ("small", ["bo"])
    assert role.limits == RoleLimits(max_iterations=2, turn_cost=1)


def test_a_users_default_does_not_lift_the_administrators(find):
    role = find("x", {"default": "tools: read"}, {"default": "tools: '*'", "x": "executor: big"})
    assert (role.tools, role.executor) == (["read"], None)


def test_lists_of_users_with_nobody_in_common_leave_only_root(find):
    assert find("sysadmin", {}, {"sysadmin": "users: eve"}).users == ["root"]


def test_a_broken_agent_neither_gives_way_nor_stops_binding(find):
    with pytest.raises(ZinoError, match=r"system layer, agents/default/AGENT\.md: limits"):
        find("x", {"default": "limits: 3"}, {"x": ""})


@pytest.mark.parametrize(("name", "advice"), [("explor", "'explore'"), ("../agents/plan", "lists")])
def test_an_unknown_name_gets_advice(find, name, advice):
    with pytest.raises(ZinoError, match=advice):
        find(name, {}, {})


def test_a_large_folder_is_not_looked_through_for_each_turn(tmp_path, monkeypatch):
    for number in range(30):
        (tmp_path / f"skills/s{number}").mkdir(parents=True)
        (tmp_path / f"skills/s{number}/SKILL.md").write_text("Old.")
    monkeypatch.setattr(layers, "RECHECK_SECONDS", 3600)
    folder = layers.Folder(str(tmp_path), "skill", "system")
    folder.entries()
    (tmp_path / "skills/s0/SKILL.md").write_text("Newer.")
    assert folder.entries()["s0"].description == "Old."
    assert folder.get("s0").description == "Newer."
    monkeypatch.setattr(layers, "RECHECK_SECONDS", 0)
    assert folder.entries()["s0"].description == "Newer."
