"""A Screen whose output goes through a terminal emulator, for programs that draw."""

import pyte

from .screen import Screen


class _Terminal(pyte.HistoryScreen):
    def select_graphic_rendition(self, *codes, **more):
        """pyte has no faint text, so it is kept as blinking, which nothing here uses."""
        super().select_graphic_rendition(*(5 if code == 2 else code for code in codes), **more)


class Emulator(Screen):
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
