"""What clients have seen of the reply in hand, so that a retry doesn't show it twice."""

from os.path import commonprefix

from zino_common import ops
from zino_common.api import Chunk, Retract, Thinking
from zino_common.prompt.record import Reasoning, Step, Text

from .turn.feed import Feed


class Shown:
    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._thought: list[str] = []
        self._text: list[str] = []
        self._earlier = ""
        """What attempts that broke off have shown, while this one keeps to it."""
        self._matched = 0

    def add(self, event: ops.AgentEvent) -> None:
        match event:
            case ops.Begun():
                self._earlier = self._earlier or "".join(self._text)
                self._thought, self._text, self._matched = [], [], 0
            case Thinking(delta):
                self._thought.append(delta)
                self._feed.publish(event)
            case Chunk(delta):
                self._text.append(delta)
                if fresh := self._unseen(delta) if self._earlier else delta:
                    self._feed.publish(Chunk(fresh))

    def _unseen(self, delta: str) -> str:
        expected = self._earlier[self._matched : self._matched + len(delta)]
        same = len(commonprefix([expected, delta]))
        self._matched += same
        if self._matched == len(self._earlier):
            self._earlier = ""
        elif same < len(delta):
            return self._retract() + delta[same:]
        return delta[same:]

    def _retract(self) -> str:
        """Take back the earlier text from the line that differs. Returns that line's good part."""
        earlier, self._earlier = self._earlier, ""
        line = earlier.rfind("\n", 0, self._matched) + 1
        self._feed.publish(Retract(len(earlier) - line))
        return earlier[line : self._matched]

    def take(self) -> list[Step]:
        """The reply has ended: its steps, as far as they were shown."""
        if self._earlier and (kept := self._retract()):
            self._feed.publish(Chunk(kept))
        steps: list[Reasoning | Text] = [
            Reasoning("".join(self._thought)),
            Text("".join(self._text)),
        ]
        self._thought, self._text = [], []
        return [step for step in steps if step.text]
