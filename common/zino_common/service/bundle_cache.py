"""The bundles that a service has fetched from zino-mem."""

import binascii

from .. import ops
from ..roles.bundles import MAX_PACKED_BYTES, Bundle, unpack
from ..wire.peer import Request

_CACHED_BYTES = 2 * MAX_PACKED_BYTES
_CACHED_BUNDLES = 64

_cache: dict[tuple[str, str], tuple[Bundle, int]] = {}
"""With their sizes, the longest unused first. By user too: to know a hash is not to have it."""


async def fetch(request: Request, digest: str) -> Bundle:
    """One of the ticket's bundles, from zino-mem. Don't change it: it is shared."""
    key = (request.ticket.user, digest)
    if (known := _cache.pop(key, None)) is None:
        with request.peer.stream(ops.FETCH_BUNDLE, digest, request.ticket) as stream:
            packed = b"".join([binascii.a2b_base64(piece.data) async for piece in stream])
            await stream.result()
        known = unpack(packed), len(packed)
    _cache[key] = known
    while len(_cache) > _CACHED_BUNDLES or sum(n for _, n in _cache.values()) > _CACHED_BYTES:
        del _cache[next(iter(_cache))]
    return known[0]
