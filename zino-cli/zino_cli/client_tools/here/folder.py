"""The folder of --here, and what the user adds to it. Nothing in the folder has a say."""

import contextlib
import hashlib
import os
import pwd
import re
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from zino_common.errors import ZinoError
from zino_common.ops.here import Folder

from ...errors import os_errors
from ...terminal.output import visible
from ...user_files.folders import config_folder, state_folder

SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
"""The user's PATH may lead into the folder."""

_GIT_SECONDS = 20
_KERNEL_PATHS = ("/proc", "/sys", "/dev")
_SANDBOX_PATHS = ("/workspace", "/packages", "/skills", "/instruments", "/run")


@dataclass
class _Settings:
    toolchains: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)


def current() -> Path:
    with os_errors("usage", "cannot find the current folder"):
        path = Path.cwd()
    problem = _problem(path)
    if ".git" in path.parts:
        problem = "it is Git's own"
    if path.is_relative_to(_real(config_folder())) or path.is_relative_to(state()):
        problem = "it is ZINO's own"
    if problem:
        raise ZinoError("usage", f"--here refuses {visible(str(path))}: {problem}; cd to a project")
    return path


def channel() -> str:
    path = current()
    name = re.sub(r"[^\w.-]+", "-", path.name)[:60]
    return f"here:{name}:{hashlib.sha256(bytes(path)).hexdigest()[:10]}"


def state() -> Path:
    return _real(state_folder().parent) / "zino/here"


def described(toolchains: list[str]) -> Folder:
    path, settings = current(), _settings()
    listed = [config_folder() / os.path.expanduser(each) for each in settings.toolchains]
    shown = dict.fromkeys(_toolchain(each, path) for each in [*toolchains, *map(str, listed)])
    environment = {name: os.path.expanduser(text) for name, text in settings.environment.items()}
    return Folder(str(path), list(shown), environment, _git_user(), _git_hooks(path))


def _settings() -> _Settings:
    if not os.path.lexists(path := config_folder() / "here.yaml"):
        return _Settings()
    from zino_common.config import yamlfile
    from zino_common.typed import Invalid

    document = yamlfile.read(path)
    settings = document.decode(_Settings)
    for name, text in settings.environment.items():
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) or "\0" in text:
            raise document.mistake(Invalid("is no variable", ("environment", name)))
    if any("\0" in each for each in settings.toolchains):
        raise document.mistake(Invalid("must be paths", ("toolchains",)))
    return settings


def _toolchain(named: str, project: Path) -> str:
    path = _real(named)
    problem = _problem(path)
    if not os.path.isdir(path):
        problem = "there is no such folder"
    elif path.is_relative_to(project):
        problem = "it lies in the current folder, which the sandbox has already"
    elif str(path) == "/tmp" or any(map(path.is_relative_to, _SANDBOX_PATHS)):
        problem = problem or "the sandbox has its own"
    elif ":" in str(path):
        problem = "PATH can't hold a colon"
    if problem:
        raise ZinoError("usage", f"{visible(named)} can't be a toolchain: {problem}")
    return str(path)


def _problem(path: Path) -> str | None:
    """Why no sandbox may see it."""
    homes = {_real("~")}
    with contextlib.suppress(KeyError):  # A user need not have an account.
        homes.add(_real(pwd.getpwuid(os.getuid()).pw_dir))
    if path == path.parent:
        return "it is the whole system"
    if path in homes:
        return "it is your home folder"
    if any(home.is_relative_to(path) for home in homes):
        return "it holds your home folder"
    if any(own.is_relative_to(path) for own in (_real(config_folder()), state())):
        return "it holds your ZINO settings or snapshots"
    if any(map(path.is_relative_to, _KERNEL_PATHS)) or str(path) == "/run":
        return "it is the system's own"
    if os.fsdecode(bytes(path)) != bytes(path).decode(errors="replace"):
        return "its name is not UTF-8"
    return None


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))


def _git_user() -> dict[str, str]:
    said = _git(Path("/"), "config", "--null", "--get-regexp", r"^user\.(name|email)$")
    pairs = (each.partition("\n") for each in said.split("\0") if each)
    return {key.removeprefix("user."): value for key, _, value in pairs}


def _git_hooks(project: Path) -> str | None:
    said = _git(project, "rev-parse", "--git-path", "hooks").removesuffix("\n")
    return str(project / said) if said else None


def _git(place: Path, *words: str) -> str:
    """What it prints, which is nothing if it fails or isn't installed."""
    if (git := shutil.which("git", path=SYSTEM_PATH)) is None:
        return ""
    try:
        done = subprocess.run([git, "-C", place, *words], capture_output=True, timeout=_GIT_SECONDS)
    except subprocess.TimeoutExpired:
        problem = f"git {words[0]} gave no answer in {_GIT_SECONDS} seconds"
        raise ZinoError("timeout", f"{problem}; check Git's configuration") from None
    return done.stdout.decode(errors="replace")
