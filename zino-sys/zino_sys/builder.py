"""Builds the system prompt's sections. The daemon keeps them until an input changes."""

import json
import logging
from dataclasses import replace
from pathlib import Path

from zino_common import files, ops
from zino_common.config import templates
from zino_common.errors import ZinoError
from zino_common.prompt import tokens
from zino_common.prompt.front import System
from zino_common.prompt.parts import Section, Shortcut, Tool, names_of_others
from zino_common.roles.role import Role
from zino_common.wire.peer import Request

from . import listings, shortcuts
from .library import Library

log = logging.getLogger(__name__)

# In the prompt's order: what changes least comes first. Each with its template's variables.
SECTIONS = {
    "personality": (),
    "skill": ("skill", "body"),
    "tools": ("tools",),
    "more-tools": ("more_tools",),
    "environment": ("system", "workspace", "seconds"),
    "skills": ("skills",),
    "agents": ("agents",),
    "instructions": ("instructions",),
    "notes": ("notes",),
    "rules": ("rules",),
}


class Sources:
    """All that is read from files."""

    def __init__(self, folders: list[str]) -> None:
        self.folders = folders
        self.stamp = _stamp(folders)
        self.wording = templates.Wording(folders, SECTIONS)
        self.shortcuts = shortcuts.load(folders)


class Builder:
    _sources: Sources

    def __init__(self, library: Library) -> None:
        self._library = library

    async def configure(self, request: Request, configuration: ops.Configuration) -> None:
        self._sources = Sources(configuration.folders)
        self._library.configure(configuration.folders)

    async def build(self, request: Request, inputs: ops.BuildSystem) -> System:
        skills, agents = await self._roles(request, inputs)
        if inputs.profile == "small":
            lists = {"skills": listings.named(skills, _rest(inputs))}
            of_skills = list(map(shortcuts.of_skill, skills))
        else:
            lists = {"skills": listings.described(skills, _rest(inputs))}
            lists["agents"], of_skills = listings.described(agents, ""), []
        built = _build(self._fresh_sources(), request.ticket.agent, inputs, lists, of_skills)
        return replace(built, lasting=self._library.is_exact)

    async def _roles(
        self, request: Request, inputs: ops.BuildSystem
    ) -> tuple[list[Role], list[Role]]:
        """The skills and agents, each only if there is a tool to call them with."""
        tools = {tool.name for tool in inputs.offered.tools}
        role, usable = inputs.role, self._library.usable
        skills = await usable(request, "skill", role.skills) if "skill" in tools else []
        agents = await usable(request, "agent") if "delegate" in tools else []
        return (
            [skill for skill in skills if (skill.kind, skill.name) != (role.kind, role.name)],
            [agent for agent in agents if agent.name != "default"],
        )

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
    patterns = ("prompts/**/*.md", "agents/*/prompts/**/*.md", shortcuts.FILE)
    paths = [path for pattern in patterns for path in files.layered(folders[1:], pattern)]
    found = ((path, path.stat()) for path in paths if path.exists())
    return [(path, status.st_mtime_ns, status.st_size) for path, status in found]


def _rest(inputs: ops.BuildSystem) -> str:
    can_find = any(tool.name == "find_skill" for tool in inputs.offered.tools)
    return " that find_skill(query) finds" if can_find else ""


def _for_capable(tools: list[Tool]) -> dict[str, str]:
    first = [tool for tool in tools if tool.core and tool.name != "describe_tool"]
    first = first or [tool for tool in tools if tool.core]  # Else it belongs with the list.
    return {
        "tools": "\n".join(map(_schema, first)),
        "more_tools": "\n".join(tool.signature() for tool in tools if tool not in first),
    }


def _for_small(offered: list[Shortcut]) -> dict[str, str]:
    return {
        "tools": "\n".join(each.declared() for each in offered if each.core),
        "more_tools": names_of_others(offered),
    }


def _build(
    sources: Sources,
    agent: str,
    inputs: ops.BuildSystem,
    lists: dict[str, str],
    of_skills: list[Shortcut],
) -> System:
    window, tools, role = inputs.context_tokens, inputs.offered.tools, inputs.role
    small = inputs.profile == "small"
    offered = shortcuts.offered(sources.shortcuts, tools, of_skills, role.body) if small else []
    instructions = "\n\n".join(
        f"## {file.name}\n\n{file.text.strip()}" for file in inputs.instructions
    )
    body = tokens.clip(role.body, window // 2)
    values = {
        **{name: inputs.environment.get(name, "") for name in SECTIONS["environment"]},
        **(_for_small(offered) if small else _for_capable(tools)),
        **lists,
        "skill": role.name if role.kind == "skill" else "",
        "body": body or role.description,
        "instructions": tokens.clip(instructions, window // 4),
        "notes": tokens.clip(
            "\n".join(f"- {note}" for note in inputs.notes_and_rules.notes), window // 8
        ),
        "rules": "\n".join(f"- {rule}" for rule in inputs.notes_and_rules.rules),
    }
    say = sources.wording.of(agent, compact=small)
    sections = [
        Section(name, say(name, **values), tags_only=name in ("tools", "more-tools"))
        for name, variables in SECTIONS.items()
        if all(map(values.get, variables))
    ]
    if role.kind == "agent" and body:
        sections[0] = Section("personality", body)
    return System([section for section in sections if section.text], offered)


def _schema(tool: Tool) -> str:
    parameters = tool.parameters
    if "properties" in parameters:
        parameters = parameters | {"properties": tool.own_properties()}
    described = {"name": tool.name, "description": tool.description, "parameters": parameters}
    return json.dumps(described, ensure_ascii=False, separators=(",", ":"))
