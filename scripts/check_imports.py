"""Fails if one of ZINO's packages imports another, other than the shared ones."""

import ast
import sys
from collections.abc import Iterator
from pathlib import Path

SHARED = ("zino_common", "zino_host_tools", "zino_sdk")


def crossings(root: Path) -> Iterator[str]:
    for package in sorted([*root.glob("zino-*/zino_*/"), *root.glob("common/zino_*/")]):
        for path in sorted(package.rglob("*.py")):
            for node in ast.walk(ast.parse(path.read_bytes())):
                names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
                if isinstance(node, ast.ImportFrom) and node.module and not node.level:
                    names = [node.module]
                for top in (name.partition(".")[0] for name in names):
                    if top.startswith("zino_") and top not in (package.name, *SHARED):
                        yield f"{path.relative_to(root)} imports {top}"


if __name__ == "__main__":
    sys.exit("\n".join(crossings(Path(__file__).parents[1])) or None)
