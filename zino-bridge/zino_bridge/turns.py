"""A message becomes a turn, or steers one; the turn's answer goes back to the chat."""

from __future__ import annotations

import asyncio
import contextlib
import re
import time
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from zino_common.errors import ZinoError
from zino_common.prompt.quotes import quoted
from zino_common.root.consent import digest
from zino_sdk.client.protocol import Fields, typed
from zino_sdk.errors import NotFound

from . import approvals, plans, reports, workspace
from .pairing import Pairing
from .retrying import described, is_passing, until_daemon_answers, until_service_answers
from .service import Attachment, Trouble
from .state import Outgoing, Received, Turn, random_id

if TYPE_CHECKING:
    from zino_common import api

_LONGEST_STEER = 19_000
_DOWNLOAD_TRIES = 12
_TYPING_SECONDS = 4.5
_UNFIT_IN_A_NAME = re.compile(r"[\x00-\x1f\x7f-\x9f/]")
_SETTING = {
    "name": "Chat",
    "text": "The user writes from a chat app. To send them a workspace file, link its path.",
}
_STOPS = {
    "max_iterations": "it took too many steps",
    "budget": "it reached a limit",
    "loop": "the model kept repeating itself",
}


async def take(pairing: Pairing, received: Received) -> None:
    """Safe to repeat: the daemon knows each message by an id that is made from its event's."""
    event, chat = received.event, pairing.chat(received.event.chat)
    brought = bool(event.attachments or event.forwarded)
    if not (event.text.strip() or brought):
        return pairing.say(event.chat, "I can read text, files and pictures, but not that.")
    if not brought and await approvals.answer_question(pairing, received):
        return None
    request_id = digest(f"{pairing.person.account}\n{event.chat}\n{event.event_id}")[:32]
    text, alerts = event.text.strip() or "See what I sent.", reports.untold(chat, event.about)
    if time.time() - (sent := event.time or received.time) > reports.LATE_SECONDS:
        text += f"\n\n[This message was sent at {reports.when(sent)}, and has only now arrived.]"
    # A steer carries neither files nor the mark of outside content.
    if not (received.starts or brought or alerts or len(text) > _LONGEST_STEER):
        running = [turn.turn_id for turn in chat.turns if turn.channel == chat.channel]
        received.steers = received.steers or next(iter(running), None)
    if received.steers and await _steer(pairing, received, text, request_id):
        return None

    service = pairing.person.account.partition(":")[0]
    chat.channel = chat.channel or f"{service}-{time.strftime('%Y%m%d')}-{random_id()[:6]}"
    received.steers, received.starts, channel, began = None, True, chat.channel, time.time()
    pairing.save()
    outside = [reports.for_model(alert) for alert in alerts]
    outside += [quoted("A forwarded message", event.forwarded)] if event.forwarded else []
    ask = {"message": text + "".join(outside), "outside": bool(outside)}
    ask |= {"channel_id": channel, "request_id": request_id, "approvals": "wait"}
    ask["instructions"] = [_SETTING]
    turn = Turn(await _start(pairing, ask, event.attachments), channel, began)
    for alert in alerts:
        alert.told = True
    chat.turns.append(turn)
    pairing.spawn(follow(pairing, turn))
    return None


async def _steer(pairing: Pairing, received: Received, text: str, request_id: str) -> bool:
    pairing.save()
    try:
        await pairing.call("turn.steer", turn_id=received.steers, text=text, request_id=request_id)
    except NotFound:
        return False
    if any(card.turn_id == received.steers for card in pairing.person.cards):
        pairing.say(received.event.chat, "The model will read that once you have answered above.")
    return True


async def _start(pairing: Pairing, ask: Fields, attachments: list[Attachment]) -> str:
    async with contextlib.AsyncExitStack() as stack:
        # First, so that nothing is downloaded again and again while the daemon is away.
        client = await stack.enter_async_context(pairing.connected())
        paths = [stack.enter_context(workspace.spool(pairing.folders.state)) for _ in attachments]
        for attachment, path in zip(attachments, paths, strict=True):
            if (attachment.size or 0) > pairing.service.max_file_bytes:
                raise ZinoError("too_large", workspace.too_large(pairing.service))
            download = partial(pairing.service.download, attachment, str(path))
            await until_service_answers(download, _DOWNLOAD_TRIES)
        pictures = [p for a, p in zip(attachments, paths, strict=True) if "image/" in a.media_type]
        if pictures and await _model_sees(pairing):
            ask["images"] = _images(pictures)
        names = [_UNFIT_IN_A_NAME.sub("_", each.name)[-200:] or "file" for each in attachments]
        request = stack.enter_context(client.open("turn.start", **ask, attachments=names))
        for path in paths:
            await request.upload(workspace.pieces(path))
        return str((await request.result())["turn_id"])


async def _model_sees(pairing: Pairing) -> bool:
    """One that doesn't would fail the turn. It still gets the picture as a file."""
    alias = (await pairing.call("preference.get")).model or "default"
    return all(m.images for m in (await pairing.call("model.list")).models if m.alias == alias)


def _images(paths: list[Path]) -> list[Fields]:
    from zino_common.prompt import images  # Most messages have none.

    found, room = [], images.MAX_BYTES
    for path in paths:
        if (size := path.stat().st_size) <= room:
            with contextlib.suppress(images.Unfit):
                found.append(vars(images.for_model(path.read_bytes())[1]))
                room -= size
    return found


async def follow(pairing: Pairing, turn: Turn) -> None:
    typing = pairing.spawn(_keep_typing(pairing, turn))
    try:
        await until_daemon_answers(partial(_follow, pairing, turn))
    except Exception as error:
        pairing.say(_chat_of(pairing, turn), f"That failed: {described(error)}")
    finally:
        typing.cancel()
    approvals.withdraw(pairing, turn)
    pairing.chat(_chat_of(pairing, turn)).turns.remove(turn)
    pairing.save()


def _chat_of(pairing: Pairing, turn: Turn) -> str:
    """Looked up each time, since a chat's id can change."""
    return next(name for name, chat in pairing.person.chats.items() if turn in chat.turns)


async def _follow(pairing: Pairing, turn: Turn) -> None:
    async with pairing.connected() as client:
        with client.open("turn.follow", turn_id=turn.turn_id) as request:
            async for event in request:
                if event["type"] == "approval":
                    await approvals.ask(pairing, _chat_of(pairing, turn), turn, typed(event))
                elif event["type"] == "decided":
                    approvals.decided(pairing, typed(event))
            answer: api.Answer = typed(await request.result())
    chat, text = _chat_of(pairing, turn), answer.full_text.strip()
    if answer.stop_reason == "cancelled":
        return pairing.say(chat, "Stopped.")
    paths = await _files(pairing, turn, answer) if pairing.service.max_file_bytes else []
    if answer.stop_reason != "answer":
        text += f"\n\n(Stopped early, as {_STOPS.get(answer.stop_reason, 'it had to')}"
        text += f": `{answer.limit}`.)" if answer.limit else ".)"
    await plans.present(pairing, chat, text.strip() or "(No answer.)", answer.plan_ids or [])
    for path in paths:
        pairing.add(Outgoing(chat, channel=turn.channel, path=path))
    return None


async def _files(pairing: Pairing, turn: Turn, answer: api.Answer) -> list[str]:
    paths = workspace.linked(answer.full_text)
    if answer.tool_calls:
        try:
            listed = await pairing.call("file.list", channel_id=turn.channel)
            paths += workspace.named(answer.full_text, listed.files, turn.began)
        except ZinoError as error:  # There may be no workspace.
            if is_passing(error):
                raise
    return list(dict.fromkeys(paths))[: workspace.MAX_FILES]


async def _keep_typing(pairing: Pairing, turn: Turn) -> None:
    while True:
        if not any(card.turn_id == turn.turn_id for card in pairing.person.cards):
            with contextlib.suppress(Trouble):
                await pairing.service.typing(_chat_of(pairing, turn))
        await asyncio.sleep(_TYPING_SECONDS)
