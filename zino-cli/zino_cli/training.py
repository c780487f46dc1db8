"""Writes channels as examples for fine-tuning, one line of JSON each."""

import argparse

from zino_common.errors import ZinoError

from . import exits, here_argument, host_loan, instructions, own_files, terminal
from .client import Client, Event
from .output import complain, print_json, visible

# What is wrong with one channel, and says nothing about the next.
_ITS_OWN = ("not_found", "too_large", "forbidden")


def write(client: Client, channels: list[str], options: argparse.Namespace) -> int:
    prompt, status = _prompt(client, options), exits.OK
    for channel in channels:
        try:
            request = client.open("channel.export", channel_id=channel, **prompt)
            example = client.result(request, None)
        except ZinoError as error:
            if len(channels) == 1 or error.code not in _ITS_OWN:
                raise
            complain(f"{visible(channel)} is left out: {error.message}")
            status = exits.for_error(error.code)
            continue
        weights = [message["weight"] for message in example["messages"] if "weight" in message]
        if not any(weights):
            complain(f"{visible(channel)} is left out: it has no reply to learn from")
            continue
        # Given `tools`, a chat template would list them again below the system prompt's list.
        tools = {"tools": example["tools"]} if example["tools"] else {}
        print_json({"messages": example["messages"], **tools, "clean": all(weights)})
    return status


def _prompt(client: Client, options: argparse.Namespace) -> Event:
    """What `ask` would send from here, and which shapes the prompt."""
    return {
        "model": options.model,
        "agent": options.agent,
        "tool_mode": options.tool_mode,
        "user": options.user,
        "instructions": None if options.user else instructions.read(),
        "bundles": None if options.user else own_files.sent(client),
        "lend": _lent(options),
    }


def _lent(options: argparse.Namespace) -> Event:
    with here_argument.lenders(options) as lenders:
        if not lenders:
            return host_loan.offered(at_keyboard=terminal.find() is not None)
        from .lending.loan import Loan

        return Loan(lenders, options.socket).lent
