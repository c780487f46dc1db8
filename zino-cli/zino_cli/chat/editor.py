"""Reads the next message, with editing, history and completion."""

from collections.abc import Callable, Iterator

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.filters import is_searching
from prompt_toolkit.history import History
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.output import ColorDepth
from prompt_toolkit.styles import Style

from ..terminal.output import visible

Choices = Callable[[str], dict[str, str]]
"""The words that may follow a command, or begin a line if it is empty, each with its summary."""

_STYLE = {
    "mark": "bold ansicyan",
    "completion-menu": "bg:default fg:default",
    "completion-menu.completion.current": "bg:default ansicyan reverse",
    "completion-menu.meta.completion": "bg:default ansibrightblack",
    "completion-menu.meta.completion.current": "bg:default fg:default",
    "scrollbar.background": "bg:default",
}


def make_editor(history: History, choices: Choices, *, coloured: bool) -> PromptSession[str]:
    """`prompt()` raises EOFError at Ctrl-D, and KeyboardInterrupt at Ctrl-C with nothing typed."""
    return PromptSession(
        [("class:mark", "❯ ")],  # noqa: RUF001
        multiline=True,
        prompt_continuation="  ",
        history=history,
        completer=_SlashCompleter(choices),
        complete_in_thread=True,
        reserve_space_for_menu=7,
        key_bindings=_keys(),
        enable_open_in_editor=True,
        enable_suspend=True,
        tempfile_suffix=".md",
        style=Style.from_dict(_STYLE) if coloured else None,
        color_depth=ColorDepth.DEPTH_4_BIT if coloured else ColorDepth.DEPTH_1_BIT,
    )


class _SlashCompleter(Completer):
    def __init__(self, choices: Choices) -> None:
        self._choices = choices

    def get_completions(self, document: Document, _: CompleteEvent) -> Iterator[Completion]:
        if document.text.startswith("/") and "\n" not in document.text:
            command, _space, begun = document.text_before_cursor.rpartition(" ")
            for word, summary in self._choices(command).items():
                if word.startswith(begun):
                    yield Completion(visible(word), -len(begun), display_meta=visible(summary))


def _keys() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("enter", filter=~is_searching)
    def send(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        # Text that arrived together with this key is a paste that the terminal didn't mark.
        if any(len(press.key) == 1 for press in event.key_processor.input_queue):
            buffer.insert_text("\n")
        elif buffer.document.is_cursor_at_the_end and buffer.text.endswith("\\"):
            buffer.delete_before_cursor()
            buffer.insert_text("\n")
        elif buffer.text.strip():
            buffer.validate_and_handle()

    @keys.add("escape", "enter")
    def break_line(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    @keys.add("c-c", filter=~is_searching)
    def clear(event: KeyPressEvent) -> None:
        if event.current_buffer.text:
            event.current_buffer.reset()
        else:
            event.app.exit(exception=KeyboardInterrupt)

    return keys
