"""A turn as zino-agr sees it: what the daemon has sent, and what follows from that."""

from functools import cached_property
from typing import TYPE_CHECKING

from zino_common import ops
from zino_common.prompt.attachments import Attachment, attachments_in, request_in
from zino_common.prompt.parts import Tool
from zino_common.prompt.record import Interjection

if TYPE_CHECKING:
    from .orders import Orders


class Task(ops.NextStep):
    @property
    def tools(self) -> list[Tool]:
        return self.offered.tools

    @cached_property
    def request(self) -> str:
        """What the message asks for. With a schema, it ends in words that aren't the user's."""
        return "" if self.has_schema else request_in(self.message)

    @cached_property
    def attachments(self) -> list[Attachment]:
        return attachments_in(self.message)

    @cached_property
    def asked(self) -> "Orders":
        from .orders import Orders  # Its patterns are slow to compile, and few turns need them.

        names = [each.path.rpartition("/")[2] for each in self.attachments]
        return Orders(
            self.request, self.intent, in_job=self.in_job, in_folder=self.in_folder, attached=names
        )

    @property
    def was_steered(self) -> bool:
        """Then what the message asked for may be wanted no longer."""
        return any(isinstance(step, Interjection) and step.sender != "ZINO" for step in self.steps)
