"""A command at a terminal of the guest's own."""

import codecs
import os
import select
import shlex
import signal
from contextlib import suppress

from .guest import Guest

_AT_A_TERMINAL = """
import os, pty, signal, sys
signal.signal(signal.SIGINT, signal.SIG_DFL)  # It is ignored if the tests run in the background.
sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])) % 256)
"""


class Terminal:
    def __init__(self, guest: Guest, command: str, user: str) -> None:
        script = f"export HOME=/home/{user} NO_COLOR=1; cd; stty rows 50 cols 100; {command}"
        words = ["exec", "python3", "-c", _AT_A_TERMINAL, "sh", "-ec", script]
        self.text = ""
        """All that it has shown."""
        self._process = process = guest.start(shlex.join(words), user)
        assert process.stdin and process.stdout
        self._keyboard, self._screen = process.stdin.fileno(), process.stdout.fileno()
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def press(self, keys: str) -> None:
        with suppress(BrokenPipeError):  # The command has ended, as `read` will say.
            os.write(self._keyboard, keys.encode())

    def has_output(self, seconds: float) -> bool:
        """Whether `read` would return at once, after waiting that long at most."""
        self._process.send_signal(signal.SIGCONT)  # A guest that shuts down stops nsenter.
        return bool(select.select([self._screen], [], [], seconds)[0])

    def read(self) -> bool:
        """Add to `text`. False once the command has ended."""
        piece = os.read(self._screen, 65536)
        self.text += self._decoder.decode(piece)
        return bool(piece)

    def wait(self) -> int:
        self._process.communicate()
        return self._process.returncode
