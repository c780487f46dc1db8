"""Send a message and show the turn as it happens."""

import argparse
import contextlib
import os
import sys

from zino_common.errors import ZinoError
from zino_common.files import decode_text

from .. import exits, images
from ..client import Client, Event
from ..output import complain, faint, harmless, print_json

MAX_PIPED_BYTES = 2 * 1024 * 1024

_STOPS = {
    "max_iterations": "stopped at limits.max_iterations; send another message to go on",
    "budget": "stopped at a limit, so the answer may be incomplete",
    "loop": "stopped, as the model kept repeating itself",
    "cancelled": "the turn was cancelled",
}


def arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("message", nargs="*", metavar="MESSAGE", help="piped input is added to it")
    add("-c", "--channel", metavar="NAME", help="the conversation to continue")
    add("--project", metavar="NAME", help="the project that a new channel lies in")
    add("--request-id", metavar="ID", help="sent again, it returns the first result")
    add("-m", "--model", metavar="NAME", help="an alias, or PROVIDER/MODEL")
    add("--temperature", type=float, metavar="T")
    add("--max-tokens", type=int, metavar="N", help="the output limit of each model call")
    add("--image", action="append", metavar="FILE", help="a PNG, JPEG, GIF or WebP to show")
    add("-n", "--no-stdin", action="store_true", help="don't read piped input")


def run(options: argparse.Namespace) -> int:
    message = _message(options)
    pictures = images.read(options.image or [])
    view = View(streaming=sys.stdout.isatty() and not options.json)
    with Client(options.socket) as client:
        request = client.open(
            "turn.run",
            message=message,
            channel_id=options.channel,
            project=options.project,
            request_id=options.request_id,
            model=options.model,
            temperature=options.temperature,
            max_tokens=options.max_tokens,
            images=pictures,
        )
        try:
            for event in client.events(request, seconds=None):
                view.show(event)
        except KeyboardInterrupt:
            client.send({"id": request, "signal": "cancel"})
            with contextlib.suppress(ZinoError):
                list(client.events(request, seconds=5))
            raise
        finally:
            view.end_line()
    if options.json:
        print_json(event)
    elif not view.streaming and event["full_text"]:
        print(event["full_text"])
    if event["stop_reason"] != "answer":
        complain(_STOPS.get(event["stop_reason"], "the turn was stopped"))
    return exits.for_stop(event["stop_reason"])


def _message(options: argparse.Namespace) -> str:
    parts = [" ".join(decode_text(os.fsencode(word)) for word in options.message)]
    if not options.no_stdin and sys.stdin and not sys.stdin.isatty():
        piped = sys.stdin.buffer.read(MAX_PIPED_BYTES + 1)
        if len(piped) > MAX_PIPED_BYTES:
            raise ZinoError("too_large", "piped input is limited to 2 MiB; try `tail` or `grep`")
        parts.append(decode_text(piped).replace("\r\n", "\n").replace("\0", "\ufffd").rstrip("\n"))
    message = "\n\n".join(part for part in parts if part.strip())
    if not message:
        raise ZinoError("usage", 'give a message, as in: zino-cli "What is 2**64?" (or see --help)')
    return message


class View:
    """On a terminal the text streams. Off one, stdout is kept for the answer alone."""

    def __init__(self, *, streaming: bool) -> None:
        self.streaming = streaming
        self._in_line = False

    def show(self, event: Event) -> None:
        match event["type"]:
            case "chunk" if self.streaming:
                print(harmless(event["delta"]), end="", flush=True)
                self._in_line = not event["delta"].endswith("\n")
            case "retract" if self.streaming:
                self._progress("[the reply broke off; it goes on from the line that changed]")
            case "tool_start":
                self._progress(f"[{event['name']}] {event['description']}")
            case "tool_done" if not event["ok"]:
                self._progress(f"[{event['name']}] failed")

    def end_line(self) -> None:
        if self._in_line:
            print(flush=True)
        self._in_line = False

    def _progress(self, line: str) -> None:
        self.end_line()
        print(faint(harmless(line), sys.stderr), file=sys.stderr, flush=True)
