"""Real PNG files of any size, and the images that a request holds."""

import base64
import json
import random
import re
import struct
import zlib


def png(seed=0, size=0, width=2, height=1):
    """Black, and padded to about `size` bytes with a private chunk."""

    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    head = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0))
    padding = chunk(b"paDd", random.Random(seed).randbytes(size + 100))
    pixels = chunk(b"IDAT", zlib.compress(bytes((width + 1) * height)))
    return b"\x89PNG\r\n\x1a\n" + head + padding + pixels + chunk(b"IEND", b"")


def encoded(data):
    return base64.b64encode(data).decode()


def pngs_in(value):
    """In order, wherever and in whichever format they are."""
    found = re.findall(r'[",](iVBORw0KGgo[^"]*)"', json.dumps(value))
    return list(map(base64.b64decode, found))
