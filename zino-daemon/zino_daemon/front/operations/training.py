"""Exports a channel for fine-tuning, with a prompt that is built anew. Changes nothing."""

from dataclasses import replace

from zino_common import api, ops
from zino_common.prompt.record import Result, Turn, is_bare

from ..channels import every_turn
from .asked import Asked, Table
from .context import dry_run


async def export(asked: Asked, wanted: api.ExportChannel) -> api.Exported:
    stored, links = every_turn(asked.parts, asked.ticket(wanted)), asked.parts.services.links
    past = [turn async for turn in stored if not is_bare(turn.steps, turn.stop_reason)]
    turns = [Turn(t.turn_id, t.time, t.message, t.steps, t.stop_reason) for t in past]
    fields = {k: value for k, value in vars(wanted).items() if k not in ("user", "tool_mode")}
    async with dry_run(asked, api.Ask(message="…", **fields)) as (prompter, _, ticket):
        facts, system, described = prompter.facts, prompter.system, list[str]()
        if "ctx" in links:
            bare = [replace(turn, steps=[]) for turn in turns]
            replay = ops.Replay(bare, facts.profile, system.shortcuts)
            shown = await links["ctx"].call(ops.REPLAY, replay, ticket)
            for turn, exchange in zip(turns, shown.exchanges, strict=True):
                turn.message = exchange.message
            described = shown.described
        tools = {s.name: s.as_tool(core=s.core or s.name in described) for s in system.shortcuts}
        # A call that no shortcut fits names the tool itself.
        others = [replace(t, core=t.core and not tools) for t in prompter.tools]
        example = ops.RenderExample(
            system.sections,
            [*tools.values(), *(tool for tool in others if tool.name not in tools)],
            system.shortcuts,
            turns,
            wanted.tool_mode or ("native" if facts.tool_mode == "native" else "turns"),
            [turn.turn_id for turn in past if _had_images(turn)],
            prompter.window,
        )
        return await links["rtr"].call(ops.RENDER_EXAMPLE, example, ticket)


def _had_images(turn: api.PastTurn) -> bool:
    return bool(turn.images) or any(isinstance(s, Result) and s.images_left_out for s in turn.steps)


TABLE: Table = {api.EXPORT: export}
