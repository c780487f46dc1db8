"""Reads the pictures that go with a message."""

from zino_common.errors import ZinoError

MAX_BYTES = 5_000_000


def read(paths: list[str]) -> list[dict[str, str]]:
    if not paths:
        return []
    from zino_common.prompt.images import encoded, media_type  # Most messages have none.

    images, room = [], MAX_BYTES
    for path in paths:
        try:
            with open(path, "rb") as file:
                data = file.read(room + 1)
        except OSError as error:
            raise ZinoError("usage", f"cannot read {path}: {error.strerror}") from None
        if (room := room - len(data)) < 0:
            raise ZinoError("too_large", f"images may hold 5 MB in all; scale {path} down")
        if (kind := media_type(data)) is None:
            raise ZinoError("usage", f"{path} is no PNG, JPEG, GIF or WebP image")
        images.append(vars(encoded(kind, data)))
    return images
