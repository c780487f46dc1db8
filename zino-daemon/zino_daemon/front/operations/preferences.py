"""A user's own settings, kept so that they are the same in every browser."""

import asyncio
import json

from zino_common import api
from zino_common.errors import ZinoError
from zino_common.storage.database import to_json
from zino_common.typed import decode
from zino_common.wire.operation import Nothing

from ...authority import sent_rules
from ...authority.sent_rules import check_choices
from .asked import Asked, Table

MAX_CHARACTERS = 100_000


async def get(asked: Asked, _: Nothing) -> api.KeptPreferences:
    query = "SELECT preferences FROM preferences WHERE user = ?"
    rows = await asked.parts.database.execute(query, asked.caller.user)
    return await _reviewed(decode(api.Preferences, json.loads(rows[0][0]) if rows else {}))


async def put(asked: Asked, wanted: api.Preferences) -> api.KeptPreferences:
    if len(text := to_json(wanted)) > MAX_CHARACTERS:
        raise ZinoError("too_large", f"your settings may hold {MAX_CHARACTERS:,} characters")
    check_choices(asked.parts.services.settings.policy, asked.caller, wanted.mode, wanted.rules)
    asked.reach.check_mode(wanted.mode)
    await asked.audit("set preferences", f"mode {wanted.mode}, rules {to_json(wanted.rules)}")
    query = "INSERT OR REPLACE INTO preferences VALUES (?, ?)"
    await asked.parts.database.execute(query, asked.caller.user, text)
    return await _reviewed(wanted)


async def _reviewed(kept: api.Preferences) -> api.KeptPreferences:
    warnings = await asyncio.to_thread(sent_rules.warnings, kept.rules) if kept.rules else []
    return api.KeptPreferences(**vars(kept), warnings=warnings)


TABLE: Table = {api.PREFERENCE_GET: get, api.PREFERENCE_SET: put}
