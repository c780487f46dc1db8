"""A tool's result, as the text and images that the model gets."""

import binascii
import json
from typing import Any

from zino_common.prompt import images
from zino_common.prompt.image_budget import ImageBudget
from zino_common.prompt.record import Image

from ..tools.output import Output


def shown(result: dict[str, Any]) -> Output:
    content = result.get("content")
    blocks = content if isinstance(content, list) else []
    found: list[Image] = []
    text = "\n".join(_text(block, found) for block in blocks if isinstance(block, dict))
    if not text and "structuredContent" in result:
        text = json.dumps(result["structuredContent"], ensure_ascii=False)
    return Output(text or "[no output]", ok=not result.get("isError"), images=found)


def _text(block: dict[str, Any], found: list[Image]) -> str:
    """If the block is an image, that is added to `found`."""
    inner = block["resource"] if isinstance(block.get("resource"), dict) else block
    if isinstance(text := inner.get("text"), str):
        return text
    facts = (block.get("type"), inner.get("mimeType"), inner.get("uri"))
    about = " ".join(str(fact) for fact in facts if fact)
    data = _decoded(inner.get("data") or inner.get("blob"))
    # Servers mislabel images, and providers refuse those, so the bytes decide.
    if block.get("type") != "image" and not images.media_type(data):
        return f"[not shown: {about}]"
    if not data:
        return f"[not shown: {about}: its data is not base64]"
    try:
        line, image = images.for_model(data)
    except images.Unfit as error:
        return f"[not shown: {about}: {error}]"
    if not ImageBudget().holds([*found, image]):
        return f"[not shown: {about}: the result has too many images]"
    found.append(image)
    return f"{inner['uri']} {line}" if inner.get("uri") else line


def _decoded(value: object) -> bytes:
    """Empty unless it is base64, which may be wrapped, unpadded or in a data: URL."""
    if not isinstance(value, str):
        return b""
    text = "".join(value.rpartition(";base64,")[2].split()).rstrip("=")
    try:
        return binascii.a2b_base64(text + "=" * (-len(text) % 4), strict_mode=True)
    except ValueError:
        return b""
