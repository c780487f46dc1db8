"""Erases a phrase from the record of a turn."""

import json
import re
from dataclasses import replace

from ..prompt.image_budget import GONE, without_images
from ..prompt.record import Call, Interjection, Reasoning, Step, Turn
from ..roles.children import LEAD, NAMING_ARGUMENTS
from .phrase import Phrase

_OWN_ID = r"[0-9a-f]{12,}(?:@\d+)?|doc-\d+-\d+"


def redacted(turn: Turn, phrase: Phrase) -> Turn:
    steps = [redacted_step(step, phrase) for step in turn.steps]
    message, error = phrase.erased(turn.message), turn.error and phrase.erased(turn.error)
    memories = {renamed_id(name, phrase): time for name, time in turn.memories.items()}
    clean = replace(turn, message=message, steps=steps, error=error, memories=memories)
    clean.recalled = [renamed_id(name, phrase) for name in turn.recalled]
    if (message, steps, error) != (turn.message, turn.steps, turn.error):
        clean.steps = without_images(steps, GONE)  # They may show the same words.
    return clean


def redacted_step(step: Step, phrase: Phrase) -> Step:
    if isinstance(step, Call):
        return _redacted_call(step, phrase)
    if isinstance(step, Interjection) and step.sender not in ("user", "ZINO", LEAD):
        step = replace(step, sender=_child_name(step.sender, phrase))
    if isinstance(step, Reasoning) and step.sealed:
        # It holds the same words, perhaps in pieces, and those of the reply.
        holds = phrase.is_in(step.text) or phrase.erased_from(step.sealed.data) != step.sealed.data
        step = replace(step, sealed=None) if holds else step
    return replace(step, text=phrase.erased(step.text))


def _redacted_call(call: Call, phrase: Phrase) -> Call:
    arguments, key = dict(call.arguments), None if call.problem else NAMING_ARGUMENTS.get(call.name)
    # It ties a child's channel to this one, so it changes as that channel's name does.
    name = arguments.pop(key) if key and isinstance(arguments.get(key), str) else None
    clean = replace(call, arguments=phrase.erased_from(arguments))
    clean.raw, clean.problem = (text and phrase.erased(text) for text in (call.raw, call.problem))
    clean.name = phrase.renamed(call.name) if call.problem else call.name
    if key and name is not None:
        clean.arguments[key] = _child_name(name, phrase)
    is_renamed = name is not None and _child_name(name, phrase) != name
    # The model's own tokens may spell it in a way of their own. Without them, the arguments count.
    if call.raw and clean.arguments != call.arguments and (is_renamed or clean.raw == call.raw):
        clean.raw = None
    return call if clean == call else clean  # Which keeps the order of its arguments.


def _child_name(name: str, phrase: Phrase) -> str:
    return phrase.renamed(f"/{name}")[1:]


def renamed_id(name: str, phrase: Phrase) -> str:
    """Of a memory. Only one that a client chose can hold a text."""
    return name if re.fullmatch(_OWN_ID, name) else phrase.renamed(name)


def texts_of(turn: Turn) -> list[str]:
    def of(step: Step) -> str:
        if isinstance(step, Call):
            return json.dumps(step.arguments, ensure_ascii=False)
        return step.text

    return [turn.message, *map(of, turn.steps), turn.error or ""]
