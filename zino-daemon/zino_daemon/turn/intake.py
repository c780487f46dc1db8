"""Checks a client's message, and makes a turn's entry of it."""

import os
import time
from dataclasses import replace

from zino_common import api, ops
from zino_common.config.settings import DefaultChannel, Settings
from zino_common.errors import ZinoError
from zino_common.policy.callers import Caller
from zino_common.prompt.record import MAX_IMAGE_CHARACTERS, Turn

from .. import schemas
from ..authority.sent_rules import check_choices
from ..journal import Entry
from . import client_tools

NO_MODEL = "no model is configured; run `sudo zino-cli setup`, or add `models` to zino.yaml"


def prepare(settings: Settings, caller: Caller, ask: api.Ask) -> Entry:
    """The entry that `Turns.submit` takes."""
    channel = ask.channel_id
    if channel is None and settings.no_channel == "drop":
        raise ZinoError("no_channel", "this ZINO takes only messages that name a channel")
    if channel is None and isinstance(settings.no_channel, DefaultChannel):
        channel = settings.no_channel.channel
    if not settings.models:
        raise ZinoError("no_model", NO_MODEL)
    _check_sizes(ask)
    check_choices(settings.policy, caller, ask.mode, ask.rules)
    if ask.lend:
        client_tools.check(ask.lend)
    message = ask.message if ask.schema is None else schemas.asking(ask.message, ask.schema)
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


def _check_sizes(ask: api.Ask) -> None:
    if sum(len(image.data) for image in ask.images) > MAX_IMAGE_CHARACTERS:
        raise ZinoError("too_large", "the images of one message may hold 5 MB in all")
    for part in ("text", "name"):
        size = sum(len(getattr(file, part)) for file in ask.instructions)
        if size > api.MAX_INSTRUCTIONS:
            limit = f"may hold {api.MAX_INSTRUCTIONS:,} characters in all"
            raise ZinoError("too_large", f"the instructions' {part}s {limit}, not {size:,}")
    if len(ask.bundles) > api.MAX_BUNDLES:
        limit = f"a message takes at most {api.MAX_BUNDLES} bundles"
        raise ZinoError("too_large", f"{limit}, not {len(ask.bundles)}; pack them into fewer")
