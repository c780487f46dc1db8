"""The commands that begin with a slash. A skill's name is left for the daemon."""

import argparse
import contextlib
import re
from collections.abc import Callable

from rich.text import Text

from zino_common import api
from zino_common.errors import ZinoError, advise, brief
from zino_common.prompt.record import Usage
from zino_sdk.client.blocking import Client

from .. import changes, channels
from ..client_tools.dispatch import offer
from ..errors import ignoring
from ..terminal.output import cost_advice, visible
from ..user_files import instructions, sync
from .conversation import Conversation
from .view import figures

_COMMAND = re.compile(r"(/[\w-]+)(?:\s+(.*))?", re.DOTALL)
_KEYS = {
    "Enter": "send",
    "Alt-Enter": "a new line; so does \\ before Enter",
    "Tab": "complete a command or a skill",
    "Up, Ctrl-R": "earlier messages",
    "Ctrl-C": "stop the turn, or clear the line",
    "Ctrl-D": "leave",
}
_BAR = 20


class Commands:
    def __init__(self, chat: Conversation) -> None:
        self._chat = chat
        self._options = chat.options
        self._table: dict[str, tuple[Callable[[str], None], str]] = {
            "/help": (self._help, "commands, skills and keys"),
            "/new": (self._new, "start afresh in a new channel [NAME]"),
            "/model": (self._model, "list the models, or choose one [NAME]"),
            "/agent": (self._agent, "list the agents, or choose one [NAME]"),
            "/context": (self._context, "what fills the model's window"),
            "/compact": (self._compact, "replace the turns so far by a summary"),
            "/diff": (self._diff, "show the latest changes to files"),
            "/undo": (self._undo, "revert the latest changes to files [force]"),
            "/usage": (self._usage, "tokens and cost"),
            "/quit": (self._quit, "leave"),
        }
        self._choices: dict[str, dict[str, str]] = {}

    def run(self, line: str) -> bool:
        """Whether it was a command, and so is no message."""
        self._choices = {}
        if not (match := _COMMAND.fullmatch(line.rstrip())):
            return False
        name, argument = "/quit" if match[1] == "/exit" else match[1], match[2] or ""
        if name not in self._table:
            if name in (skills := self._skills()):
                return False
            advice = advise(name, [*self._table, *skills])
            problem = f"there is no command or skill {brief(name)}; {advice}"
            raise ZinoError("usage", f"{problem}\nTo send it as it is, put a space first.")
        action, summary = self._table[name]
        if argument and not summary.endswith("]"):
            raise ZinoError("usage", f"{name} takes nothing after it")
        self._chat.say("")
        action(argument)
        return True

    def choices(self, command: str) -> dict[str, str]:
        """For completion. The daemon is asked once for each message."""
        if (known := self._choices.get(command)) is None:
            known = {} if command else self._summaries()
            listers = {"": self._skills, "/model": self._models, "/agent": self._agents}
            with contextlib.suppress(ZinoError):
                listed = listers[command]() if command in listers else {}
                known |= {name: text for name, text in listed.items() if name not in known}
            self._choices[command] = known
        return known

    def _help(self, _: str) -> None:
        self._list(self._summaries())
        self._chat.say("")
        self._list(_KEYS)
        if skills := self._skills():
            self._chat.say("", Text.assemble(("Skills: ", "dim"), visible(" ".join(skills))))

    def _new(self, name: str) -> None:
        if name:
            listed: api.Channels = self._chat.call("channel.list")
            if any(channel.channel_id == name for channel in listed.channels):
                raise ZinoError("exists", f"there is a channel {brief(name)}; choose another name")
        self._chat.channel = name or channels.fresh()
        self._chat.say(f"New channel {visible(self._chat.channel)}")

    def _model(self, name: str) -> None:
        models = self._models()
        if not name:
            return self._list(models, chosen=self._options.model or "default")
        self._options.model = name if "/" in name else _one_of(models, name, "model")
        return self._chat.say(f"The model is now {name}.")

    def _agent(self, name: str) -> None:
        agents = self._agents()
        if not name:
            return self._list(agents, chosen=self._options.agent)
        self._options.agent = _one_of(agents, name, "agent")
        return self._chat.say(f"The agent is now {name}.")

    def _context(self, _: str) -> None:
        with Client(self._options.socket) as client:
            bundles = sync.send_all(client)
        shown: api.Previewed = self._chat.call(
            "context.show",
            channel_id=self._chat.channel,
            project=self._options.project,
            model=self._options.model,
            agent=self._options.agent,
            instructions=instructions.read(),
            bundles=bundles,
            lend=None if self._options.here else offer(None, at_keyboard=True),
        )
        parts = [part for part in shown.parts if part.tokens]
        self._list({part.name: f"{part.tokens:>7,}" for part in parts})
        used, window = sum(part.tokens for part in parts), shown.context_tokens
        full = min(-(-_BAR * used // window), _BAR)
        bar = Text.assemble(("█" * full, "cyan"), ("░" * (_BAR - full), "dim"))
        self._chat.say("", bar, f"{used:,} of {window:,} tokens", style="")

    def _compact(self, _: str) -> None:
        canvas = self._chat.canvas
        canvas.draw(live=[Text("Summarising…", "dim")])
        done = api.Compacted(0, 0, 0)
        which = {"channel_id": self._chat.channel, "model": self._options.model}
        try:
            with ignoring("not_found"):
                done = self._chat.call("channel.compact", **which)
        finally:
            canvas.draw()
        if not (turns := done.turns):
            return self._chat.say("There is too little to compact.")
        sizes = f"{done.tokens_before:,} tokens are now {done.tokens_after:,}"
        return self._chat.say(f"Summarised {turns} turn{'s' * (turns > 1)}: {sizes}.")

    def _diff(self, _: str) -> None:
        changes.diff(self._on_files())

    def _undo(self, word: str) -> None:
        if word not in ("", "force", "--force"):
            raise ZinoError("usage", "use it as /undo, or as /undo force")
        changes.undo(self._on_files(force=bool(word)))

    def _usage(self, _: str) -> None:
        rows = {"this chat": figures(sum(self._chat.usages, Usage()))}
        for label, days in (("today", 1), ("30 days", 30)):
            report: api.UsageReport = self._chat.call("usage.report", by=["day"], days=days)
            rows[label] = figures(report.total)
        self._list(rows)
        self._chat.say(*cost_advice(report))

    def _quit(self, _: str) -> None:
        raise EOFError

    def _on_files(self, *, force: bool = False) -> argparse.Namespace:
        """The options of `zino-cli diff` or `undo`, for this chat's latest turn."""
        channel = None if self._options.here else self._chat.channel
        given = dict.fromkeys(("name", "turn", "user", "workspace"))
        return argparse.Namespace(**vars(self._options) | given | {"channel": channel}, force=force)

    def _summaries(self) -> dict[str, str]:
        return {name: summary for name, (_, summary) in self._table.items()}

    def _skills(self) -> dict[str, str]:
        return {f"/{name}": summary for name, summary in self._roles("skill").items()}

    def _agents(self) -> dict[str, str]:
        return self._roles("agent")

    def _roles(self, kind: str) -> dict[str, str]:
        with ignoring("not_installed"):
            roles = sync.roles(self._options.socket, kind).roles
            return {role.name: " ".join(role.description.split()) for role in roles}
        return {}

    def _models(self) -> dict[str, str]:
        listed: api.Routes = self._chat.call("model.list")
        return {model.alias: f"{model.provider}/{model.model}" for model in listed.models}

    def _list(self, rows: dict[str, str], chosen: str | None = None) -> None:
        column = max((len(visible(name)) for name in rows), default=0) + 2
        lines = []
        for name, summary in rows.items():
            text = Text(visible(summary) + " (in use)" * (name == chosen))
            first, *rest = self._chat.layout.wrapped(text, self._chat.canvas.console.width - column)
            lines.append(Text.assemble((visible(name).ljust(column), "cyan"), first))
            lines += [Text.assemble(" " * column, line) for line in rest]
        self._chat.canvas.draw(lines)


def _one_of(names: dict[str, str], name: str, kind: str) -> str:
    if name not in names:
        raise ZinoError("not_found", f"there is no {kind} {brief(name)}; {advise(name, [*names])}")
    return name
