"""Shows a turn in the chat: its text as Markdown, and each call with its time and output."""

from __future__ import annotations

import contextlib
import json
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from rich.text import Text

from zino_common import api
from zino_common.policy.host_access import HOST_WRITE
from zino_common.prompt.record import Usage

from ..terminal.output import cost, sanitize, visible
from ..terminal.turn_view import warning_in, why_retracted, why_stopped
from .blocks import Block, Blocks
from .canvas import Canvas
from .markdown import Layout, indented

_FRAME_SECONDS = 0.08
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_OUTPUT_LINES = 4
_LINE_CHARACTERS = 1000


@dataclass
class _Call:
    name: str
    is_tool: bool
    depth: int
    description: str = ""
    arguments: dict[str, Any] = field(default_factory=dict)
    began: float = field(default_factory=time.monotonic)


class ChatView:
    def __init__(self, canvas: Canvas, *, verbose: bool, quiet: bool) -> None:
        self._canvas = canvas
        self._layout = Layout(canvas.console)
        self._verbose = verbose
        self._quiet = quiet
        self._lock = threading.RLock()
        self._blocks = Blocks()
        self._thinking = False
        self._calls: dict[tuple[str, str], _Call] = {}
        self._settled: list[Text] = []
        self._among_calls = False
        self._began = time.monotonic()
        self._running = False
        self._pauses = 0

    @contextlib.contextmanager
    def showing(self) -> Iterator[None]:
        over = threading.Event()
        try:
            with self._lock:
                self._running = True
                self._canvas.echo(False)
            threading.Thread(target=self._animate, args=(over,), daemon=True).start()
            yield
        finally:
            with self._lock:
                over.set()
                self._running = False
                self._canvas.echo(True)
                self._end_text()
                for call in self._calls.values():
                    self._add_call([self._heading(call, ("■", "yellow"), "stopped")])
                self._draw()

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        try:
            with self._lock:
                self._pauses += 1
                self._end_text()
                self._add([])
                self._draw()
                self._canvas.echo(True)
            yield
        finally:
            with self._lock:
                self._pauses -= 1
                self._canvas.echo(not self._running or self._pauses > 0)

    def show(self, event: api.TurnEvent) -> None:
        if warning := warning_in(event):
            with self._lock:
                self._end_text()
                self._note(visible(warning), "yellow")
                self._draw()
        if self._quiet:
            return
        with self._lock:
            match event.type:
                case "chunk":
                    self._text(event.delta, thinking=False)
                case "reasoning":
                    self._text(event.delta if self._verbose else "", thinking=True)
                case "retract" if not self._blocks.retract(event.characters):
                    self._end_text()
                    why = why_retracted(event)
                    self._note(f"{why[0].upper()}{why[1:]}.")
                case "tool_start" | "tool_done":
                    self._call(event, "", 0)
                case "child" if event.event.type == "tool_start" or event.event.type == "tool_done":
                    self._call(event.event, event.turn_id, len(event.path))
                case "denied":
                    self._end_text()
                    heading = Text.assemble(("✗ ", "red"), (visible(event.tool), "bold"))
                    heading.append("  denied", "dim")
                    self._add_call([heading, *self._quoted(event.message, 0, whole=True)])
            if self._settled:
                self._draw()

    def finish(self, answer: api.Answer) -> None:
        if self._quiet:
            self._text(answer.full_text, thinking=False)
            self._end_text()
        if answer.stop_reason != "answer":
            can_go_on = answer.stored and answer.stop_reason != "cancelled"
            why = why_stopped(answer.stop_reason, answer.limit)
            self._note(why + '; say "continue" to go on' * can_go_on, "yellow")
        if not self._quiet:
            took = _duration(time.monotonic() - self._began)
            unstored = "" if answer.stored else " · not stored"
            self._note(f"{figures(answer.usage)} · {took}{unstored}")
        self._draw()

    def _animate(self, over: threading.Event) -> None:
        # If the terminal is gone, the main thread meets that too.
        with contextlib.suppress(OSError):
            while not over.wait(_FRAME_SECONDS):
                with self._lock:
                    if self._running and not self._pauses:
                        self._draw()

    def _draw(self) -> None:
        settled, self._settled = self._settled, []
        self._canvas.draw(settled, self._live() if self._running and not self._pauses else [])

    def _live(self) -> list[Text]:
        now, lines = time.monotonic(), []
        spinner = (_SPINNER[int(now / _FRAME_SECONDS) % len(_SPINNER)], "cyan")
        if block := self._blocks.open():
            lines += [Text()] * (not block.continues) + self._laid_out(block)
        if calls := [call for call in self._calls.values() if call.is_tool]:
            lines += [Text()] * (not self._among_calls)
            lines += [self._heading(call, spinner, f"{now - call.began:.0f} s") for call in calls]
        doing = "thinking" if self._thinking else "writing" if block else "working"
        status = f" {doing} · {now - self._began:.0f} s · Ctrl-C stops"
        return [*lines, Text(), Text.assemble(spinner, (status, "dim"))]

    def _text(self, delta: str, *, thinking: bool) -> None:
        if thinking != self._thinking and self._verbose:
            self._end_text()
        self._thinking = thinking
        self._add_blocks(self._blocks.feed(delta))

    def _end_text(self) -> None:
        self._add_blocks(self._blocks.end())
        self._thinking = False

    def _add_blocks(self, blocks: list[Block]) -> None:
        for block in blocks:
            self._add(self._laid_out(block), apart=not block.continues)

    def _laid_out(self, block: Block) -> list[Text]:
        if self._thinking and self._verbose:
            thought = Text(sanitize(block.text.strip("\n")), "dim italic")
            return indented("┆ ", self._layout.wrapped(thought, self._width - 2), "┆ ")
        return self._layout.lines(block)

    def _call(self, event: api.ToolStart | api.ToolDone, turn_id: str, depth: int) -> None:
        """A tool is printed when it ends, and an agent also when it starts, above its calls."""
        key, is_tool = (turn_id, event.call_id), event.kind == "tool"
        self._end_text()
        if event.type == "tool_start":
            self._calls[key] = _Call(event.name, is_tool, depth, event.description, event.arguments)
            if not is_tool:
                self._add_call([self._heading(self._calls[key], ("◆", "magenta"), "")])
            return
        call = self._calls.pop(key, None) or _Call(event.name, is_tool, depth)
        if not is_tool:
            call.description = ""
        mark = ("✓", "green") if event.ok else ("✗", "red")
        lines = [self._heading(call, mark, _duration(event.seconds))]
        if self._verbose:
            for name, value in call.arguments.items():
                text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
                lines += self._quoted(f"{name}: {text}", depth, whole=True, margin="  · ")
        # What a plan printed is on the terminal already.
        if self._verbose or event.name not in HOST_WRITE:
            lines += self._quoted(event.output, depth, whole=self._verbose)
        self._add_call(lines)

    def _heading(self, call: _Call, mark: tuple[str, str], remark: str) -> Text:
        end = Text(f" · {remark}" if remark else "", "dim")
        line = Text.assemble("  " * call.depth, mark, " ", (visible(call.name), "bold"))
        if about := " ".join(call.description[:_LINE_CHARACTERS].split()):
            line.append(f"  {visible(about)}")
        line.truncate(max(self._width - end.cell_len, 8), overflow="ellipsis")
        return line + end

    def _quoted(self, text: str, depth: int, *, whole: bool, margin: str = "  │ ") -> list[Text]:
        margin = "  " * depth + margin
        width, rows = max(self._width - len(margin), 1), text.strip("\r\n").splitlines()
        if whole:
            lines = [
                line
                for row in rows
                for line in self._layout.wrapped(Text(sanitize(row), "dim"), width)
            ]
        else:
            if (hidden := len(rows) - _OUTPUT_LINES) > 1:
                rows = [*rows[: _OUTPUT_LINES - 1], f"… {hidden:,} more lines", rows[-1]]
            lines = [Text(sanitize(row[:_LINE_CHARACTERS]).expandtabs(), "dim") for row in rows]
            for line in lines:
                line.truncate(width, overflow="ellipsis")
        return indented(margin, lines, margin)

    def _note(self, text: str, style: str = "dim") -> None:
        self._add(self._layout.wrapped(Text(sanitize(text), style), self._width))

    def _add_call(self, lines: list[Text]) -> None:
        self._add(lines, apart=not self._among_calls)
        self._among_calls = True

    def _add(self, lines: list[Text], *, apart: bool = True) -> None:
        self._settled += [Text()] * apart + lines
        self._among_calls = False

    @property
    def _width(self) -> int:
        return self._canvas.console.width


def figures(usage: Usage) -> str:
    about = "~" if usage.estimated else ""
    cached = f" ({usage.cached_tokens:,} cached)" if usage.cached_tokens else ""
    if price := cost(usage, "$"):
        price = f" · cost {price}" if usage.cost is None else f" · {price}"
    return f"{about}{usage.input_tokens:,} in{cached} · {about}{usage.output_tokens:,} out{price}"


def _duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 60 else f"{seconds // 60:.0f} min {int(seconds % 60)} s"
