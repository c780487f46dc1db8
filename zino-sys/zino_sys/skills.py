"""The names and descriptions of the skills in skills/NAME/SKILL.md."""

import logging
import re
from pathlib import Path

from zino_common import files, yamlfile
from zino_common.errors import ZinoError

log = logging.getLogger(__name__)

PATTERN = "skills/*/SKILL.md"
_FRONTMATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_LONGEST_DESCRIPTION = 1024


def listing(folders: list[str]) -> str:
    lines = []
    for path in files.layered(folders, PATTERN):
        try:
            lines.append(f"- {path.parent.name}: {_description(path)}")
        except ZinoError as error:
            log.warning("skipping a skill: %s", error)
    return "\n".join(lines)


def _description(path: Path) -> str:
    match = _FRONTMATTER.match(files.read_text(path))
    description = match and yamlfile.parse("\n" + match[1], path).data.get("description")
    if not description:
        raise ZinoError("config", f"{path}: needs a `description` between two `---` lines")
    return " ".join(str(description).split())[:_LONGEST_DESCRIPTION]
