"""What a gzip file holds."""

import gzip
import io
import zlib

from zino_common.knowledge.documents import MAX_BYTES, unreadable

_MAGIC = b"\x1f\x8b"
_MOST_NULS = 1024 * 1024 * 1024
_PIECE = 1024 * 1024


def unpacked(data: bytes) -> bytes:
    """Other bytes stay as they are: a browser may unpack a download, and leave it its name."""
    if not data.startswith(_MAGIC):
        return data
    try:
        with gzip.open(io.BytesIO(data)) as file:
            # A log that was emptied while open begins with as many NULs as it had bytes.
            while (start := file.read(_PIECE)) == bytes(_PIECE) and file.tell() < _MOST_NULS:
                pass
            whole = start + file.read(MAX_BYTES + 1 - len(start))
    except EOFError:
        raise unreadable("it is cut short; copy it again") from None
    except (gzip.BadGzipFile, zlib.error) as error:
        raise unreadable(f"it is damaged gzip ({error}); copy it again") from None
    if len(whole) > MAX_BYTES:
        raise unreadable(f"it unpacks to more than {MAX_BYTES >> 20} MiB; split it")
    return whole
