"""How the user's own folder differs from a channel's workspace."""

import asyncio
import json
import os
import re
from collections.abc import Container
from pathlib import Path

from zino_common.errors import ZinoError
from zino_common.ops.here import Folder
from zino_common.policy.paths import WORKSPACE

from ..sandbox import bubblewrap, mounts
from ..sandbox.bubblewrap import Job, Mount
from . import checkouts
from .checkouts import Checkout

GIT_WRITE = "git-write"
"""A named grant: to write in .git, but not to its hooks or configuration."""
GUARDED_FILES = "guarded-files"
"""To write anywhere in the folder. The user is asked each time."""
WHY = "it can change Git's hooks or configuration, or instruction files"
OUTPUT = "/run/zino/output"

_GIT = r"""\bgit["', \t]{1,9}(?:-[cC] \S{1,200} |--[\w=-]{1,40} ){0,5}"""
_RUNS = {
    GUARDED_FILES: rf"{_GIT}(?:init|clone|remote (?:add|set-url|remove|rename)"
    r"|rebase (?:[^\n;&|]{0,200} )?(?:--exec\b|-i?x)"
    r"|submodule (?:add|init|update)|worktree add|config (?:--local )?\w\S{0,200} [\w\"'./])",
    GIT_WRITE: rf"{_GIT}(?:(?:add|am|checkout|cherry-pick|commit|fetch|merge|mv|pull|rebase|reset"
    r"|restore|revert|rm|stash(?! list| show)|switch)(?![\w-])|(?:branch|tag) (?:\w|-[adDmM] \w))",
}
_NAMES_UNSAVED = r"(?<![\w.-])(?:\.venv|node_modules|__pycache__)(?![\w-])|\bgit clean\b"


class HereFolder:
    def __init__(self, folder: Folder) -> None:
        self.path = Path(folder.path)
        self._hooks = Path(folder.git_hooks) if folder.git_hooks else None
        self._toolchains = [_toolchain(Path(path)) for path in folder.toolchains]
        programs = [
            path / "bin" if (path / "bin").is_dir() else path
            for path in map(Path, folder.toolchains)
        ]
        search = ":".join([*map(str, programs), bubblewrap.PATH])
        # At home in the workspace, programs would fill the user's folder with their caches.
        self._environment = {"HOME": "/tmp", "PATH": search} | folder.environment
        lines = (f"{k} = {json.dumps(v, ensure_ascii=False)}\n" for k, v in folder.git_user.items())
        self._git_settings = "[user]\n" + "".join(lines)

    @property
    def described(self) -> str:
        return f"{WORKSPACE}, which is the user's real folder {self.path.name!r}"

    def shown(self, output: Path) -> list[Mount]:
        return self._toolchains + [Mount(OUTPUT, output)] * output.is_dir()

    def needed_by(self, code: str) -> list[str]:
        """The grant that this code visibly needs. Only a convenience: the mounts decide."""
        return [name for name, pattern in _RUNS.items() if re.search(pattern, code)][:1]

    def hint(self, output: str, held: Container[str]) -> str | None:
        refused = re.search("(?i)read-only file system|resource busy", output)
        if not refused or GUARDED_FILES in held:
            return None
        name = GIT_WRITE if ".git/" in output and GIT_WRITE not in held else GUARDED_FILES
        return f'[Git\'s and instruction files are read-only; to ask, add "grants": ["{name}"]]'

    async def is_guarded(self, path: Path) -> bool:
        from . import guarded

        found = await asyncio.to_thread(guarded.find, self.path, self._hooks)
        return found.covers(self.path, path)

    def beyond_undo(self, code: str, held: Container[str]) -> list[str]:
        """Warnings of what this code visibly does to what no snapshot holds."""
        warnings = []
        if GIT_WRITE in held or GUARDED_FILES in held:
            warnings.append("Undo restores files, but takes back no commit or switch of branch.")
        if re.search(_NAMES_UNSAVED, code):
            warnings.append("Undo can't restore .venv, node_modules or __pycache__.")
        return warnings

    async def preview(self, code: str) -> Checkout:
        """What its Git commands could do to guarded files."""
        from . import guard

        if not checkouts.commands_in(code):
            return Checkout()
        found = await asyncio.to_thread(guard.find_guarded, self.path, self._hooks)
        job = Job([], mounts=[Mount(WORKSPACE, self.path), *self._toolchains])
        job.mounts += guard.covered_sockets(self.path, found)
        job.environment |= self._environment
        return await checkouts.preview(code, job, found.pattern(self.path))

    async def prepare_job(
        self, job: Job, held: Container[str], approved: Checkout, output: Path, *, writes: bool
    ) -> None:
        from . import guard

        guarding = await asyncio.to_thread(
            guard.Guard,
            self.path,
            self._hooks,
            approved,
            git_writes=GIT_WRITE in held,
            unguarded=GUARDED_FILES in held or not writes,
        )
        job.mounts += [Mount(WORKSPACE, self.path, writes, metered=False), *guarding.mounts]
        job.mounts += self.shown(output)
        job.check = guarding.check
        job.environment |= self._environment
        job.files["/etc/gitconfig"] = self._git_settings
        if GUARDED_FILES not in held:  # Or a switch to a remote's branch would write the config.
            job.files["/etc/gitconfig"] += "[branch]\nautoSetupMerge = false\n"
        checkouts.install_shim(job, guarding.pattern, approved, unguarded=GUARDED_FILES in held)


def _toolchain(path: Path) -> Mount:
    if any(socket.is_relative_to(path) for socket in mounts.sockets()):
        raise ZinoError("usage", f"{path} can't be a toolchain: it holds a socket that is in use")
    status = os.stat(path)
    return Mount(str(path), path, identity=(status.st_dev, status.st_ino))
