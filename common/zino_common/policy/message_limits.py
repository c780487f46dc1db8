"""The limits of what a client may send with a message."""

import json
from collections import Counter

from .. import api
from ..errors import ZinoError
from ..prompt.record import MAX_IMAGE_CHARACTERS
from .tool_files import builtin_tools

MAX_LENT_BYTES = 1024 * 1024


def check(ask: api.Ask) -> None:
    if sum(len(image.data) for image in ask.images) > MAX_IMAGE_CHARACTERS:
        raise ZinoError("too_large", "the images of one message may hold 5 MB in all")
    for part in ("text", "name"):
        size = sum(len(getattr(file, part)) for file in ask.instructions)
        if size > api.MAX_INSTRUCTIONS:
            limit = f"may hold {api.MAX_INSTRUCTIONS:,} characters in all"
            raise ZinoError("too_large", f"the instructions' {part}s {limit}, not {size:,}")
    if len(ask.bundles) > api.MAX_BUNDLES:
        limit = f"a message takes at most {api.MAX_BUNDLES} bundles"
        raise ZinoError("too_large", f"{limit}, not {len(ask.bundles)}; pack them into fewer")
    if ask.lend:
        _check_client_tools(ask.lend)


def _check_client_tools(lent: api.ClientTools) -> None:
    if len(lent.tools) > api.MAX_CLIENT_TOOLS:
        raise ZinoError("too_large", f"a turn takes at most {api.MAX_CLIENT_TOOLS} lent tools")
    if len(json.dumps(lent, default=vars)) > MAX_LENT_BYTES:
        raise ZinoError("too_large", "the descriptions of lent tools may hold 1 MiB in all")
    uses = Counter([tool.name for tool in lent.tools] + [tool.name for tool in builtin_tools()])
    for tool in lent.tools:
        if uses[tool.name] > 1:
            raise ZinoError("bad_request", f"lend: the name {tool.name!r} is taken; choose another")
        properties = tool.parameters.get("properties", {})
        required = tool.parameters.get("required", [])
        if not (isinstance(properties, dict) and isinstance(required, list)) or not (
            all(isinstance(each, dict) for each in properties.values())
            and all(isinstance(each, str) for each in required)
        ):
            problem = "need a map of schemas as `properties`, and a list of names as `required`"
            raise ZinoError("bad_request", f"lend: the parameters of {tool.name} {problem}")
