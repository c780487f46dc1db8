"""A test at a guest's terminal."""

from guests.terminal import Terminal
from support.zino import PATIENCE, eventually

QUESTION = "[y] once, [N] no: "


class Session(Terminal):
    def __init__(self, guest, command, user="alice"):
        super().__init__(guest, command, user)
        self._guest, self._seen = guest, 0

    def until(self, text):
        while text not in self.text[self._seen :]:
            assert self._read(), self.text
        self._seen = self.text.index(text, self._seen) + len(text)
        return self

    def type(self, keys):
        self.press(keys)
        return self

    def answer(self, reply="y"):
        return self.until(QUESTION).type(reply + "\n")

    def interrupt_sudo(self):
        """Once it waits, as it misses a Ctrl-C that comes between its prompt and its read."""
        waiting = "grep -s '(sudo) S' /proc/[0-9]*/stat"
        eventually(lambda: self._guest.run(waiting, check=False).stdout)
        return self.type("\x03")

    def status(self):
        while self._read():
            pass
        assert "Traceback" not in self.text, self.text
        return self.wait()

    def _read(self):
        assert self.has_output(PATIENCE), self.text
        return self.read()
