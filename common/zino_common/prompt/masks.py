"""Keeps what a model was shown in place of a secret from being written over the secret."""

import re
from collections.abc import Callable

from ..errors import ZinoError

MASK = "[held back]"
_MASKS = re.compile(re.escape(MASK) + r"|\{\{secret:[^{}\s]{1,200}\}\}")


def holds_one(text: str) -> bool:
    return bool(_MASKS.search(text))


def require_none_added(old: str, new: str) -> None:
    """For what goes to the host, where a new mask is always a mistake."""
    for mask in set(_MASKS.findall(new)):
        if new.count(mask) > old.count(mask):
            problem = f"{mask} stands for a secret that you weren't shown, and can't be written"
            raise ZinoError("bad_request", f"{problem}; edit only the text around it")


def require_secrets_kept(old: str, new: str, mask_own: Callable[[str], str]) -> None:
    """For a workspace, where a report may quote a mask. `mask_own` hides the tool secrets."""
    if holds_one(new):
        from zino_host_tools.secrets import masked  # Slow to load.

        kept = set(new.splitlines())
        lost = "\n".join(line for line in old.splitlines() if line not in kept)
        if masked(mask_own(lost)) != lost:
            require_none_added(lost, "\n".join(kept.difference(old.splitlines())))
