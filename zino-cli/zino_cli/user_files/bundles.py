"""Sends the user's and the folder's definitions to zino-mem, unless it has them already."""

import contextlib
import json
import time

from zino_common.errors import ZinoError
from zino_common.files import pieces
from zino_common.roles import bundles
from zino_sdk.client.blocking import Client

from .. import system
from ..terminal.output import complain, visible
from . import definitions
from .definitions import Definitions, Listing, left_out
from .folders import cache_folder

_CACHE = "bundles.json"
_CACHE_FORMAT = 1
_CACHED = 64
_SETTLED_NS = 2 * 10**9
"""A file that changed just now could change again and keep its times."""


def send(client: Client, layers: dict[bundles.OwnLayer, Definitions]) -> list[str]:
    known = _read_cache()
    every = [_Layer(layer, found, known) for layer, found in layers.items() if found]
    try:
        missing = client.call("bundle.missing", bundles=[each.digest for each in every]).bundles
    except ZinoError as error:
        if error.code != "not_installed":
            raise
        left_out("each agent, skill and tool of your own", error.message)
        return []
    new = [each for each in every if each.digest in missing]
    for layer in new:
        packed = layer.pack()
        client.open("bundle.put", sha256=layer.digest).upload(pieces(packed)).result()
    if settled := {
        e.state: e.digest for e in every if e.settled and known.get(e.state) != e.digest
    }:
        _write_cache(known | settled)
    digests = [each.digest for each in every]
    if any(path.startswith("tools/") for layer in new for path in layer.files):
        _report_tools(client, digests)
    return digests


def packed(layers: dict[bundles.OwnLayer, Definitions]) -> dict[str, bytes]:
    """The same bundles, by hash, for a zino-exc of the user's own."""
    every = [_Layer(layer, found, {}) for layer, found in layers.items() if found]
    return {each.digest: each.pack() for each in every}


class _Layer:
    def __init__(self, layer: bundles.OwnLayer, found: Definitions, known: dict[str, str]) -> None:
        self._layer, self._packed = layer, b""
        self.files = _within_limits(found)
        facts = [(n, s.st_ino, s.st_size, s.st_ctime_ns) for n, (_, s) in self.files.items()]
        self.state = bundles.digest_of(ascii((bundles.FORMAT, layer, facts)).encode())
        self.settled = all(changed < time.time_ns() - _SETTLED_NS for *_, changed in facts)
        self.digest = known.get(self.state, "")
        if not self.digest:
            self.pack()

    def pack(self) -> bytes:
        if not self._packed:
            bundle = bundles.Bundle(self._layer)
            for name, (real, status) in self.files.items():
                try:
                    bundle.files[name] = definitions.content(real, status)
                except OSError as error:
                    left_out(real, str(error.strerror))
                    self.settled = False
                bundle.executable.update([name] if status.st_mode & 0o100 else [])
            self._packed = bundles.pack(bundle)
            self.digest = bundles.digest_of(self._packed)
        return self._packed


def _within_limits(found: Definitions) -> Listing:
    """A definition goes whole or not at all."""
    files: Listing = {}
    room = bundles.MAX_BYTES
    for name, (top, root) in found.items():
        more = definitions.listing(name, top, root)
        for odd in [path for path in more if not bundles.fits(path)]:
            left_out(more.pop(odd)[0], "its name is too long, or isn't printable")
        size = sum(status.st_size for _, status in more.values())
        if size > room or len(files) + len(more) > bundles.MAX_FILES:
            left_out(top, f"a layer holds at most 32 MiB and {bundles.MAX_FILES:,} files")
        else:
            files |= more
            room -= size
    return files


def _report_tools(client: Client, digests: list[str]) -> None:
    try:
        problems = client.call("bundle.check", bundles=digests).problems
    except ZinoError as error:
        problems = [error.message]
    for problem in problems:
        complain(visible(f"a tool is left out: {problem}"))


def _read_cache() -> dict[str, str]:
    """The hashes that files had, by their sizes and times."""
    with contextlib.suppress(OSError, ValueError):
        match json.loads((cache_folder() / _CACHE).read_bytes()):
            case {"format": 1, "hashes": dict(hashes)}:
                return {state: h for state, h in hashes.items() if len(str(h)) == len(state)}
    return {}


def _write_cache(hashes: dict[str, str]) -> None:
    stored = {"format": _CACHE_FORMAT, "hashes": dict(list(hashes.items())[-_CACHED:])}
    with contextlib.suppress(OSError, ZinoError):
        cache_folder().mkdir(parents=True, exist_ok=True)
        system.write(cache_folder() / _CACHE, json.dumps(stored), 0o600)
