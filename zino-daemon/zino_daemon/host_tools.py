"""The definitions of the host tools that a client may run, read from the same files as exc's."""

from dataclasses import fields

from zino_common import files
from zino_common.config import yamlfile
from zino_common.policy.host_access import ACTING, LOOKING
from zino_common.prompt.parts import Tool

SERVICE = "host"
_KEYS = {field.name for field in fields(Tool)} - {"groups"}
"""`groups` guards exc's rights. A client has only its user's."""


def load(folders: list[str]) -> list[Tool]:
    tools = []
    for path in files.layered(folders, "tools/*.yaml"):
        if path.stem in LOOKING + ACTING:
            document = yamlfile.read(path)
            if document.data.get("enabled") is not False:
                kept = {key: value for key, value in document.data.items() if key in _KEYS}
                document.data = kept | {"name": path.stem, "service": SERVICE}
                tools.append(document.decode(Tool))
    return tools
