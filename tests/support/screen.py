"""A program at a terminal, as its user sees it."""

import os
import pty
import select
import subprocess
import termios

import pyte

from .zino import PATIENCE


class Screen:
    """zino-cli with a pseudo-terminal as its controlling one."""

    def __init__(self, command, *, size=(24, 80), env=None, **streams):
        self._ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, size)
        self.text, self._seen = "", 0
        # The first terminal that a session's leader opens becomes its own.
        adopt = ["bash", "-c", ': <"$0"; exec "$@"', os.ttyname(theirs)]
        # pytest's workers inherit these from readline, and they would override the terminal's size.
        inherited = {k: v for k, v in os.environ.items() if k not in ("COLUMNS", "LINES")}
        self.process = subprocess.Popen(
            [*adopt, *command],
            start_new_session=True,
            env=inherited | {"TERM": "xterm", "NO_COLOR": ""} | (env or {}),
            **{"stdin": theirs, "stdout": theirs, "stderr": theirs, **streams},
        )
        os.close(theirs)

    def type(self, keys):
        os.write(self._ours, keys.encode())

    def until(self, text):
        while text not in self.text[self._seen :]:
            assert self._read(), self.text
        self._seen = self.text.index(text, self._seen) + len(text)
        return self

    def status(self):
        while self._read():
            pass
        assert "Traceback" not in self.text
        return self.process.wait()

    def close(self):
        self.process.kill()
        self.process.wait()
        if self._ours is not None:
            os.close(self._ours)
            self._ours = None

    def _read(self):
        assert select.select([self._ours], [], [], PATIENCE)[0], self.text
        try:
            self._received(os.read(self._ours, 65536))
        except OSError:
            return False
        return True

    def _received(self, data):
        self.text += data.decode(errors="replace")


class _Terminal(pyte.HistoryScreen):
    def select_graphic_rendition(self, *codes, **more):
        """pyte has no faint text, so it is kept as blinking, which nothing here uses."""
        super().select_graphic_rendition(*(5 if code == 2 else code for code in codes), **more)


class Emulator(Screen):
    """Its output goes through a terminal emulator, for programs that draw."""

    def __init__(self, command, columns=80, rows=24, **env):
        super().__init__(command, size=(rows, columns), env=env)
        self.terminal = _Terminal(columns, rows, history=100_000)
        self.terminal.write_process_input = self.type
        self._stream = pyte.ByteStream(self.terminal)

    @property
    def lines(self):
        """The scrollback, and then the screen."""
        columns = range(self.terminal.columns)
        past = ["".join(row[x].data for x in columns) for row in self.terminal.history.top]
        return [line.rstrip() for line in past + self.terminal.display]

    @property
    def shown(self):
        return "\n".join(self.lines).rstrip()

    def sees(self, text):
        return self.waits_for(lambda: text in "\n".join(self.terminal.display))

    def waits_for(self, condition):
        while not condition():
            assert self._read(), self.shown
        return self

    def _received(self, data):
        super()._received(data)
        self._stream.feed(data)
