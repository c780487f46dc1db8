"""Looks after workspaces between calls: their files, their history and their end."""

import asyncio
import contextlib
import logging
import os
import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar
from weakref import WeakValueDictionary

from zino_common import api, clock, ops
from zino_common.config.settings import Limits
from zino_common.errors import ZinoError
from zino_common.wire.operation import Ticket
from zino_common.wire.peer import Request

from .inotify import Watch
from .quota import MB
from .recording import Recording
from .snapshots import LEFT_OUT_HERE, Store
from .undo import History
from .workspaces import Workspaces, copy_tree, remove_tree

log = logging.getLogger(__name__)

T = TypeVar("T")

_SWEEP_SECONDS = 3600


class WorkspaceOps:
    workspaces: Workspaces

    def __init__(self) -> None:
        self._locks: WeakValueDictionary[Path, asyncio.Lock] = WeakValueDictionary()
        self._begun: dict[Path, Recording] = {}
        self._sweeping: asyncio.Task[None] | None = None

    def configure(self, workspaces: Workspaces, limits: Limits) -> None:
        self.workspaces, self._limits = workspaces, limits
        if self._sweeping:
            self._sweeping.cancel()
        self._sweeping = asyncio.create_task(self._sweep())

    async def list_files(self, request: Request, at: api.AtPath) -> api.Files:
        from . import transfers

        workspace = self.workspaces.open(request.ticket)
        return await asyncio.to_thread(transfers.listing, workspace, at.path)

    async def get_file(self, request: Request, at: api.AtPath) -> api.Transferred:
        from . import transfers

        return await transfers.send(request, self.workspaces.open(request.ticket), at.path)

    async def upload(self, request: Request, piece: ops.Upload) -> ops.Uploaded:
        from . import transfers

        ticket, limit_mb = request.ticket, self._limits.workspace_mb
        return await self._locked(
            self.workspaces.upload(ticket, ""),
            lambda: transfers.receive(self.workspaces, ticket, piece, limit_mb),
        )

    async def diff(self, request: Request, of: api.OfTurn) -> api.Changes:
        return await self._with_history(request.ticket, lambda past: past.diff(of.turn_id))

    async def undo(self, request: Request, of: api.Undo) -> api.Changes:
        self._begun.pop(self.workspaces.path(request.ticket), None)
        return await self._with_history(request.ticket, lambda h: h.undo(of.turn_id, of.force))

    async def rename(self, ticket: Ticket, to: str) -> None:
        """It may be asked for again after a crash. A note tells its own files from another's."""
        workspace, snapshots = sources = self._folders(ticket)
        targets = self._folders(replace(ticket, channel=to))
        # Only the hashes, as the old name may be one that is being forgotten.
        note = f"renamed-{workspace.name[-32:]}-{targets[0].name[-32:]}"

        def work() -> None:
            begun = any((folder / note).exists() for folder in (snapshots, targets[1]))
            if workspace.exists() or not begun:
                self._unused_folders(ticket, to)
            if workspace.exists():
                with contextlib.suppress(OSError):
                    snapshots.mkdir(parents=True, exist_ok=True)
                    for earlier in snapshots.glob("renamed-*"):
                        earlier.unlink()
                    (snapshots / note).touch()
            self._move(sources, targets)

        await self._change_whole(ticket, work)

    async def fork(self, request: Request, wanted: ops.CopyWorkspace) -> None:
        ticket, limit = request.ticket, self._limits.workspace_mb * MB
        draft = self.workspaces.path(replace(ticket, channel=None))
        drafts = [draft / "workspace", draft / "undo"]

        def work() -> None:
            targets = self._unused_folders(ticket, wanted.to)
            workspace, snapshots = self._folders(ticket)
            try:
                if workspace.exists():
                    copy_tree(workspace, drafts[0], limit)
                    if snapshots.exists():
                        # No file there is changed in place, so links do, and take no space.
                        ignore = shutil.ignore_patterns("draft")
                        shutil.copytree(snapshots, drafts[1], ignore=ignore, copy_function=os.link)
                        self._history(drafts[1], drafts[0]).rewind(set(wanted.without_turns))
                self._move(drafts, targets)
            finally:
                remove_tree(draft)

        await self._change_whole(ticket, work)

    async def delete(self, ticket: Ticket) -> None:
        def work() -> None:
            for folder in self._folders(ticket):
                remove_tree(folder)
                if folder.exists():
                    raise OSError(f"{folder} could not be removed")

        await self._change_whole(ticket, work)

    async def sweep(self, request: Request, wanted: ops.SweepFiles) -> api.Forgotten:
        from . import sweeping

        try:
            return await asyncio.to_thread(sweeping.sweep, self.workspaces, request.ticket, wanted)
        except OSError as error:
            raise ZinoError("storage", f"they can't be read: {error.strerror}") from None

    async def rename_project(self, request: Request, wanted: api.RenameProject) -> api.Project:
        """All that a project has here is the packages that were installed for it."""
        old = self.workspaces.all_packages(request.ticket)
        new = self.workspaces.all_packages(replace(request.ticket, project=wanted.to))
        await asyncio.to_thread(remove_tree, new)
        with contextlib.suppress(OSError):  # Then they are installed again when needed.
            self._move([old], [new])
        return api.Project(wanted.to)

    async def delete_project(self, request: Request, wanted: api.NamedProject) -> api.Project:
        await asyncio.to_thread(remove_tree, self.workspaces.all_packages(request.ticket))
        return api.Project(wanted.project)

    def _folders(self, ticket: Ticket) -> list[Path]:
        return [self.workspaces.path(ticket), self.workspaces.snapshots(ticket)]

    def _unused_folders(self, ticket: Ticket, name: str) -> list[Path]:
        workspace, snapshots = self._folders(replace(ticket, channel=name))
        if workspace.exists() and any(workspace.iterdir()):
            advice = "delete that channel, or choose another name"
            raise ZinoError("exists", f"{name!r} has files already; {advice}")
        remove_tree(snapshots)
        return [workspace, snapshots]

    @staticmethod
    def _move(sources: list[Path], targets: list[Path]) -> None:
        for source, target in zip(sources, targets, strict=True):
            if source.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                source.rename(target)

    async def _change_whole(self, ticket: Ticket, work: Callable[[], None]) -> None:
        self._begun.pop(self.workspaces.path(ticket), None)
        try:
            await self._locked(self.workspaces.snapshots(ticket), work)
        except OSError as error:
            problem = f"cannot change the workspace of {ticket.channel!r}: {error}"
            raise ZinoError("storage", problem) from None

    async def before_change(self, ticket: Ticket, path: str | None, code: str) -> str | None:
        """Of that file, or else of any by that code. Returns a warning if undo falls short."""
        if (recording := self._recording(ticket)) is None:
            return None
        if path is not None:
            return await self._with_history(ticket, lambda h: recording.before_writing(h, path))
        if recording.saved_all:
            return None
        return await self._with_history(ticket, lambda h: recording.before_running(h, code))

    def new_warnings(self, ticket: Ticket, warnings: list[str]) -> list[str]:
        """Those that this turn has yet to give. A turn without undo gives none."""
        recording = self._recording(ticket) if warnings else None
        return recording.new_warnings(warnings) if recording else []

    def _recording(self, ticket: Ticket) -> Recording | None:
        if ticket.channel is None or not self._limits.undo_days or not ticket.turn_id:
            return None
        workspace = self.workspaces.path(ticket)
        if workspace not in self._begun or self._begun[workspace].turn_id != ticket.turn_id:
            self._begun[workspace] = Recording(ticket.turn_id)
        return self._begun[workspace]

    async def end_turn(self, ticket: Ticket, *, processes_remain: bool) -> None:
        workspace = self.workspaces.path(ticket)
        recording = self._begun.pop(workspace, None)
        if ticket.channel is None:
            await asyncio.to_thread(remove_tree, workspace)
            return
        watch = recording.watch if recording else Watch()

        def end(history: History) -> None:
            history.end(ticket.turn_id, None if processes_remain else watch)
            watch.stop()

        try:
            await self._with_history(ticket, end)
        except ZinoError as error:
            log.warning("this turn cannot be undone: %s", error)

    def history(self, ticket: Ticket) -> History:
        """It blocks, and takes no lock."""
        return self._history(self.workspaces.snapshots(ticket), self.workspaces.open(ticket))

    async def _with_history(self, ticket: Ticket, work: Callable[[History], T]) -> T:
        history = self.history(ticket)
        try:
            return await self._locked(history.store.folder, lambda: work(history))
        except OSError as error:
            raise ZinoError("storage", f"cannot use the workspace's snapshots: {error}") from None

    def _history(self, folder: Path, workspace: Path) -> History:
        skip = LEFT_OUT_HERE if self.workspaces.here else ()
        store = Store(folder, workspace, self._limits.workspace_mb * MB, skip)
        return History(store, self._limits.undo_days)

    async def _locked(self, place: Path, work: Callable[[], T]) -> T:
        """In a thread, which keeps the place to itself even if its caller is cancelled."""
        lock = self._locks.setdefault(place, asyncio.Lock())
        await lock.acquire()
        running = asyncio.ensure_future(asyncio.to_thread(work))
        running.add_done_callback(lambda _: lock.release())
        return await asyncio.shield(running)

    async def _sweep(self) -> None:
        while True:
            await asyncio.to_thread(self.workspaces.discard_leftovers)
            for folder in await asyncio.to_thread(self.workspaces.all_snapshots):
                with contextlib.suppress(OSError):
                    await self._locked(folder, partial(self._expire, folder))
            await asyncio.sleep(_SWEEP_SECONDS)

    def _expire(self, folder: Path) -> None:
        history = self._history(folder, workspace=folder)
        oldest = clock.earliest() - self._limits.undo_days * 24 * 3600
        if folder.stat().st_mtime < oldest and history.empty:
            remove_tree(folder)
        elif not self.workspaces.here:  # Another process may be using these.
            history.prune()
