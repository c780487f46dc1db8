"""Agents and skills over all layers: shipped, system, then the ticket's bundles."""

from dataclasses import astuple, replace
from fnmatch import fnmatchcase
from functools import reduce
from typing import get_args

from zino_common import api, ops
from zino_common.errors import ZinoError, brief, closest
from zino_common.roles import rolefiles
from zino_common.roles.role import Layer, Role, RoleKind, RoleLimits
from zino_common.service import bundle_cache
from zino_common.wire.peer import Request

from . import layers
from .layers import Entries, Entry, Folder

_CACHED_BUNDLES = 16


class Library:
    def __init__(self) -> None:
        self._folders: dict[RoleKind, list[Folder]] = {}
        self._bundled: dict[tuple[str, RoleKind, Layer], Entries] = {}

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
            return _within(role, [_readable(bound) for bound in bounds if bound])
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

    async def _entries(self, request: Request, kind: RoleKind) -> Entries:
        entries: Entries = {}
        for folder in self._folders[kind]:
            entries |= folder.entries()
        return dict(sorted((entries | await self._own(request, kind)).items()))

    def _installed(self, kind: RoleKind, name: str) -> Entry | None:
        # The name becomes part of a path.
        folders = reversed(self._folders[kind]) if rolefiles.is_name(name) else ()
        return next(filter(None, (folder.get(name) for folder in folders)), None)

    async def _own(self, request: Request, kind: RoleKind) -> Entries:
        entries: Entries = {}
        for digest in request.ticket.bundles:
            # Even if it is parsed already: only the fetch shows that it is this owner's.
            bundle = await bundle_cache.fetch(request, digest)
            if (key := (digest, kind, bundle.layer)) not in self._bundled:
                if len(self._bundled) >= _CACHED_BUNDLES:
                    del self._bundled[next(iter(self._bundled))]
                self._bundled[key] = layers.of_bundle(bundle.files, kind, bundle.layer)
            entries |= self._bundled[key]
        return entries


def _readable(entry: Entry) -> Role:
    """A broken one doesn't give way to its namesake below, which may allow more."""
    if isinstance(entry, api.SkippedRole):
        raise ZinoError("config", f"in the {entry.layer} layer, {entry.reason}")
    return entry


def _within(own: Role, bounds: list[Role]) -> Role:
    """Keeps a user's or folder's agent within what an administrator's allows.

    Its executor is that of the last bound that names one.
    """
    return reduce(_narrowed, bounds, replace(own, executor=None))


def _narrowed(own: Role, bound: Role) -> Role:
    limits = zip(astuple(own.limits), astuple(bound.limits), strict=True)
    return replace(
        own,
        tools=_common(own.tools, bound.tools),
        skills=_common(own.skills, bound.skills),
        executor=bound.executor or own.executor,
        limits=RoleLimits(*(min(set(pair) - {None}, default=None) for pair in limits)),
        users=_shared(own.users, bound.users),
    )


def _shared(first: list[str], second: list[str]) -> list[str]:
    """An empty list stands for everyone, so two with no name in common leave only root."""
    if not first or not second:
        return first or second
    return [name for name in first if name in second] or ["root"]


def _common(first: list[str] | None, second: list[str] | None) -> list[str] | None:
    """Each pattern that lies wholly within one of the other list. A partial overlap is dropped."""
    if first is None or second is None:
        return second if first is None else first
    kept = [
        pattern
        for these, those in ((first, second), (second, first))
        for pattern in these
        if any(fnmatchcase(pattern, wider) for wider in those)
    ]
    return list(dict.fromkeys(kept))
