"""What the tests share: a scripted model server, and a real ZINO to drive."""

from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
FIRST_RELEASE = CHECKOUT / ".venv/first-release"
"""Its environment and its `source`, by `make .venv/first-release/.made`."""
