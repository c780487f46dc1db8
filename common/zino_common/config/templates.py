"""The templates in prompts/: text with {{variables}}, of which an unknown one is an error."""

import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from .. import files
from ..errors import ZinoError, advise

Say = Callable[..., str]
"""Takes a template's name, and its variables by keyword."""

_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")


def load(folders: list[str], name: str, variables: Collection[str], *, compact: bool) -> str:
    """The last folder's template. One without a compact twin serves small models too."""
    places = ("prompts/compact", "prompts") if compact else ("prompts",)
    paths = (Path(folder, place, f"{name}.md") for folder in reversed(folders) for place in places)
    path = next(path for path in paths if path.exists())
    text = files.read_text(path)
    for match in _VARIABLE.finditer(text):
        if match[1] not in variables:
            line = text.count("\n", 0, match.start()) + 1
            advice = advise(match[1], variables) if variables else "this template has none"
            raise ZinoError("config", f"{path}:{line}: unknown variable {match[1]!r}; {advice}")
    return text


class Wording:
    """A service's templates, all read and checked at once. An agent's own lie in its folder."""

    def __init__(self, folders: list[str], variables: Mapping[str, Collection[str]]) -> None:
        agents = {path.parent.name for path in files.layered(folders, "agents/*/prompts")}
        self._templates = {
            (agent, name, compact): load(_with_agent(folders, agent), name, known, compact=compact)
            for agent in (None, *agents)
            for name, known in variables.items()
            for compact in (False, True)
        }

    def of(self, agent: str, *, compact: bool = False) -> Say:
        def say(name: str, /, **values: str) -> str:
            usual = self._templates[None, name, compact]
            text = self._templates.get((agent, name, compact), usual)
            # In one pass, so that braces inside a value stay as they are.
            return _VARIABLE.sub(lambda match: values[match[1]], text).strip()

        return say


def _with_agent(folders: list[str], agent: str | None) -> list[str]:
    return folders + [f"{folder}/agents/{agent}" for folder in folders if agent]
