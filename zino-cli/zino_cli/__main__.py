"""Finds the command and loads its module alone, since start-up is most of a command's time."""

import gc
import importlib
import io
import os
import sys

from zino_common.errors import ZinoError
from zino_plans import OPEN

from . import exits, plans
from .commands.parser import Parser
from .terminal.output import complain, print_json

# Each one's module in commands/, and its summary.
COMMANDS = {
    "agents": ("definitions", "list the agents that --agent can choose"),
    "alerts": ("alerts", "watch disks, units, certificates and security upgrades"),
    "approvals": ("approvals", "list and answer what turns are waiting for"),
    "ask": ("ask", "send a message (the default command)"),
    "audit": ("status", "show or verify the audit trail"),
    "backup": ("backup", "write all configuration and data to a file (root)"),
    "bridge": ("bridge", "set up Telegram, Matrix or ntfy, and pair your account"),
    "cancel": ("turns", "stop a running turn"),
    "channels": ("channels", "list, search, rename, fork, delete or expire channels"),
    "chat": ("ask", "talk at the terminal (the default with no message)"),
    "config": ("config", "check, show or reload the configuration"),
    "context": ("context", "show the prompt that a message would get, and its tokens"),
    "continue": ("ask", "go on with a stopped turn, or send its message again"),
    "diagnose": ("diagnose", "find why a unit failed, or show what was found"),
    "diff": ("workspace", "show what a turn did to the host or the workspace"),
    "doctor": ("doctor", "find what is wrong with this installation"),
    "embedder": ("setup", "download the models for memory.embedder: local"),
    "export": ("export", "write a channel as Markdown or JSONL, or for fine-tuning"),
    "files": ("workspace", "list, get or put a workspace's files"),
    "grants": ("approvals", "list, add or revoke standing approvals"),
    "history": ("channels", "show a channel's latest turns"),
    "host": ("host", "show or change what ZINO may do as root, or run a listed action"),
    "jobs": ("jobs", "list, add, run or remove jobs, and show their runs"),
    "knowledge": ("knowledge", "add, list or remove documents to recall and cite"),
    "mcp": ("definitions", "show MCP servers, or approve their changed tools"),
    "memory": ("memory", "list, search, save, edit, delete or forget memories"),
    "models": ("status", "show each model's route and health"),
    "notes": ("notes", "list, add, edit or remove a project's notes"),
    "outbox": ("outbox", "list, retry or drop reports that have not arrived"),
    "plans": ("plans", "list, show, apply, drop or confirm plans for the host"),
    "policy": ("approvals", "explain what would happen to a call"),
    "projects": ("projects", "list, rename or delete projects"),
    "restore": ("backup", "bring back a backup (root)"),
    "rules": ("notes", "review, change or revert behaviour rules"),
    "secret": ("config", "set, list or remove a key (root)"),
    "setup": ("setup", "choose a model and test it (root)"),
    "skills": ("skills", "list, lint, install or remove skills"),
    "status": ("status", "show the daemon and its services"),
    "steer": ("turns", "tell a running turn something"),
    "store": ("memory", "move the data from SQLite to PostgreSQL (root)"),
    "team": ("channels", "show a channel's teammates and tasks"),
    "token": ("token", "create, list or revoke tokens for zino-rest"),
    "trust": ("definitions", "let a folder's AGENTS.md and rules go with your messages"),
    "undo": ("workspace", "revert what a turn did to the host or the workspace"),
    "usage": ("status", "show tokens and cost by day, user, channel or model"),
    "wait": ("turns", "follow a turn to its answer"),
    "watch": ("turns", "follow each turn in a channel"),
    "workflow": ("workflow", "list, show or run workflows"),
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
    "--unasked",
    "--yes",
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
    module = importlib.import_module(f"{__package__}.commands.{COMMANDS[name or 'ask'][0]}")
    parser = Parser(name, words, {command: summary for command, (_, summary) in COMMANDS.items()})
    try:
        if name not in ("plans", "doctor") and plans.marked(OPEN, everyones=True):
            from .plans import recovery

            recovery.attend(may_ask=not parser.as_json and name != "undo")
        status = getattr(module, f"{name or 'ask'}_command")(parser)
        sys.stdout.flush()
    except ZinoError as error:
        if parser.as_json:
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


if __name__ == "__main__":
    main()
