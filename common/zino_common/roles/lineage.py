"""What a role keeps of the rights of those above it: a child never has more than its parent."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from ..config.settings import Limits
from .role import Role


@dataclass
class Lineage:
    roles: list[Role]
    """A turn's own, then its parent's, up to that of the turn that the user started."""

    @property
    def agents(self) -> list[str]:
        """The policy must allow a call for each. A user's agent can't borrow a name's rights."""
        agents = [role for role in self.roles if role.kind == "agent"]
        own = ["default"] * any(role.layer in ("user", "folder") for role in agents)
        return list(dict.fromkeys([role.name for role in agents] + own))

    @property
    def executor(self) -> str | None:
        """Always the first turn's, since another's might reach further."""
        return self.roles[-1].executor

    @property
    def skills(self) -> list[str] | None:
        lists = [role.skills for role in self.roles if role.skills is not None]
        patterns = dict.fromkeys(pattern for each in lists for pattern in each)
        # Only `*` can be trusted to cover all that another pattern does.
        plain = [[p for p in each if "?" not in p and "[" not in p] for each in lists]
        pairs = list(zip(lists, plain, strict=True))
        kept = [p for p in patterns if all(p in a or in_all(p, [b]) for a, b in pairs)]
        return kept if lists else None

    def has_skill(self, name: str) -> bool:
        return in_all(name, (role.skills for role in self.roles))

    def has_tool(self, name: str) -> bool:
        return in_all(name, (role.tools for role in self.roles))

    def limits(self, general: Limits) -> Limits:
        for role in self.roles:
            if own := {key: value for key, value in vars(role.limits).items() if value is not None}:
                general = replace(
                    general, **{k: min(v, getattr(general, k)) for k, v in own.items()}
                )
        return general


def in_all(name: str, lists: Iterable[list[str] | None]) -> bool:
    return all(each is None or any(fnmatchcase(name, p) for p in each) for each in lists)
