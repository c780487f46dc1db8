"""Drives one of the bridge's services as its core does, from blocking code."""

import asyncio
import functools
import inspect
import uuid

from zino_bridge.service import Block, Button

YES, NO = Button("Yes", "y" * 48, "✅"), Button("No", "n" * 48, "✖️")


class Driver:
    """Has the service's methods, which here block."""

    def __init__(self, module, settings, token):
        self._open = functools.partial(module.open, settings, token)
        self.service, self.cursor = self._open(), None
        self._runner = asyncio.Runner()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
        self._runner.close()

    def __getattr__(self, name):
        member = getattr(self.service, name)
        if inspect.iscoroutinefunction(member):
            return lambda *arguments, **more: self._runner.run(member(*arguments, **more))
        return member

    def restart(self):
        self.close()
        self.service = self._open()

    def step(self):
        batch = self.receive(self.cursor)
        self.cursor = batch.cursor
        return batch.events

    def hear(self, text=None):
        """The events up to the first, or up to one with this text."""
        events = []
        for _ in range(50):
            events += self.step()
            if any(text in (None, event.text) for event in events):
                return events
        raise AssertionError(events)

    def tell(self, chat, text, *buttons, kind="markdown", **more):
        return self.send(chat, [Block(kind, text)], buttons, uuid.uuid4().hex, **more)
