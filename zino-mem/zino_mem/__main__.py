from functools import partial

from zino_common import api, ops
from zino_common.service import serve

from . import history, notes, recall, tools
from .store import Store

store = Store()
serve(
    "mem",
    {
        ops.CONFIGURE: store.configure,
        ops.EXECUTE: partial(tools.execute, store),
        ops.OPEN_CHANNEL: store.transaction(history.open_channel),
        ops.STORE_TURN: store.transaction(history.store_turn),
        ops.RECENT: store.streamed(history.recent),
        api.HISTORY: store.streamed(history.newest),
        api.CHANNELS: store.transaction(history.channels),
        api.MEMORY_ADD: partial(recall.add, store),
        api.MEMORY_SEARCH: partial(recall.search, store),
        api.NOTE_ADD: store.transaction(notes.add),
        api.NOTE_REMOVE: store.transaction(notes.remove),
        api.NOTE_LIST: store.transaction(notes.current),
    },
)
