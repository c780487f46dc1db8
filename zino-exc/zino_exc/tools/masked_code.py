"""Code that holds a mask may write back a file that the model was shown without its secrets."""

import contextlib
from collections.abc import Callable
from pathlib import Path

from zino_common import files
from zino_common.prompt import masks

from ..workspace import nofollow
from ..workspace.recording import paths_in

_READ_BYTES = 1024 * 1024


def check(code: str, workspace: Path, mask_own: Callable[[str], str]) -> None:
    """Raises if it names a file of the workspace that would lose a secret by that."""
    for name in paths_in(code):
        if not name.startswith(("/", "..")):
            with contextlib.suppress(OSError, ValueError):
                with nofollow.open_file(workspace / name) as file:
                    old = files.as_text(file.read(_READ_BYTES)) or ""
                masks.require_secrets_kept(old, code, mask_own)
