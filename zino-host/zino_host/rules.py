"""Root's files, and what they allow one user."""

import contextlib
import grp
import os
import pwd
import stat
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from zino_common import files
from zino_common.config import yamlfile
from zino_common.errors import ZinoError, advise
from zino_common.policy.host_access import HOST_READ
from zino_common.typed import Invalid, Shape
from zino_plans.actions import Action

Place = Annotated[
    str, Shape(4000, r"\A(?!.*/\.\.?(/|\Z))/[^*?\x00-\x1f]*\Z", "absolute, with no * or dots")
]
Account = Annotated[str, Shape(300, r"\A\w+:\S+\Z", "SERVICE:ID, such as telegram:12345")]


@dataclass
class Looking:
    users: list[str]
    paths: list[Place] = field(default_factory=list)
    tools: list[str] = field(default_factory=lambda: list(HOST_READ))


@dataclass
class AnyPlan:
    users: list[str]
    paths: list[Place] = field(default_factory=list)


@dataclass
class File:
    look: Looking | None = None
    actions: dict[str, Action] = field(default_factory=dict)
    any_plan: AnyPlan | None = None
    approvers: dict[str, list[Account]] = field(default_factory=dict)


@dataclass
class Rights:
    tools: dict[str, list[str]] = field(default_factory=dict)
    """With the paths of each."""
    actions: dict[str, Action] = field(default_factory=dict)
    plan_paths: list[str] | None = None
    """None unless any plan is allowed."""
    approvers: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def load(folder: Path, account: pwd.struct_passwd) -> Rights:
    rights, taken, names = Rights(), set[str](), {account.pw_name}
    for gid in os.getgrouplist(account.pw_name, account.pw_gid):
        with contextlib.suppress(KeyError):
            names.add(f"@{grp.getgrgid(gid).gr_name}")
    for path in files.entries(folder) if folder.is_dir() else ():
        try:
            if path.suffix == ".yml":
                raise ZinoError("config", f"{path}: only files that end in .yaml are read")
            file = _read(path, taken) if path.suffix == ".yaml" else File()
        except ZinoError as error:
            rights.problems.append(error.message)
            continue
        taken |= file.actions.keys()
        if file.look and names & set(file.look.users):
            for tool in file.look.tools:
                rights.tools.setdefault(tool, []).extend(map(os.path.normpath, file.look.paths))
        if file.any_plan and names & set(file.any_plan.users):
            paths = map(os.path.normpath, file.any_plan.paths)
            rights.plan_paths = [*(rights.plan_paths or []), *paths]
        rights.actions |= {n: each for n, each in file.actions.items() if names & set(each.users)}
        rights.approvers += file.approvers.get(account.pw_name, [])
    return rights


def _read(path: Path, taken: set[str]) -> File:
    require_roots(path)
    document = yamlfile.read(path)
    file = document.decode(File)
    try:
        for tool in file.look.tools if file.look else []:
            if tool not in HOST_READ:
                raise Invalid(
                    f"{tool!r} is not known; {advise(tool, HOST_READ)}", ("look", "tools")
                )
        for name, action in file.actions.items():
            if name in taken:
                raise Invalid("an earlier file has an action of that name", ("actions", name))
            action.validate(name)
    except Invalid as error:
        raise document.mistake(error) from None
    return file


def require_roots(path: Path) -> None:
    """Raises unless it is a regular file that nobody but root could have written or put there."""
    if path.is_symlink() or not path.is_file():
        raise ZinoError("config", f"{path}: must be a regular file; copy it there, don't link it")
    for each in (path, *path.parents, *path.resolve().parents):
        status = each.stat()
        # In a sticky folder above, such as /tmp, nobody can replace what is root's.
        is_safe_above = status.st_mode & stat.S_ISVTX and each not in (path, path.parent)
        if status.st_uid not in (0, os.geteuid()) or (status.st_mode & 0o022 and not is_safe_above):
            advice = f"run `chown root: {each}; chmod go-w {each}`"
            raise ZinoError("config", f"{path}: others than root can write to {each}; {advice}")
