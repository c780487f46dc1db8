"""A tool's result, as the text that the model gets."""

import json
from typing import Any

from ..output import Output


def shown(result: dict[str, Any]) -> Output:
    content = result.get("content")
    blocks = content if isinstance(content, list) else []
    text = "\n".join(_text(block) for block in blocks if isinstance(block, dict))
    if not text and "structuredContent" in result:
        text = json.dumps(result["structuredContent"], ensure_ascii=False)
    return Output(text or "[no output]", ok=not result.get("isError"))


def _text(block: dict[str, Any]) -> str:
    inner = block["resource"] if isinstance(block.get("resource"), dict) else block
    if isinstance(text := inner.get("text"), str):
        return text
    facts = (block.get("type"), inner.get("mimeType"), inner.get("uri"))
    return f"[not shown: {' '.join(str(fact) for fact in facts if fact)}]"
