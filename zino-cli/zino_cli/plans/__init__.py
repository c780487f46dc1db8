"""Plans at the terminal: the question, the way to zino_plans, and the user's records.

Each is approved here, whatever the daemon says. Every start of zino-cli loads this module.
"""

import os

from zino_plans import SYSTEM_FOLDER

from .. import xdg


def own_folder() -> str:
    return os.path.join(xdg.folder("STATE"), "plans")


def sudo_folder() -> str:
    """That of the user's plans which ran as root."""
    return os.path.join(SYSTEM_FOLDER, str(os.geteuid()))


def marked(suffix: str, *, everyones: bool = False) -> list[str]:
    """The folders of the records with that marker. Only root can read everyone's."""
    folders = [own_folder(), sudo_folder()]
    if everyones and os.geteuid() == 0:
        folders[1:] = names_in(SYSTEM_FOLDER)
    markers = (each for folder in folders for each in names_in(folder) if each.endswith(suffix))
    return [each.removesuffix(suffix) for each in markers]


def names_in(folder: str) -> list[str]:
    try:
        return [os.path.join(folder, name) for name in sorted(os.listdir(folder))]
    except OSError:
        return []
