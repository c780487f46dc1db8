"""The command line's parser, with the arguments that several commands share."""

import argparse
import gc
import os
import re
from typing import Any, NoReturn

from zino_common import __version__
from zino_common.errors import ZinoError, advise, brief
from zino_sdk.client.reconnect import DEFAULT_SOCKET, daemon_socket

from ..terminal.output import print_json

# zino-cli has no translations, and argparse's search for them takes a twentieth of its start.
vars(argparse)["_"] = lambda text: text

MODES = ("ask", "never", "edits", "bypass")

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_PART = r"(\d{1,9}(?:\.\d+)?)([smhdw])"


class Parser(argparse.ArgumentParser):
    """A command adds its arguments, and then calls `parse` or `parse_action`."""

    def __init__(self, name: str | None, words: list[str], summaries: dict[str, str]) -> None:
        listing = "".join(f"\n  {command:10} {summary}" for command, summary in summaries.items())
        super().__init__(
            prog=f"zino-cli {name}" if name else "zino-cli",
            description=summaries[name] if name else "Send a message to ZINO, or run a command.",
            epilog=None if name else f"commands (each takes --help):{listing}",
            formatter_class=_formatter,
            allow_abbrev=False,
        )
        # argparse can't mix options with other words and heed `--` too. No argument holds a NUL.
        end = words.index("--") if "--" in words else len(words)
        self._words = words[:end] + [f"\0{w}" if w.startswith("-") else w for w in words[end + 1 :]]
        self._is_ask = name in (None, "ask")
        self.as_json = "--json" in self._words
        self.add = self.add_argument
        self.add("--version", action="version", version=f"zino-cli {__version__}")
        described = f"the daemon's socket (default: $ZINO_SOCKET, else {DEFAULT_SOCKET})"
        self.add("--socket", metavar="PATH", default=daemon_socket(), help=described)
        self.add("--json", action="store_true", help="print one JSON object")

    def add_channel(self) -> None:
        """For `channels.named`."""
        self.add("name", nargs="?", metavar="CHANNEL")
        self.add_channel_option()

    def add_channel_option(self, meaning: str = "the same as CHANNEL") -> None:
        self.add("-c", "--channel", metavar="NAME", help=meaning)

    def add_user(self) -> None:
        self.add("--user", metavar="NAME", help="another user's, for root")

    def add_duration(self) -> None:
        examples = "such as 90s, 1h30m or 7d"
        self.add("--for", dest="seconds", type=duration, metavar="DURATION", help=examples)

    def add_here(self) -> None:
        add = self.add
        add("--here", action="store_true", help="work in the current folder, in its own channel")
        add("--toolchain", action="append", metavar="DIR", help="with --here: a folder, read-only")

    def add_config(self) -> None:
        from pathlib import Path

        from zino_common.config_file.loader import DEFAULT_PATH

        default = os.environ.get("ZINO_CONFIG") or DEFAULT_PATH
        described = f"(default: $ZINO_CONFIG, else {DEFAULT_PATH})"
        self.add("--config", type=Path, default=default, metavar="FILE", help=described)

    def parse(self) -> argparse.Namespace:
        # Mixing lays out the whole usage first, which a message in one piece can do without.
        options, mixed = self.parse_known_args(self._words) if self._is_ask else (None, None)
        if options is None or mixed:
            options = self.parse_intermixed_args(self._words)
        # What is loaded stays, so neither a collection nor the exit need look through it.
        gc.freeze()
        gc.enable()
        return argparse.Namespace(**{key: _restored(value) for key, value in vars(options).items()})

    def parse_action(self, **forms: str) -> tuple[argparse.Namespace, str, list[str]]:
        """Also the action, of which the first is the default, and its words: "" if left out.

        A form is such as get="CHANNEL PATH [LOCAL]". A last word with ... takes all that are left.
        """
        usages = (f"%(prog)s [OPTION...] {name} {form}".rstrip() for name, form in forms.items())
        self.usage, default = "\n       ".join(usages), next(iter(forms))
        self.add("words", nargs="*", metavar=f"{{{','.join(forms)}}}", help=f"(default: {default})")
        options = self.parse()
        words: list[str] = list(options.words)
        if words and words[0] not in forms and not forms[default]:
            raise ZinoError("usage", f"{brief(words[0])} is no action; {advise(words[0], forms)}")
        action = words.pop(0) if words and words[0] in forms else default
        names = forms[action].split()
        if names[:1] == ["CHANNEL"] and options.channel:
            words.insert(0, options.channel)
        if forms[action].endswith("...") and len(words) > len(names):
            words[len(names) - 1 :] = [" ".join(words[len(names) - 1 :])]
        if not sum(not name.startswith("[") for name in names) <= len(words) <= len(names):
            raise ZinoError("usage", f"use it as: {self.prog} {action} {forms[action]}".rstrip())
        return options, action, words + [""] * (len(names) - len(words))

    def error(self, message: str) -> NoReturn:
        if self.as_json:
            print_json({"type": "error", "code": "usage", "message": message})
        super().error(message)


def duration(text: str, max_days: int = 365) -> float:
    if re.fullmatch(f"(?:{_PART})+", text):
        total: float = sum(float(n) * _UNITS[unit] for n, unit in re.findall(_PART, text))
        if 1 <= total <= max_days * _UNITS["d"]:
            return total
    raise argparse.ArgumentTypeError(
        f"{text!r} is no time from 1s to {max_days}d, such as 30m or 1h"
    )


def _restored(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_restored, value))
    if str(value).startswith("\0"):  # Text or a path.
        return type(value)(str(value)[1:])
    return value


def _formatter(prog: str) -> argparse.HelpFormatter:
    """argparse makes one for each argument, and would import shutil to learn the width."""
    columns = os.environ.get("COLUMNS", "")
    width = int(columns) if columns.isdecimal() else 0
    if not width and os.isatty(1):
        width = os.get_terminal_size(1).columns
    return argparse.RawDescriptionHelpFormatter(prog, width=(width or 80) - 2)
