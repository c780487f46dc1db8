"""Keeps a user's or folder's agent within what an administrator's allows."""

from dataclasses import astuple, replace
from fnmatch import fnmatchcase
from functools import reduce

from zino_common.roles.role import Role, RoleLimits


def within(own: Role, bounds: list[Role]) -> Role:
    """Its executor is that of the last bound that names one."""
    return reduce(_narrowed, bounds, replace(own, executor=None))


def _narrowed(own: Role, bound: Role) -> Role:
    limits = zip(astuple(own.limits), astuple(bound.limits), strict=True)
    return replace(
        own,
        tools=_common(own.tools, bound.tools),
        skills=_common(own.skills, bound.skills),
        executor=bound.executor or own.executor,
        limits=RoleLimits(*(min(set(pair) - {None}, default=None) for pair in limits)),
        users=_shared(own.users, bound.users),
    )


def _shared(first: list[str], second: list[str]) -> list[str]:
    """An empty list stands for everyone, so two with no name in common leave only root."""
    if not first or not second:
        return first or second
    return [name for name in first if name in second] or ["root"]


def _common(first: list[str] | None, second: list[str] | None) -> list[str] | None:
    """Each pattern that lies wholly within one of the other list. A partial overlap is dropped."""
    if first is None or second is None:
        return second if first is None else first
    kept = [
        pattern
        for these, those in ((first, second), (second, first))
        for pattern in these
        if any(fnmatchcase(pattern, wider) for wider in those)
    ]
    return list(dict.fromkeys(kept))
