"""Projects as wholes. One exists for as long as something lies in it."""

from dataclasses import field

from ..config.settings import Name
from ..errors import ZinoError
from ..lazy import dataclass
from ..wire.operation import Op, Repeatable
from .scope import Whose


@dataclass
class ListProjects(Whose):
    channel_id: Name | None = field(default=None, kw_only=True)
    """Naming a shared channel means its group's projects, and not the user's own."""


@dataclass
class Project:
    project: str
    channels: int = 0
    memories: int = 0
    """Exchanges, facts and solutions."""
    documents: int = 0
    notes: int = 0
    rules: int = 0


@dataclass
class Projects:
    projects: list[Project]


@dataclass
class NamedProject(ListProjects):
    project: Name
    """It has no default, as a slip would cost all of that one."""


@dataclass
class RenameProject(NamedProject):
    to: Name


def no_such_project(name: str) -> ZinoError:
    return ZinoError("not_found", f"you have no project {name!r}; `zino-cli projects` lists them")


PROJECTS = Repeatable("project.list", ListProjects, Projects, "Your projects, by name.", seconds=60)
PROJECT_RENAME = Op(
    "project.rename", RenameProject, Project, "Give a project another name.", seconds=600
)
PROJECT_DELETE = Op(
    "project.delete", NamedProject, Project, "Erase a project, with its channels.", seconds=3600
)
