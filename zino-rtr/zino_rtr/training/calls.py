"""Gives each recorded call the name that the model knew it by, and masks its secrets."""

from dataclasses import replace

from zino_common.prompt.parts import Shortcut
from zino_common.prompt.record import Call, Step

from .masks import masked, masked_value


def as_written(steps: list[Step], shortcuts: list[Shortcut]) -> list[Step]:
    """A block with a secret loses its raw tokens, and is written anew from the arguments.

    No mask can be trusted on quoted and escaped text, nor to leave it valid.
    """
    written = list(steps)
    for block in _blocks(steps):
        secret = any(map(_has_secret, block.values()))
        for place, recorded in block.items():
            call = _by_shortcut(recorded, shortcuts)
            if secret:
                # An unreadable block has no arguments to be written from.
                raw = None if call.name or call.raw is None else masked(_unescaped(call.raw))
                arguments = masked_value(call.arguments)
                call = replace(call, name=masked(call.name), arguments=arguments, raw=raw)
            written[place] = call
    return written


def _blocks(steps: list[Step]) -> list[dict[int, Call]]:
    """The calls by their places, with those together that were written in one block."""
    blocks: list[dict[int, Call]] = []
    for place, step in enumerate(steps):
        if isinstance(step, Call):
            if step.raw != "" or not blocks:
                blocks.append({})
            blocks[-1][place] = step
    return blocks


def _has_secret(call: Call) -> bool:
    parts = [call.name, call.arguments, _unescaped(call.raw or "")]
    return bool(masked_value(parts) != parts)


def _unescaped(raw: str) -> str:
    return raw.replace('\\"', '"').replace("\\n", "\n")


def _by_shortcut(call: Call, shortcuts: list[Shortcut]) -> Call:
    """The record has the real tool's name, and the arguments that the shortcut added."""
    fitting = [shortcut for shortcut in shortcuts if _fits(shortcut, call)]
    if not fitting:
        return call
    best = max(fitting, key=lambda each: (f'"{each.name}"' in (call.raw or ""), len(each.fixed)))
    given = {name: value for name, value in call.arguments.items() if name not in best.fixed}
    return replace(call, name=best.name, arguments=given)


def _fits(shortcut: Shortcut, call: Call) -> bool:
    known = {*shortcut.fixed, *shortcut.parameters.get("properties", {})}
    return (
        shortcut.tool == call.name
        and shortcut.fixed.items() <= call.arguments.items()
        and call.arguments.keys() <= known
    )
