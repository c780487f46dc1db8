"""The tools in etc/builtin-tools.yaml."""

from functools import cache

from zino_common import files
from zino_common.config import yamlfile
from zino_common.prompt.parts import Tool


@cache
def builtin_tools() -> list[Tool]:
    document = yamlfile.read(files.shipped() / "builtin-tools.yaml")
    document.data = {name: {"name": name, **tool} for name, tool in document.data.items()}
    return list(document.decode(dict[str, Tool]).values())
