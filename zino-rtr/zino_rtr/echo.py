"""Some servers start a continuation by repeating the message so far. This drops the repeat."""


class Echo:
    def __init__(self, sent: str | None) -> None:
        self._sent = (sent or "").rstrip()
        self._matched = 0

    def feed(self, text: str) -> str:
        if not self._sent:
            return text
        expected = self._sent[self._matched : self._matched + len(text)]
        if not text.startswith(expected):
            return self.finish() + text
        self._matched += len(expected)
        if self._matched == len(self._sent):
            self._sent = ""
        return text[len(expected) :]

    def finish(self) -> str:
        """What was held back, and has proved to be no repeat."""
        held, self._sent = self._sent[: self._matched], ""
        return held
