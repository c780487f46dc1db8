"""Checks a client's message, and makes a turn's entry of it."""

import os
import time
from dataclasses import replace

from zino_common import api, ops
from zino_common.config.settings import DefaultChannel
from zino_common.errors import ZinoError
from zino_common.policy import message_limits
from zino_common.policy.callers import Caller
from zino_common.prompt.record import Turn, with_schema

from ..entry import Entry
from ..services.registry import Services

NO_MODEL = "no model is configured; run `sudo zino-cli setup`, or add `models` to zino.yaml"


def new_entry(services: Services, caller: Caller, ask: api.Ask) -> Entry:
    """For `Turns.submit`."""
    settings, channel = services.settings, ask.channel_id
    if channel is None and settings.no_channel == "drop":
        raise ZinoError("no_channel", "this ZINO takes only messages that name a channel")
    if channel is None and isinstance(settings.no_channel, DefaultChannel):
        channel = settings.no_channel.channel
    if not settings.models:
        raise ZinoError("no_model", NO_MODEL)
    message_limits.check(ask)
    services.own_rules.check(caller, ask.mode, ask.rules)
    message = ask.message if ask.schema is None else with_schema(ask.message, ask.schema)
    record = Turn(os.urandom(12).hex(), time.time(), message, images=ask.images)
    ticket = caller.ticket(settings, channel, ask.project or api.DEFAULT_PROJECT)
    return Entry(
        replace(ticket, turn_id=record.turn_id, bundles=ask.bundles),
        record,
        ask.request_id,
        ask.project,
        ops.ModelChoice(ask.model or "default", ask.temperature, ask.max_tokens, ask.fallback),
        ask.approvals,
        ask.mode,
        ask.rules,
        "piped input" if ask.outside else "an image" if ask.images else None,
        ask.history,
        ask.instructions,
        ask.agent,
        system=ask.system,
        tools=ask.tools,
        max_iterations=ask.max_iterations,
        schema=ask.schema,
        lent=ask.lend,
        transient=ask.transient,
        # A token must not choose what its user goes on from.
        continuable=ask.continuable and channel is None and not caller.token,
    )
