"""Agents and skills over all layers: shipped, system, then the ticket's bundles."""

from fnmatch import fnmatchcase
from typing import get_args

from zino_common import api, ops
from zino_common.errors import ZinoError, brief, closest
from zino_common.roles import rolefiles
from zino_common.roles.role import Layer, Role, RoleKind
from zino_common.service import bundle_cache
from zino_common.wire.peer import Request

from . import narrowing, shelves
from .shelves import Entry, Folder, Shelf

_CACHED_SHELVES = 16


class Library:
    def __init__(self) -> None:
        self._folders: dict[RoleKind, list[Folder]] = {}
        self._bundled: dict[tuple[str, RoleKind, Layer], Shelf] = {}

    def configure(self, folders: list[str]) -> None:
        shipped, *system = folders
        self._folders = {
            kind: [Folder(shipped, kind, "shipped"), *(Folder(f, kind, "system") for f in system)]
            for kind in get_args(RoleKind)
        }

    @property
    def is_exact(self) -> bool:
        """Whether its lists follow every edit at once."""
        return not any(each.lags for folders in self._folders.values() for each in folders)

    async def find(self, request: Request, wanted: ops.FindRole) -> Role:
        kind, name = wanted.kind, wanted.name
        own = (await self._own(request, kind)).get(name)
        if (entry := own or self._installed(kind, name)) is None:
            match = closest(name, await self._entries(request, kind))
            advice = f"did you mean {match!r}?" if match else f"`zino-cli {kind}s` lists them"
            raise ZinoError("not_found", f"there is no {kind} {brief(name)}; {advice}")
        role = _readable(entry)
        if own and kind == "agent":
            bounds = (self._installed(kind, "default"), self._installed(kind, name))
            return narrowing.within(role, [_readable(bound) for bound in bounds if bound])
        return role

    async def listing(self, request: Request, wanted: api.ListRoles) -> api.Roles:
        entries = (await self._entries(request, wanted.kind)).values()
        return api.Roles(
            [
                api.ListedRole(e.name, e.description, e.layer)
                for e in entries
                if isinstance(e, Role)
            ],
            [entry for entry in entries if isinstance(entry, api.SkippedRole)],
        )

    async def usable(
        self, request: Request, kind: RoleKind, patterns: list[str] | None = None
    ) -> list[Role]:
        return [
            entry
            for name, entry in (await self._entries(request, kind)).items()
            if isinstance(entry, Role)
            and (patterns is None or any(fnmatchcase(name, pattern) for pattern in patterns))
        ]

    async def _entries(self, request: Request, kind: RoleKind) -> Shelf:
        entries: Shelf = {}
        for folder in self._folders[kind]:
            entries |= folder.shelf()
        return dict(sorted((entries | await self._own(request, kind)).items()))

    def _installed(self, kind: RoleKind, name: str) -> Entry | None:
        # The name becomes part of a path.
        folders = reversed(self._folders[kind]) if rolefiles.is_name(name) else ()
        return next(filter(None, (folder.get(name) for folder in folders)), None)

    async def _own(self, request: Request, kind: RoleKind) -> Shelf:
        entries: Shelf = {}
        for digest in request.ticket.bundles:
            # Even if it is parsed already: only the fetch shows that it is this owner's.
            bundle = await bundle_cache.fetch(request, digest)
            if (key := (digest, kind, bundle.layer)) not in self._bundled:
                if len(self._bundled) >= _CACHED_SHELVES:
                    del self._bundled[next(iter(self._bundled))]
                self._bundled[key] = shelves.of_bundle(bundle.files, kind, bundle.layer)
            entries |= self._bundled[key]
        return entries


def _readable(entry: Entry) -> Role:
    """A broken one doesn't give way to its namesake below, which may allow more."""
    if isinstance(entry, api.SkippedRole):
        raise ZinoError("config", f"in the {entry.layer} layer, {entry.reason}")
    return entry
