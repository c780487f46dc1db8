"""Show the daemon and its services."""

import argparse

from .. import exits
from ..client import Client
from ..output import harmless, print_json, print_table


def arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(options: argparse.Namespace) -> int:
    with Client(options.socket) as client:
        status = client.call("status")
    services = status["services"]
    if options.json:
        print_json(status)
    else:
        minutes = int(status["uptime_seconds"]) // 60
        print(f"zino-daemon {status['version']}, up {minutes // 60} h {minutes % 60} min")
        print("model:", harmless(status["model"] or "none yet; run `sudo zino-cli setup`"))
        print(f"turns: {status['turns_running']} running, {status['turns_waiting']} waiting\n")
        rows = [
            (
                f"zino-{s['name']}",
                s["state"],
                s.get("address") or s["pid"] or "",
                s["problem"] or "",
            )
            for s in services
        ]
        where = "PID OR ADDRESS" if any(s.get("address") for s in services) else "PID"
        print_table(("SERVICE", "STATE", where, ""), rows)
    return exits.FAILED if any(service["state"] == "down" for service in services) else exits.OK
