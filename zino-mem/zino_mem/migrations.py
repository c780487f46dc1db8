"""The scripts that bring a database's schema up to date."""

from pathlib import Path


def read(schema: Path) -> list[str]:
    """The folder N holds what takes the database to version N. Never edit a released one."""
    versions = sorted(schema.iterdir(), key=lambda path: int(path.name))
    return [
        "".join(path.read_text() for path in sorted(folder.glob("*.sql"))) for folder in versions
    ]
