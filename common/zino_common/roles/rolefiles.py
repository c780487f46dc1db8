"""AGENT.md and SKILL.md: loaded leniently and linted strictly, by one reading. No I/O."""

import re
from collections.abc import Mapping

from ..errors import ZinoError, brief, closest
from ..prompt.parts import Exchange
from ..prompt.record import Text
from ..typed import Invalid, Source, decode
from . import frontmatter, toolnames
from .frontmatter import Value
from .role import Layer, Role, RoleKind, RoleLimits

MAIN_FILE = {"agent": "AGENT.md", "skill": "SKILL.md"}
EXCHANGES_FILE = "EXCHANGES.md"
MAX_FILE = 256 * 1024
MAX_DESCRIPTION = 1024
MAX_NAMES = 200
MAX_EXCHANGES = 8

_RESTRICTIONS = ("tools", "skills", "executor", "limits", "users")
_RESTRICTION = re.compile(rf"({'|'.join(_RESTRICTIONS)}) ?[:=]")
_KEYS = {
    "agent": ("name", "description", "model", *_RESTRICTIONS),
    "skill": ("name", "description", "license", "compatibility", "metadata", "allowed-tools"),
}
_USABLE_NAME = re.compile(r"\w[\w.+-]{0,99}")
_STRICT_NAME = re.compile(r"(?=.{1,64}\Z)[^\W_]+(?:-[^\W_]+)*")
_QUALIFIER = re.compile(r"\((?>[^()]|\([^()]*+\))*+\)")
_WORD = re.compile(r"[\w.@*$+-]{1,200}")
_SPEAKER = re.compile(r"^#{1,3} +(user|assistant):? *$", re.IGNORECASE | re.MULTILINE)


def read(kind: RoleKind, folder_name: str, files: Mapping[str, bytes], layer: Layer) -> Role:
    """`files` are by their path in the folder. Raises ZinoError only if it can't be read."""
    return _RoleParser(kind, folder_name, files).role(layer)


def lint(kind: RoleKind, folder_name: str, files: Mapping[str, bytes]) -> list[str]:
    """Every deviation from the format, and the reason if it can't be read."""
    parser = _RoleParser(kind, folder_name, files)
    try:
        parser.role("user")
    except ZinoError as error:
        return [error.message]
    return [f"{parser.place}: {problem}" for problem in dict.fromkeys(parser.problems)]


def is_read(kind: RoleKind, path: str) -> bool:
    """Whether this file of a folder is one that `read` looks at."""
    return path.lower() in (MAIN_FILE[kind].lower(), EXCHANGES_FILE.lower())


def is_name(name: str) -> bool:
    return bool(_USABLE_NAME.fullmatch(name))


class _RoleParser:
    def __init__(self, kind: RoleKind, name: str, files: Mapping[str, bytes]) -> None:
        self.kind, self.name, self.files = kind, name, files
        self.place = f"{kind}s/{name[:100]}/{MAIN_FILE[kind]}"
        self.problems: list[str] = []
        self.fields: dict[str, Value] = {}
        self.run_on: list[str] = []

    def role(self, layer: Layer) -> Role:
        try:
            role = Role(self.kind, self.name, layer, body=self._page())
            role.description = self._description(role.body)
            (self._agent if self.kind == "agent" else self._skill)(role)
            role.examples = self._exchanges()
        except ZinoError as error:
            raise ZinoError("config", f"{self.place}: {error.message}") from None
        return role

    def _file(self, wanted: str) -> bytes | None:
        found = min((path for path in self.files if path.lower() == wanted.lower()), default=None)
        if found is None:
            return None
        if found != wanted:
            self.problems.append(f"the file is named {found}; rename it to {wanted}")
        if len(self.files[found]) > MAX_FILE:
            raise ZinoError("config", f"{found} is over 256 KiB; move text to other files")
        return self.files[found]

    def _page(self) -> str:
        if not is_name(self.name):
            raise ZinoError("config", "rename its folder to letters, digits and hyphens")
        if (data := self._file(MAIN_FILE[self.kind])) is None:
            raise ZinoError("config", "is missing; add it, or remove the folder")
        if not data.strip():
            raise ZinoError("config", "is empty; give it a description and instructions")
        page = frontmatter.parse(data)
        self.problems += page.problems
        self.run_on = page.run_on
        for key, value in page.fields.items():
            if key not in _KEYS[self.kind]:
                match = closest(key, _KEYS[self.kind]) if len(self.fields) < 50 else None
                advice = f"did you mean {match!r}?" if match else "remove it"
                if self.kind == "skill" and not match:
                    advice = "move it under `metadata`"
                self.problems.append(f"unknown key {key!r}; {advice}")
            spelling = re.sub(r"(?<=[a-z])(?=[A-Z])|[_ ]", "-", key).lower()
            self.fields[spelling] = value
        self._check_name()
        return page.body

    def _check_name(self) -> None:
        if not _STRICT_NAME.fullmatch(self.name) or self.name != self.name.lower():
            self.problems.append("its name must be up to 64 lower-case letters, digits and hyphens")
        given = self._text("name")
        if given != self.name and (given or self.kind == "skill"):
            fault = f"is {brief(given)}" if given else "is missing"
            self.problems.append(f"name: {fault}; make it {self.name!r}, as the folder is")

    def _text(self, key: str) -> str:
        value = self.fields.get(key, "")
        if not isinstance(value, str):
            form = "a list" if isinstance(value, list) else "a map"
            self.problems.append(f"{key}: is {form}; make it a string")
        return " ".join(_flat(value).split())

    def _description(self, body: str) -> str:
        text = self._text("description")
        if not text:
            self.problems.append("description: is missing; say what it does and when to use it")
            lines = [line for line in body.split("\n") if line.strip()]
            text = next((line for line in lines if line[0] != "#"), "".join(lines[:1]).lstrip("#"))
        elif len(text) > MAX_DESCRIPTION:
            self.problems.append(f"description: is over {MAX_DESCRIPTION} characters; shorten it")
        if not text and self.kind == "skill":
            raise ZinoError("config", "is empty; give it a description and instructions")
        return "".join(filter(str.isprintable, " ".join(text.split())[:MAX_DESCRIPTION]))

    def _agent(self, role: Role) -> None:
        # To pass over a restriction would give the agent more than its author meant.
        for key in list(self.fields)[:MAX_NAMES]:
            if key not in (*_KEYS["agent"], "allowed-tools"):
                meant = "tools" if key.endswith("tools") else closest(key, _RESTRICTIONS)
                if meant:
                    raise ZinoError("config", f"unknown key {key!r}; use {meant!r} in its place")
        if not self.fields and any(map(_RESTRICTION.match, role.body.split("\n"))):
            raise ZinoError("config", "its keys are read as text; begin it with a `---` line")
        for line in self.run_on:
            if stray := _RESTRICTION.match(line):
                advice = f"write `{stray[1]}: ...`, indented like the other keys"
                raise ZinoError("config", f"{brief(line)} continues the line above; {advice}")
        model = self._text("model")
        role.model = None if model in ("", "inherit") else model
        role.executor = self._text("executor") or None
        role.tools = self._tools("tools" if "tools" in self.fields else "allowed-tools")
        role.skills = self._names("skills")
        users = self._names("users")
        role.users = ["root"] if users == [] else users or []
        try:
            role.limits = decode(RoleLimits, self.fields.get("limits") or {}, Source.FILE)
        except Invalid as error:
            raise ZinoError("config", f"limits: {error}") from None

    def _skill(self, role: Role) -> None:
        self._text("license")
        self._text("allowed-tools")
        if len(self._text("compatibility")) > 500:
            self.problems.append("compatibility: is over 500 characters; shorten it")
        metadata = self.fields.get("metadata") or {}
        if not isinstance(metadata, dict):
            self.problems.append("metadata: must be a map of strings")
            metadata = {}
        for key, value in metadata.items():
            if not isinstance(value, str):
                self.problems.append(f"metadata.{key}: is nested; make it a string")
        inline = metadata.get("inline", self.fields.get("inline", ""))
        role.inline = _flat(inline).lower() in ("true", "yes", "on", "1")
        role.tools = self._tools("allowed-tools" if "allowed-tools" in self.fields else "tools")

    def _names(self, key: str) -> list[str] | None:
        """A list, or words between commas or spaces. None if the key has no value."""
        value = self.fields.get(key, "")
        if value == "":
            return None
        if isinstance(value, dict):
            value = [name for name, wanted in value.items() if wanted in ("true", "yes", "allow")]
        text, qualified = _QUALIFIER.subn(" ", _flat(value))
        if qualified:
            self.problems.append(
                f"{key}: what stands in brackets is not enforced; use a policy rule for that"
            )
        names = list(dict.fromkeys(re.findall(r"""[^\s,;"'“”\[\]]+""", text)))
        if len(names) > MAX_NAMES:
            raise ZinoError("config", f"{key}: has over {MAX_NAMES} names; use patterns with *")
        if odd := [name for name in names if not _WORD.fullmatch(name)]:
            self.problems.append(f"{key}: {brief(odd[0])} is no name or pattern; remove it")
        return [name for name in names if name not in odd]

    def _tools(self, key: str) -> list[str] | None:
        if (names := self._names(key)) is None:
            return None
        return list(dict.fromkeys(found for name in names for found in toolnames.patterns(name)))

    def _exchanges(self) -> list[Exchange]:
        if (data := self._file(EXCHANGES_FILE)) is None:
            return []
        _, *parts = _SPEAKER.split(frontmatter.text_of(data))
        exchanges: list[Exchange] = []
        for speaker, text in zip(parts[::2], map(str.strip, parts[1::2]), strict=True):
            if speaker.lower() == "user":
                exchanges.append(Exchange(text))
            elif exchanges and text:
                exchanges[-1].steps.append(Text(text))
        whole = [each for each in exchanges if each.message and each.steps][:MAX_EXCHANGES]
        if not whole or 2 * len(whole) != len(parts[::2]):
            self.problems.append(
                f"{EXCHANGES_FILE} must hold 1 to {MAX_EXCHANGES} pairs of sections, "
                "`## User` and then `## Assistant`"
            )
        return whole


def _flat(value: Value) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_flat(each)}" for key, each in value.items())
    return value if isinstance(value, str) else ", ".join(map(_flat, value))
