"""Talk with ZINO at the terminal."""

import argparse

from zino_common.errors import ZinoError

from . import ask

arguments = ask.arguments


def run(options: argparse.Namespace) -> int:
    if problem := ask.why_no_chat(options):
        raise ZinoError("usage", problem)
    from ..chat.session import talk

    return talk(options, ask.message(options), ask.channel(options))
