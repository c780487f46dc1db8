"""The tool memory_forget."""

from zino_common import api, ops
from zino_common.errors import ZinoError
from zino_common.forgetting import report
from zino_common.prompt.record import Call, Result

from ..turn.state import OpenTurn
from . import Forgetting

MAX_TURNS, MAX_MEMORIES, MAX_NOTES_AND_RULES = 20, 50, 10
"""Forgetting can't be undone, so a wider sweep is left to the user."""


async def memory_forget(forgetting: Forgetting, turn: OpenTurn, call: Call) -> Result:
    text = call.arguments["text"].strip()
    # A model ends its quotation with a full stop, where the user's sentence may go on.
    wanted = api.Forget(
        text.removesuffix(".") if " " in text else text, project=turn.ticket.project
    )
    preview, root = await forgetting.preview(turn.ticket, wanted), turn.root.entry
    lasting = preview.notes + preview.rules
    if (
        preview.turns - 1 > MAX_TURNS
        or lasting > MAX_NOTES_AND_RULES
        or preview.memories > MAX_MEMORIES
    ):
        held = (
            f"{preview.turns - 1} turns, {preview.memories} memories and {lasting} notes and rules"
        )
        advice = "give more of it, or have the user run `zino-cli memory forget`"
        raise ZinoError("too_large", f"nothing was erased: {held} hold that text; {advice}")
    # Such as "my PIN", in place of the PIN. One with a digit is worth erasing from the request too.
    places = sum(copy.kind != "name" for copy in preview.copies)
    places += any(name.casefold() == wanted.text.casefold() for name in preview.renamed)
    if places <= 1 and not any(map(str.isdigit, wanted.text)):
        advice = "Give the exact words to erase, as a memory or an earlier message has them"
        raise ZinoError("not_found", f"Nothing was erased: nothing earlier holds that. {advice}.")
    modes = {root.mode, turn.scope.services.settings.policy.mode}
    can_ask = root.approvals != "none" and modes.isdisjoint({"never", "bypass"})
    shown = "\n".join([wanted.text, "", "It would go from:", *report.copies(preview)])
    need = ops.Need(call.call_id, "last", "erase a text from the project", shown)
    need.confirm = "it can't be undone" if can_ask else None
    await turn.authorizer.confirm(call, need)
    done = await forgetting.forget(turn.ticket, wanted)
    others = done.memories + done.notes + done.rules
    lines = [f"Erased from {max(done.turns - 1, 0)} earlier turns and {others} memories."]
    if rest := [*done.left, *filter(None, [done.warning])]:
        lines += ["Tell the user where it stays:", *(f"- {each}" for each in rest)]
    return Result(call.call_id, True, "\n".join(lines))
