"""Claude's thinking is signed together with all that came before it.

So each thought keeps a digest of that. When a prompt has been shortened, the void thoughts are left
out without a refused request to tell us, and those that the model has after that are kept.
"""

import hashlib
from dataclasses import replace
from typing import Any

from .render import Chat

KEY = "bound"


def drop_void_thoughts(chat: Chat) -> dict[str, Any]:
    """Returns the stamp for the thought that the model is about to have."""
    digest = hashlib.sha256(repr((chat.system, chat.tools)).encode())
    signed, kept = [], 0
    for message in chat.messages:
        for place, thought in enumerate(message.thoughts):
            if thought.sealed:
                signed.append((message, place))
                # The newest one decides, and tells how many others the model was shown with it.
                stamp = thought.sealed.data.get(KEY)
                holds = stamp is None or stamp["prefix"] == digest.hexdigest()
                kept = 1 + (stamp["thoughts"] if stamp else kept) if holds else 0
        digest.update(repr(replace(message, thoughts=[])).encode())
    for message, place in signed[: max(len(signed) - kept, 0)]:
        message.thoughts[place] = replace(message.thoughts[place], sealed=None)
    return {KEY: {"prefix": digest.hexdigest(), "thoughts": min(kept, len(signed))}}
