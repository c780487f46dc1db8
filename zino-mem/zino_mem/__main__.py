from functools import partial

import zino_common.service.without_tls  # noqa: F401
from zino_common import api, ops
from zino_common.service.skeleton import serve

from . import (
    bundles,
    channels,
    consolidation,
    history,
    knowledge,
    leases,
    marks,
    memories,
    notes,
    projects,
    recall,
    rules,
    store_move,
    tools,
)
from .store import Store

store = Store()
serve(
    "mem",
    {
        ops.CONFIGURE: store.configure,
        ops.MEMORY_TOOL: partial(tools.execute, store),
        ops.OPEN_CHANNEL: partial(recall.open_channel, store),
        ops.STORE_TURN: partial(recall.store_turn, store),
        ops.VIEW: store.transaction(history.view),
        ops.SAVE_COMPACTION: store.transaction(history.save_compaction),
        ops.RECALL: partial(recall.recall, store),
        ops.RECALL_AGAIN: store.transaction(recall.again),
        ops.NOTES_AND_RULES: store.transaction(recall.notes_and_rules),
        ops.CONSOLIDATE: partial(consolidation.consolidate, store),
        api.MEMORY_SAVE: partial(recall.save, store),
        api.MEMORY_LIST: store.transaction(memories.newest),
        api.MEMORY_DELETE: partial(recall.delete, store),
        api.MEMORY_EDIT: partial(recall.edit, store),
        ops.SWEEP_MEMORY: partial(recall.sweep, store),
        api.PROJECTS: store.transaction(projects.listed),
        api.PROJECT_RENAME: store.transaction(projects.rename),
        api.PROJECT_DELETE: store.transaction(projects.empty),
        api.RULE_EDIT: store.transaction(rules.edit),
        api.RULE_ADD: partial(rules.add, store),
        api.RULE_REMOVE: store.transaction(rules.remove),
        api.RULE_LIST: store.transaction(rules.listed),
        api.RULE_REVERT: store.transaction(rules.revert),
        api.UNMARK: store.transaction(marks.clear),
        ops.RECENT: store.transaction(history.recent),
        **channels.handlers(store),
        ops.TAKE_LEASE: store.transaction(leases.take),
        ops.END_LEASE: store.transaction(leases.end),
        ops.RENEW_LEASES: lambda _, held: store.database.run(partial(leases.renew, wanted=held)),
        **bundles.handlers(store),
        **store_move.handlers(store),
        api.MEMORY_ADD: partial(recall.add, store),
        api.MEMORY_SEARCH: partial(recall.search, store),
        ops.STORE_DOCUMENT: partial(knowledge.put, store),
        ops.PRUNE_DOCUMENTS: partial(knowledge.prune, store),
        api.KNOWLEDGE_LIST: store.transaction(knowledge.listed),
        api.KNOWLEDGE_REMOVE: partial(knowledge.remove, store),
        api.NOTE_ADD: store.transaction(notes.add),
        api.NOTE_EDIT: store.transaction(notes.edit),
        api.NOTE_REMOVE: store.transaction(notes.remove),
        api.NOTE_LIST: store.transaction(notes.current),
    },
)
