"""Keeps what a model was shown in place of a secret or an erased text from being written back."""

import re

from ..errors import ZinoError

MASK = "[held back]"
FORGOTTEN = "[forgotten]"
_MASKS = re.compile(re.escape(MASK) + r"|\{\{secret:[^{}\s]{1,200}\}\}")


def holds_one(text: str) -> bool:
    return bool(_MASKS.search(text))


def require_none_added(old: str, new: str) -> None:
    """For what goes to the host, where a new mask is always a mistake."""
    for mask in set(_MASKS.findall(new)):
        if new.count(mask) > old.count(mask):
            problem = f"{mask} stands for a secret that you weren't shown, and can't be written"
            raise ZinoError("bad_request", f"{problem}; edit only the text around it")
    require_no_gap(old, new)


def require_no_gap(old: str, new: str) -> None:
    """A model that has a file only from its history may not have all of it."""
    if new.count(FORGOTTEN) > old.count(FORGOTTEN):
        problem = f"{FORGOTTEN} stands for a text that the user erased, and can't be written"
        raise ZinoError("bad_request", f"{problem}; edit only the text around it")
