"""Knows an image by its bytes. It reads the header alone, and never decodes the picture."""

import binascii
import struct

from .record import Image, MediaType

MAX_BYTES = 3_750_000
"""For an image from a tool. It makes 5 MB of base64, which is the most that Anthropic takes."""
MAX_PIXELS = 8000
"""On either side, likewise."""


_NAMES: dict[MediaType, str] = {
    "image/png": "PNG",
    "image/jpeg": "JPEG",
    "image/gif": "GIF",
    "image/webp": "WebP",
}
_MAGIC: dict[bytes, MediaType] = {
    b"\x89PNG": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF8": "image/gif",
    b"RIFFWEBP": "image/webp",
}
_JPEG_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_MAX_JPEG_SEGMENTS = 1000


class Unfit(Exception):
    """Why no model is shown these bytes, and what to do."""


def media_type(data: bytes) -> MediaType | None:
    start = data[:4] + data[8:12]  # A WebP file has its length in between.
    return next((kind for magic, kind in _MAGIC.items() if start.startswith(magic)), None)


def encoded(kind: MediaType, data: bytes) -> Image:
    return Image(kind, binascii.b2a_base64(data, newline=False).decode())


def for_model(data: bytes) -> tuple[str, Image]:
    """A line about it, and the image. Raises Unfit for one that a provider would refuse."""
    if (kind := media_type(data)) is None:
        raise Unfit("it is no PNG, JPEG, GIF or WebP image")
    name, advice = _NAMES[kind], "make a smaller copy, by scaling or cropping it"
    if len(data) > MAX_BYTES:
        raise Unfit(f"this {name} image is over the limit of {MAX_BYTES / 1e6:g} MB; {advice}")
    try:
        width, height = _dimensions(kind, data)
    except struct.error:
        width = height = 0
    if not (width and height and _is_whole(kind, data)):
        raise Unfit(f"this {name} image is damaged or incomplete; make it again")
    if max(width, height) > MAX_PIXELS:
        problem = f"this {name} image has {width}x{height} pixels"
        raise Unfit(f"{problem}, over the limit of {MAX_PIXELS} a side; {advice}")
    return f"[{name} image, {width}x{height} pixels, {len(data):,} bytes]", encoded(kind, data)


def _dimensions(kind: MediaType, data: bytes) -> tuple[int, ...]:
    match kind, data[12:16]:
        case "image/png", b"IHDR":
            return struct.unpack_from(">II", data, 16)
        case "image/gif", _:
            return struct.unpack_from("<HH", data, 6)
        case "image/webp", b"VP8 ":
            return tuple(side & 0x3FFF for side in struct.unpack_from("<HH", data, 26))
        case "image/webp", b"VP8L":
            (bits,) = struct.unpack_from("<I", data, 21)
            return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
        case "image/webp", b"VP8X":
            return tuple(int.from_bytes(data[at : at + 3], "little") + 1 for at in (24, 27))
        case "image/jpeg", _:
            at = 2
            for _ in range(_MAX_JPEG_SEGMENTS):
                marker, length, height, width = struct.unpack_from(">xBHxHH", data, at)
                if marker in _JPEG_FRAMES:
                    return width, height
                at += 1 if marker == 0xFF else 2 + length  # A marker may be padded.
    return 0, 0


def _is_whole(kind: MediaType, data: bytes) -> bool:
    """A screenshot may be read while it is being written."""
    if kind == "image/webp":
        return int.from_bytes(data[4:8], "little") + 8 <= len(data)
    return {"image/png": b"IEND", "image/jpeg": b"\xff\xd9", "image/gif": b"\0;"}[kind] in data
