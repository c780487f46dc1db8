"""Gives the editor the lines that were typed in earlier chats."""

import contextlib
from collections.abc import Iterator

from prompt_toolkit.history import History

from ..user_files import typed_lines

KEPT = 1000
_MAX_CHARACTERS = 20_000


class PrivateHistory(History):
    def __init__(self) -> None:
        super().__init__()
        self._lines: list[bytes] = []
        self.problem: str | None = None
        """Why nothing can be kept."""
        try:
            with typed_lines.opened() as file:
                self._lines = file.readlines()
                if len(self._lines) > 2 * KEPT:
                    file.truncate(0)
                    file.writelines(self._lines[-KEPT:])
        except OSError as error:
            self.problem = f"what you type can't be kept in {typed_lines.path()}: {error.strerror}"

    def load_history_strings(self) -> Iterator[str]:
        return filter(None, map(typed_lines.text_in, reversed(self._lines[-KEPT:])))

    def store_string(self, string: str) -> None:
        if not string.startswith(" ") and len(string) <= _MAX_CHARACTERS:
            # A full disk must not cost the message.
            with contextlib.suppress(OSError), typed_lines.opened() as file:
                file.write(typed_lines.line_for(string))
