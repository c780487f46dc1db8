"""Move everyone's history and memories from SQLite to PostgreSQL."""

import argparse

from .. import exits
from ..client import Client
from ..output import harmless, print_json, print_table


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=("move",))
    parser.epilog = "First set memory.store to PostgreSQL's URL, and reload: see docs/scaling.md."


def run(options: argparse.Namespace) -> int:
    with Client(options.socket) as client:
        done = client.result(client.open("store.move"), None)
    file, tables = harmless(done["file"]), done["tables"]
    if options.json:
        print_json({"file": done["file"], "tables": tables})
    elif tables:
        rows = [(table["name"], table["copied"], table["skipped"]) for table in tables]
        print_table(("TABLE", "COPIED", "THERE ALREADY"), rows)
        print("The copy was read back and agrees. ZINO now uses PostgreSQL.")
        print("Next, back it up with pg_dump, as `zino-cli backup` doesn't hold it.")
        print(f"{file} is unchanged and no longer used; remove it when you are sure.")
    else:
        print(f"ZINO uses PostgreSQL, and nothing is left to move from {file}.")
    return exits.OK
