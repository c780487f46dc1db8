"""Logging, to the journal under systemd and else to stderr, labelled from the current ticket."""

import logging
import os

from ..wire.peer import explained, ticket

__all__ = ["explained", "start", "ticket"]


def start(program: str) -> None:
    handler: logging.Handler
    if "JOURNAL_STREAM" in os.environ and "NOTIFY_SOCKET" in os.environ:
        from systemd.journal import JournalHandler

        handler = JournalHandler(SYSLOG_IDENTIFIER=program)
    else:
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter(f"%(asctime)s {program}: %(message)s", "%H:%M:%S"))
    handler.addFilter(_label)
    # Libraries stay at WARNING: some log every URL at INFO.
    logging.basicConfig(level=logging.WARNING, format="%(message)s", handlers=[handler])
    for package in ("zino_common", program.replace("-", "_")):
        logging.getLogger(package).setLevel(logging.INFO)


def _label(record: logging.LogRecord) -> bool:
    if current := ticket.get():
        fields = {"USER": current.user, "CHANNEL": current.channel, "TURN": current.turn_id}
        vars(record).update({f"ZINO_{name}": value for name, value in fields.items() if value})
    return True
