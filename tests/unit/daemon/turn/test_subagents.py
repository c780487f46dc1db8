import asyncio
from types import SimpleNamespace

import pytest

from zino_common.errors import ZinoError
from zino_common.roles.lineage import Lineage
from zino_common.roles.role import Role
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
    assert Lineage([Role(skills=own), Role(skills=parents)]).skills == left


def test_no_child_starts_once_its_parent_is_ending():
    children = Children(None, SimpleNamespace(descendants=[]), None, None)
    asyncio.run(children.end())
    with pytest.raises(ZinoError, match="has ended"):
        children.start(None)
