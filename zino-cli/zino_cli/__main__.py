"""Finds the command and loads its module alone, since start-up is most of a command's time."""

import argparse
import gc
import importlib
import io
import os
import sys
from typing import Any, NoReturn

from zino_common import __version__
from zino_common.errors import ZinoError
from zino_common.socket_path import DEFAULT_SOCKET, daemon_socket

from . import exits
from .output import complain, print_json

# Each is a module in commands/, with `arguments(parser)` and `run(options)`.
COMMANDS = {
    "agents": "list the agents that --agent can choose",
    "approvals": "list and answer what turns are waiting for",
    "ask": "send a message (the default command)",
    "audit": "show or verify the audit trail",
    "backup": "write all configuration and data to a file (root)",
    "cancel": "stop a running turn",
    "channels": "list, search, rename, fork, delete or expire channels",
    "chat": "talk at the terminal (the default with no message)",
    "config": "check, show or reload the configuration",
    "context": "show the prompt that a message would get, and its tokens",
    "continue": "go on with a stopped turn, or send its message again",
    "diagnose": "find why a unit failed, or show what was found",
    "diff": "show what a turn did to the workspace",
    "doctor": "find what is wrong with this installation",
    "embedder": "download the model for memory.embedder: local",
    "export": "write a channel as Markdown or JSONL, or for fine-tuning",
    "files": "list, get or put a workspace's files",
    "grants": "list, add or revoke standing approvals",
    "history": "show a channel's latest turns",
    "jobs": "list, add, run or remove jobs, and show their runs",
    "knowledge": "add, list or remove documents to recall and cite",
    "mcp": "show MCP servers, or approve their changed tools",
    "memory": "list, search, save, delete or forget memories",
    "models": "show each model's route and health",
    "notes": "list, add or remove a project's notes",
    "policy": "explain what would happen to a call",
    "restore": "bring back a backup (root)",
    "rules": "review, change or revert behaviour rules",
    "secret": "set, list or remove a key (root)",
    "setup": "choose a model and test it (root)",
    "skills": "list, lint, install or remove skills",
    "status": "show the daemon and its services",
    "steer": "tell a running turn something",
    "store": "move the data from SQLite to PostgreSQL (root)",
    "team": "show a channel's teammates and tasks",
    "token": "create, list or revoke tokens for zino-rest",
    "trust": "let a folder's AGENTS.md and rules go with your messages",
    "undo": "revert what a turn did to the workspace",
    "usage": "show tokens and cost by day, user, channel or model",
    "wait": "follow a turn to its answer",
    "watch": "follow each turn in a channel",
    "workflow": "list, show or run workflows",
}

_FLAGS = (
    "--json",
    "-n",
    "--no-stdin",
    "--wait",
    "--here",
    "--all",
    "--detach",
    "--force",
    "--continue",
    "--no-tools",
    "-v",
    "--verbose",
    "-q",
    "--quiet",
    "--dry-run",
    "--list",
    "--remove",
    "-h",
    "--help",
    "--version",
)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    gc.disable()
    name, words = _split_command(sys.argv[1:])
    command = importlib.import_module(f"{__package__}.commands.{name or 'ask'}")
    parser = _parser(name)
    command.arguments(parser)
    options = _parsed(parser, words, name)
    # What is loaded stays, so neither a collection nor the exit need look through it.
    gc.freeze()
    gc.enable()
    try:
        status = command.run(options)
        sys.stdout.flush()
    except ZinoError as error:
        if options.json:
            print_json({"type": "error", "code": error.code, "message": error.message})
        complain(error.message)
        status = exits.for_error(error.code)
    except KeyboardInterrupt:
        status = exits.INTERRUPTED
    except OSError as error:
        if not isinstance(error, BrokenPipeError):
            complain(f"input or output failed: {error.strerror}")
        # Python would otherwise complain while flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = exits.FAILED
    sys.exit(status)


def _split_command(words: list[str]) -> tuple[str | None, list[str]]:
    """The first word that is no option, if it names a command, and all the others."""
    index = 0
    while index < len(words) and words[index].startswith("-") and words[index] != "--":
        word = words[index]
        holds_its_value = "=" in word or (len(word) > 2 and not word.startswith("--"))
        following = "".join(words[index + 1 : index + 2])
        # --system takes a text, except for `skills`.
        is_flag = word in _FLAGS or (
            word == "--system" and (following == "skills" or following.startswith("--"))
        )
        index += 1 if is_flag or holds_its_value else 2
    if index < len(words) and words[index] in COMMANDS:
        return words[index], words[:index] + words[index + 1 :]
    return None, words


def _parsed(
    parser: argparse.ArgumentParser, words: list[str], name: str | None
) -> argparse.Namespace:
    """argparse can't mix options with other words and heed `--` too. No argument holds a NUL."""

    def restored(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(restored, value))
        if str(value).startswith("\0"):  # Text or a path.
            return type(value)(str(value)[1:])
        return value

    end = words.index("--") if "--" in words else len(words)
    plain = [f"\0{word}" if word.startswith("-") else word for word in words[end + 1 :]]
    words = words[:end] + plain
    # Mixing lays out the whole usage first, which a message in one piece can do without.
    options, mixed = parser.parse_known_args(words) if name in (None, "ask") else (None, words)
    if options is None or mixed:
        options = parser.parse_intermixed_args(words)
    return argparse.Namespace(**{key: restored(value) for key, value in vars(options).items()})


def _formatter(prog: str) -> argparse.HelpFormatter:
    """argparse makes one for each argument, and would import shutil to learn the width."""
    columns = os.environ.get("COLUMNS", "")
    width = int(columns) if columns.isdecimal() else 0
    if not width and os.isatty(1):
        width = os.get_terminal_size(1).columns
    return argparse.RawDescriptionHelpFormatter(prog, width=(width or 80) - 2)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        words = sys.argv[1:]
        if "--json" in words[: words.index("--") if "--" in words else None]:
            print_json({"type": "error", "code": "usage", "message": message})
        super().error(message)


def _parser(name: str | None) -> argparse.ArgumentParser:
    listing = "".join(f"\n  {command:10} {summary}" for command, summary in COMMANDS.items())
    parser = _Parser(
        prog=f"zino-cli {name}" if name else "zino-cli",
        description=COMMANDS[name] if name else "Send a message to ZINO, or run a command.",
        epilog=None if name else f"commands (each takes --help):{listing}",
        formatter_class=_formatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"zino-cli {__version__}")
    parser.add_argument(
        "--socket",
        metavar="PATH",
        default=daemon_socket(),
        help=f"the daemon's socket (default: $ZINO_SOCKET, else {DEFAULT_SOCKET})",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    return parser


if __name__ == "__main__":
    main()
