"""A command at a terminal of the guest's own."""

import os
import select
import shlex

from support.zino import PATIENCE

QUESTION = "[y] once, [N] no: "
_AT_A_TERMINAL = """
import os, pty, signal, sys
signal.signal(signal.SIGINT, signal.SIG_DFL)  # It is ignored if the tests run in the background.
sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])) % 256)
"""


class Session:
    def __init__(self, guest, command, user="alice"):
        script = f"export HOME=/home/{user} NO_COLOR=1; cd; stty rows 50 cols 100; {command}"
        words = ["exec", "python3", "-c", _AT_A_TERMINAL, "sh", "-ec", script]
        self._process = guest.start(shlex.join(words), user)
        self.text, self._seen = "", 0

    def until(self, text):
        while text not in self.text[self._seen :]:
            assert self._read(), self.text
        self._seen = self.text.index(text, self._seen) + len(text)
        return self

    def type(self, keys):
        os.write(self._process.stdin.fileno(), keys.encode())
        return self

    def answer(self, reply="y"):
        return self.until(QUESTION).type(reply + "\n")

    def status(self):
        while self._read():
            pass
        self._process.communicate()
        assert "Traceback" not in self.text, self.text
        return self._process.returncode

    def _read(self):
        screen = self._process.stdout.fileno()
        assert select.select([screen], [], [], PATIENCE)[0], self.text
        piece = os.read(screen, 65536)
        self.text += piece.decode(errors="replace")
        return bool(piece)
