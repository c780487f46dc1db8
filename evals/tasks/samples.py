"""Logs and tables for the tuning tasks, too long to read, and the same in every run."""

from datetime import datetime, timedelta
from random import Random
from typing import NamedTuple


class Request(NamedTuple):
    client: str
    status: int
    line: str


class Sale(NamedTuple):
    order: int
    region: str
    product: str
    amount: float


def requests() -> list[Request]:
    dice, time, made = Random(11), datetime(2025, 3, 4), []
    clients = [f"198.51.100.{number}" for number in dice.sample(range(2, 250), 30)]
    for index in range(1500):
        time += timedelta(seconds=dice.randrange(1, 90))
        # The busiest client comes late, so the first lines mislead.
        client = clients[0] if index > 700 and dice.random() < 0.15 else dice.choice(clients[1:])
        status = dice.choices([200, 302, 404, 500], [80, 6, 8, 6])[0]
        path = dice.choice(["/", "/cart", "/login", "/search", "/api/items", "/help"])
        size = dice.randrange(600, 9000)
        line = (
            f'{client} - - [{time:%d/%b/%Y:%H:%M:%S} +0000] "GET {path} HTTP/1.1" {status} {size}'
        )
        made.append(Request(client, status, line))
    return made


def sales() -> list[Sale]:
    dice = Random(12)
    return [
        Sale(
            10_000 + index,
            dice.choice(["North", "South", "East", "West"]),
            dice.choice(["kettle", "toaster", "blender", "lamp", "fan"]),
            dice.randrange(500, 40_000) / 100,
        )
        for index in range(1400)
    ]


def sales_table() -> str:
    rows = [f"{sale.order},{sale.region},{sale.product},{sale.amount:.2f}\n" for sale in sales()]
    return "".join(["order,region,product,amount\n", *rows])


def worker_log() -> str:
    dice, time, lines = Random(13), datetime(2025, 6, 9), []
    for index in range(1100):
        time += timedelta(seconds=dice.randrange(1, 40))
        batch = f"B{dice.randrange(10_000, 99_999)}"
        event = dice.choices(
            [f"INFO batch {batch} done", f"WARN batch {batch} was slow"], [90, 10]
        )[0]
        if index == 683:
            event = "ERROR batch B48213 aborted: checksum mismatch"
        lines.append(f"{time:%Y-%m-%d %H:%M:%S} worker-{dice.randrange(1, 5)} {event}\n")
    return "".join(lines)
