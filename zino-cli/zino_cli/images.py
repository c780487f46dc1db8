"""Reads the pictures that go with a message."""

import binascii

from zino_common.errors import ZinoError

MAX_BYTES = 5_000_000

_MAGIC = {b"\x89PNG": "png", b"\xff\xd8\xff": "jpeg", b"GIF8": "gif", b"RIFFWEBP": "webp"}


def read(paths: list[str]) -> list[dict[str, str]]:
    images, room = [], MAX_BYTES
    for path in paths:
        try:
            with open(path, "rb") as file:
                data = file.read(room + 1)
        except OSError as error:
            raise ZinoError("usage", f"cannot read {path}: {error.strerror}") from None
        if (room := room - len(data)) < 0:
            raise ZinoError("too_large", f"images may hold 5 MB in all; scale {path} down")
        start = data[:4] + data[8:12]  # A WebP file has its length in between.
        kind = next((kind for magic, kind in _MAGIC.items() if start.startswith(magic)), None)
        if kind is None:
            raise ZinoError("usage", f"{path} is no PNG, JPEG, GIF or WebP image")
        encoded = binascii.b2a_base64(data, newline=False).decode()
        images.append({"media_type": f"image/{kind}", "data": encoded})
    return images
