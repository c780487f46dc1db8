"""Lists of agents and skills for the prompt, whose size doesn't grow with their number."""

from collections.abc import Iterable
from typing import get_args

from zino_common.roles.role import Layer, Role

LIST_BYTES = 1600
COMPACT_BYTES = 72
_DESCRIPTION_BYTES = (400, 200, 100)


def described(roles: list[Role], rest: str) -> str:
    """All, with descriptions as long as there is room for, or else some and `rest`."""
    nearest = _nearest_first(roles)[: LIST_BYTES // 4]
    for size in _DESCRIPTION_BYTES:
        lines = _fitting((line(role, size) for role in nearest), LIST_BYTES)
        if len(lines) == len(roles):
            return "\n".join(lines)
    return "\n".join([*lines, f"And {len(roles) - len(lines)} more{rest}."])


def named(roles: list[Role], rest: str) -> str:
    names = _fitting((role.name for role in _nearest_first(roles)), COMPACT_BYTES)
    return ", ".join(names if len(names) == len(roles) else [*names, f"more{rest}"])


def line(role: Role, size: int) -> str:
    text = role.description.encode()[:size].decode(errors="ignore")
    return f"- {role.name}: {text}{'' if text == role.description else '…'}"


def _nearest_first(roles: list[Role]) -> list[Role]:
    order = get_args(Layer)
    return sorted(roles, key=lambda role: -order.index(role.layer))


def _fitting(texts: Iterable[str], room: int) -> list[str]:
    kept = []
    for text in texts:
        if (room := room - len(text.encode()) - 2) < 0:
            break
        kept.append(text)
    return kept
