"""The packages that last for a project, and the named grants that let a call install them."""

import asyncio
import re
from pathlib import Path
from urllib.parse import urlsplit

from zino_common.config.settings import Tools
from zino_common.errors import ZinoError
from zino_common.policy import hosts

from . import bubblewrap, sandbox
from .bubblewrap import Job, Mount

PYTHON, NPM = "python-packages", "npm"
FOLDERS = {PYTHON: "/packages/python", NPM: "/packages/npm"}

# Where a command can begin: in a script, or in a string or a list that some code runs.
_COMMAND = (
    r"""(?:^|[;&|(]|\(f?["']|\[["']|\b(?:then|do|if|sudo|time)\s|-m["',]{0,2})[ \t"']{0,40}"""
)
_GAP = r"""["', \t]{1,40}"""
_OPTIONS = rf"(?:-[\w=-]{{1,40}}{_GAP}){{0,5}}"
_RUNS = {
    PYTHON: rf"{_COMMAND}(?:/usr/bin/)?pip[\d.]{{0,5}}{_GAP}{_OPTIONS}(?:un)?install\b",
    NPM: rf"{_COMMAND}npm{_GAP}{_OPTIONS}(?:install|i|ci|add|update)\b",
}

_ASK_PIP = """\
from pip._internal.commands import create_command
from pip._internal.models.index import PyPI
options, _ = create_command("install").parse_args([])
print(options.index_url, "https://" + PyPI.file_storage_domain)"""
_QUESTIONS = {
    PYTHON: ["python3", "-Ic", _ASK_PIP],
    NPM: ["npm", "--no-update-notifier", "config", "get", "registry"],
}
_SYSTEM_SETTINGS = ("/etc/pip.conf", "/etc/xdg/pip/pip.conf", "/etc/npmrc")
_QUESTION_SECONDS = 15


def installed_by(code: str) -> list[str]:
    """The grants that this code visibly needs. Only a convenience: the mount is what decides."""
    return [name for name, pattern in _RUNS.items() if re.search(pattern, code, re.MULTILINE)]


def hint(output: str, held: list[str]) -> str | None:
    """What to do about a write to the packages that failed."""
    for name, folder in FOLDERS.items():
        if name not in held and folder in output and re.search("(?i)read-only file", output):
            return f'[{folder} is read-only; to install, call again with "grants": ["{name}"]]'
    return None


class Registries:
    """Where packages come from: as configured, or else as the installed pip and npm say."""

    def __init__(self, settings: Tools) -> None:
        self.settings = settings
        self.names = list(dict.fromkeys([*FOLDERS, *settings.grants]))
        self._configured = {PYTHON: settings.python_index, NPM: settings.npm_registry}
        self._asked: dict[str, asyncio.Task[list[str]]] = {}

    async def hosts(self) -> dict[str, list[str]]:
        names = [name for name in FOLDERS if name not in self.settings.grants]
        found = zip(names, await asyncio.gather(*map(self._urls, names)), strict=True)
        return {name: list(map(_host, urls)) for name, urls in found} | self.settings.grants

    async def environment(self, held: list[str]) -> dict[str, str]:
        python, npm = FOLDERS[PYTHON], FOLDERS[NPM]
        variables = {
            "PATH": f"{bubblewrap.PATH}:{python}/bin:{npm}/bin",
            # pip turns to the user's folder by itself, as the system's is read-only.
            "PYTHONUSERBASE": python,
            "PIP_BREAK_SYSTEM_PACKAGES": "1",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "PIP_NO_CACHE_DIR": "1",
            "PIP_PROGRESS_BAR": "off",
            "NODE_PATH": f"{npm}/lib/node_modules",
            "npm_config_prefix": npm,
            "npm_config_cache": "/tmp/npm",
            "npm_config_update_notifier": "false",
        }
        for name, variable in ((PYTHON, "PIP_INDEX_URL"), (NPM, "npm_config_registry")):
            if (name in held or self._configured[name]) and (urls := await self._urls(name)):
                url = urlsplit(urls[0])
                place = url.netloc.rpartition("@")[2]  # A password must not enter the sandbox.
                variables[variable] = url._replace(netloc=place).geturl()
                if name == PYTHON and url.scheme == "http":
                    variables["PIP_TRUSTED_HOST"] = place
                if url.hostname == "localhost":  # The host's, then, and not the sandbox's.
                    variables |= dict.fromkeys(("no_proxy", "NO_PROXY"), "sandbox,0.0.0.0")
        return variables

    async def _urls(self, name: str) -> list[str]:
        """The index first."""
        if url := self._configured[name]:
            return [url]
        if name not in self._asked:
            self._asked[name] = asyncio.create_task(_ask(_QUESTIONS[name]))
        return await asyncio.shield(self._asked[name])


async def _ask(command: list[str]) -> list[str]:
    """In a sandbox, so that it can reach nothing and read nobody's home."""
    mounts = [Mount(path, Path(path)) for path in _SYSTEM_SETTINGS if Path(path).is_file()]
    job = Job(command, mounts=mounts, environment={"HOME": "/tmp"})
    try:
        outcome = await sandbox.run(job, _QUESTION_SECONDS)
    except ZinoError:  # It isn't installed, and so needs no hosts.
        return []
    return re.findall(r"https?://[^\s/]\S*", outcome.stdout.text())


def _host(url: str) -> str:
    parts = urlsplit(url)
    port = parts.port or (443 if parts.scheme == "https" else 80)
    return hosts.normal(parts.hostname or "", port)
