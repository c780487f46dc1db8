import asyncio
from types import SimpleNamespace

import pytest

from zino_common.errors import ZinoError
from zino_common.roles.role import Role
from zino_daemon.authority.role_scope import Part
from zino_daemon.turn.subagents import Children


@pytest.mark.parametrize(
    ("parents", "own", "left"),
    [
        (None, None, None),
        (["a*"], None, ["a*"]),
        (["a*"], ["ab", "b"], ["ab"]),
        (["[!x]*"], ["*"], ["[!x]*"]),
        (["a"], [], []),
    ],
)
def test_a_childs_skills_are_never_more_than_its_parents(parents, own, left):
    parent = Part({}, None, None, role=Role(skills=parents))
    assert Part({}, None, None, parent, Role(skills=own)).skills == left


def test_no_child_starts_once_its_parent_is_ending():
    parent = SimpleNamespace(root=SimpleNamespace(entry=SimpleNamespace(descendants=[])))
    children = Children(parent, None, None)
    asyncio.run(children.end())
    with pytest.raises(ZinoError, match="has ended"):
        children.start(None)
