"""Turns the tools on offer into those that a small model is shown, by shortcuts.yaml."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from zino_common.config import yamlfile
from zino_common.prompt.parts import Example, Intent, PlanForm, Shortcut, Tool
from zino_common.roles.role import Role
from zino_common.typed import Invalid

FILE = "shortcuts.yaml"

FEW = 6
"""So many can all be in every prompt."""
_DESCRIPTION_CHARACTERS = 400
_NAME = re.compile(r"[A-Za-z][\w-]{0,63}", re.ASCII)
_WORD = re.compile(r"[^\W\d_]{4,}")
_STEM = 5
_COMMON = re.compile(
    "about|after|also|before|does|each|file|from|give|have|into|make|more|only|other|some|such|than"
    "|that|the[a-z]+|this|tool|use[a-z]*|using|what|when|where|which|will|with|your"
)


@dataclass
class Definition:
    tool: str
    description: str | None = None
    """None stands for the tool's own, with its own parameters."""
    arguments: dict[str, str] = field(default_factory=dict)
    """Those of the tool's that the model gives, each with what it is. `NAME?` is optional."""
    fixed: dict[str, Any] = field(default_factory=dict)
    core: bool = False
    cues: list[str] = field(default_factory=list)
    for_logs: bool = False
    intent: Intent | None = None
    builds: PlanForm | None = None
    examples: list[Example] = field(default_factory=list)


def load(folders: list[str]) -> dict[str, Definition]:
    """A later folder's replace their namesakes, and `NAME: null` removes one."""
    found: dict[str, Definition | None] = {}
    for path in filter(Path.exists, (Path(folder, FILE) for folder in folders)):
        document = yamlfile.read(path)
        defined = document.decode(dict[str, Definition | None])
        for name, definition in defined.items():
            if not _NAME.fullmatch(name):
                raise document.mistake(Invalid("is no name for a tool", (name,)))
            for number, cue in enumerate(definition.cues if definition else ()):
                try:
                    re.compile(cue)
                except re.error as error:
                    problem = f"is not a regular expression: {error}"
                    raise document.mistake(Invalid(problem, (name, "cues", number))) from None
        found |= defined
    return {name: definition for name, definition in found.items() if definition}


def offered(
    definitions: dict[str, Definition], tools: list[Tool], of_skills: list[Shortcut], role: str
) -> list[Shortcut]:
    """Each tool has at least one. `role` is the agent's or skill's text, which may name tools."""
    by_name = {tool.name: tool for tool in tools}
    made = [
        _made(name, definition, by_name[definition.tool])
        for name, definition in definitions.items()
        if definition.tool in by_name
        and (name == definition.tool or name not in by_name)
        and _fits(definition, by_name[definition.tool])
    ]
    covered = {shortcut.tool for shortcut in made}
    made += [_of_tool(tool) for tool in tools if tool.name not in covered]
    few = len(made) <= FEW or not any(shortcut.core for shortcut in made)
    quoted = set(re.findall(r"(?<=`)\w+(?=`)|\w+_\w+", role))
    made = [
        replace(each, core=True) if each.name in quoted or (few and place < FEW) else each
        for place, each in enumerate(made)
    ]
    taken = {shortcut.name for shortcut in made} | set(by_name)
    return made + [shortcut for shortcut in of_skills if shortcut.name not in taken]


def of_skill(skill: Role) -> Shortcut:
    """ZINO's own are long procedures, and go only with a message that names them."""
    parameters = {"type": "object", "properties": {"request": {"type": "string"}}}
    description = skill.description[:_DESCRIPTION_CHARACTERS]
    cues = _cues(skill.name, "" if skill.layer == "shipped" else description)
    return Shortcut(
        skill.name, description, parameters, "skill", {"name": skill.name}, False, cues, 2
    )


def _fits(definition: Definition, tool: Tool) -> bool:
    """A client or an administrator may have put another tool in the place of the usual one."""
    if definition.description is None:
        return True
    if definition.builds:
        return "steps" in tool.parameters.get("properties", {})
    given = {name.removesuffix("?") for name in definition.arguments} | set(definition.fixed)
    known = set(tool.parameters.get("properties", {}))
    return set(tool.parameters.get("required", [])) <= given <= known


def _made(name: str, definition: Definition, tool: Tool) -> Shortcut:
    properties = {}
    for argument, meaning in definition.arguments.items():
        own = tool.parameters.get("properties", {}).get(argument := argument.removesuffix("?"), {})
        own = {"type": "string"} if definition.builds else own
        properties[argument] = {key: own[key] for key in ("type", "enum", "items") if key in own}
        properties[argument] |= {"description": meaning} if meaning else {}
    parameters: dict[str, Any] = {"type": "object", "properties": properties}
    if required := [argument for argument in definition.arguments if not argument.endswith("?")]:
        parameters["required"] = required
    return Shortcut(
        name,
        definition.description or tool.description,
        parameters if definition.description else tool.parameters,
        tool.name,
        definition.fixed,
        definition.core,
        definition.cues,
        examples=definition.examples,
        for_logs=definition.for_logs,
        intent=definition.intent,
        builds=definition.builds,
    )


def _of_tool(tool: Tool) -> Shortcut:
    cues = _cues(tool.name, tool.description[:_DESCRIPTION_CHARACTERS])
    definition = Definition(tool.name, core=tool.core, cues=cues, examples=tool.examples)
    return replace(_made(tool.name, definition, tool), least_cues=2)


def _cues(name: str, description: str) -> list[str]:
    """Two must be found: the whole name counts twice, and each telling word once."""
    whole = r"\b" + r"[\W_]*".join(map(re.escape, re.split(r"[\W_]+", name))) + r"\b"
    words = _WORD.findall(f"{name} {description}".lower()) if description else []
    stems = {word.removesuffix("s")[:_STEM] for word in words if not _COMMON.fullmatch(word)}
    return [whole, whole, *(rf"\b{stem}" for stem in sorted(stems))]
