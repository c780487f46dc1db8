"""A job's definition: checks one, and reads it from jobs/ beside zino.yaml or from a tool call."""

from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

from .. import api, files
from ..config import yamlfile
from ..config.settings import Name
from ..errors import ZinoError
from ..policy import mailboxes
from ..typed import Invalid, decode, decoder
from . import looks, schedule, webhooks


@dataclass
class _JobFile(api.JobDefinition):
    owner: Name = field(kw_only=True)


@dataclass
class JobInFile:
    owner: str
    name: str
    definition: api.JobDefinition
    file: str


@dataclass
class Folder:
    jobs: list[JobInFile] = field(default_factory=list)
    problems: dict[str, str] = field(default_factory=dict)
    """By the path of the file, or of the folder itself."""


def check(definition: api.JobDefinition) -> None:
    """Raises Invalid."""
    schedule.of(definition)
    if definition.workflow and definition.agent:
        raise Invalid("can't go with `agent`; keep one of the two", ("workflow",))
    if len(definition.look) > looks.MAX_LOOKS:
        raise Invalid(f"holds more than {looks.MAX_LOOKS} calls", ("look",))
    for look in definition.look:
        looks.parse(look)
    if len(definition.mail_to) > mailboxes.MAX_RECIPIENTS:
        raise Invalid(f"holds more than {mailboxes.MAX_RECIPIENTS} addresses", ("mail_to",))
    for index, address in enumerate(definition.mail_to):
        try:
            mailboxes.normal(address)
        except ZinoError as error:
            raise Invalid(error.message, ("mail_to", index)) from None
    webhooks.check(definition)
    if any(rule.action == "allow" for rule in definition.rules):
        raise Invalid("can only ask or deny; `policy.rules` can allow", ("rules",))


def has_check(definition: api.JobDefinition) -> bool:
    return bool(definition.check or definition.look)


def spares_repeats(definition: api.JobDefinition) -> bool:
    """Any other job reports each failure, and a program behind its webhook may count on that."""
    return definition.alert or definition.chat


def watched(definition: api.JobDefinition) -> tuple[object, ...]:
    """What a job has seen holds while this stays the same."""
    return definition.check, definition.look, definition.alert


def from_tool_call(arguments: dict[str, Any]) -> api.AddJob:
    keys = ("message", "cron", "every", "at", "timezone", "check", "look", "alert", "mail_to")
    try:
        fields = {key: arguments.get(key) for key in keys} | schedule.from_words(arguments)
        decode(api.JobDefinition, fields)  # So that a mistake is named as the model wrote it.
        return decode(api.AddJob, {"name": arguments.get("name"), "definition": fields})
    except Invalid as error:
        raise ZinoError("bad_request", str(error)) from None


def read(path: Path) -> Folder:
    folder = Folder()
    try:
        found = files.entries(path)
    except FileNotFoundError:
        found = []
    except OSError as error:
        return Folder(problems={str(path): f"cannot read {path}: {error.strerror}"})
    for file in found:
        if file.suffix.lower() in (".yaml", ".yml"):
            try:
                if any(job.name == file.stem for job in folder.jobs):
                    raise ZinoError("config", f"{file}: another file here has the same name")
                folder.jobs.append(_read_file(file))
            except ZinoError as error:
                folder.problems[str(file)] = error.message
    return folder


def _read_file(path: Path) -> JobInFile:
    try:
        decoder(api.PlainName)(path.stem)
    except Invalid as error:
        raise ZinoError("config", f"{path}: its name {error}") from None
    document = yamlfile.read(path)
    if isinstance(at := document.data.get("at"), date):
        document.data["at"] = at.isoformat()
    if isinstance(look := document.data.get("look"), str):
        document.data["look"] = [look]
    fields = vars(document.decode(_JobFile))
    owner = fields.pop("owner")
    definition = api.JobDefinition(**fields)
    try:
        check(definition)
    except Invalid as error:
        raise document.mistake(error) from None
    return JobInFile(owner, path.stem, definition, str(path))
