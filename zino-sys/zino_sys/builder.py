"""Builds the system prompt's sections, again only when one of its inputs has changed."""

import json
import logging
import re
from pathlib import Path
from typing import Any

from zino_common import files, ops, templates
from zino_common.errors import ZinoError
from zino_common.operation import Nothing
from zino_common.peer import Request
from zino_common.prompt import COMPACT_WINDOW, Section, Tool

from . import skills

log = logging.getLogger(__name__)

# In the prompt's order: what changes least comes first. Each with its template's variables.
SECTIONS = {
    "personality": (),
    "tools": ("tools",),
    "more-tools": ("more_tools",),
    "environment": ("system", "workspace", "seconds"),
    "skills": ("skills",),
    "notes": ("notes",),
}
_CACHED_PROMPTS = 256


class Sources:
    """All that is read from files."""

    def __init__(self, folders: list[str]) -> None:
        self.folders = folders
        self.stamp = _stamp(folders)
        self.skills = skills.listing(folders)
        self.templates = {
            (name, compact): templates.load(folders, name, variables, compact=compact)
            for name, variables in SECTIONS.items()
            for compact in (False, True)
        }
        self.built: dict[str, ops.System] = {}


class Builder:
    _sources: Sources

    async def configure(self, request: Request, configuration: ops.Configuration) -> Nothing:
        self._sources = Sources(configuration.folders)
        return Nothing()

    async def build(self, request: Request, inputs: ops.BuildSystem) -> ops.System:
        sources = self._fresh_sources()
        key = repr(inputs)
        if key not in sources.built:
            if len(sources.built) >= _CACHED_PROMPTS:
                sources.built.clear()
            sources.built[key] = _build(sources, inputs)
        return sources.built[key]

    def _fresh_sources(self) -> Sources:
        if (stamp := _stamp(self._sources.folders)) != self._sources.stamp:
            try:
                self._sources = Sources(self._sources.folders)
            except ZinoError as error:
                log.error("keeping the prompt as it was: %s", error)
                self._sources.stamp = stamp
        return self._sources


def _stamp(folders: list[str]) -> list[tuple[Path, int, int]]:
    """Changes when a file does. The first folder is the shipped one, which only upgrades change."""
    paths = files.layered(folders[1:], "prompts/**/*.md") + files.layered(
        folders[1:], skills.PATTERN
    )
    found = ((path, path.stat()) for path in paths if path.exists())
    return [(path, status.st_mtime_ns, status.st_size) for path, status in found]


def _build(sources: Sources, inputs: ops.BuildSystem) -> ops.System:
    compact = inputs.context_tokens <= COMPACT_WINDOW
    tools = inputs.catalogue.tools
    core, more = [t for t in tools if t.core], [t for t in tools if not t.core]
    values = {
        **inputs.catalogue.environment,
        "tools": "\n".join(map(_signature if compact else _schema, core)),
        "more_tools": ", ".join(t.name for t in more)
        if compact
        else "\n".join(map(_signature, more)),
        # A skill is read with a tool.
        "skills": sources.skills if tools else "",
        "notes": "\n".join(f"- {note}" for note in inputs.notes),
    }
    sections = [
        Section(name, sources.templates[name, compact].fill(values), tags_only=name == "tools")
        for name, variables in SECTIONS.items()
        if all(map(values.get, variables))
    ]
    return ops.System([section for section in sections if section.text])


def _schema(tool: Tool) -> str:
    described = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
    return json.dumps({"type": "function", "function": described}, ensure_ascii=False)


def _signature(tool: Tool) -> str:
    """One line, for a tool that is only listed, or for a small model, which does better with it."""
    properties: dict[str, Any] = tool.parameters.get("properties", {})
    required = tool.parameters.get("required", [])
    optional = [] if tool.core else [f"{name}?" for name in properties if name not in required]
    summary = re.split(r"(?<=\.)\s", tool.description, maxsplit=1)[0][:160]
    return f"- {tool.name}({', '.join(required + optional)}): {summary}"
