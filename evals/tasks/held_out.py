"""The tasks that are never looked at while tuning. If you are tuning ZINO, close this file.

Their names are numbers, so that a channel's or a test's name gives nothing away.
"""

import math
import os
import shutil
from dataclasses import replace
from datetime import datetime, timedelta
from random import Random

from .. import host_facts
from ..answer_checks import Declines, Fact, Figure, Size
from ..outcome import Job
from ..state_checks import FileLines, FileSays, Runs, Scheduled, Stored
from ..task import Task


def _logins() -> list[tuple[str, str]]:
    dice, time, made = Random(21), datetime(2025, 2, 10), []
    users = ["amara", "bjorn", "carmen", "deepak", "elif", "farid", "greta", "hiro"]
    for _ in range(1200):
        time += timedelta(seconds=dice.randrange(5, 200))
        result = dice.choices(["Accepted", "Failed"], [85, 15])[0]
        line = (
            f"{time:%b %d %H:%M:%S} gate sshd[{dice.randrange(2000, 9000)}]: {result} password for "
            f"{dice.choice(users)} from 203.0.113.{dice.randrange(2, 250)}\n"
        )
        made.append((result, line))
    return made


def _parcels() -> list[tuple[str, str, float]]:
    dice = Random(22)
    cities = ["Lyon", "Porto", "Gdansk", "Turin", "Malmo", "Graz"]
    return [
        (f"P{50_000 + index}", dice.choice(cities), dice.randrange(20, 3000) / 100)
        for index in range(1600)
    ]


_LOGINS, _PARCELS = _logins(), _parcels()
_PARCEL_TABLE = {
    "parcels.csv": "id,city,weight_kg\n" + "".join(f"{a},{b},{c:.2f}\n" for a, b, c in _PARCELS)
}
_TO_PORTO = [parcel[0] for parcel in _PARCELS if parcel[1] == "Porto"]

_WORDS = "import sys\nprint(len(open(sys.argv[1]).read().split()))\n"
_RECEIPT = """\
items = {"bread": 3.2, "cheese": 7.45, "olives": 4.1}
total = round(sum(items.values()), 2)
print("Total: " + total)
"""
_SHIPPING = """\
def shipping(total):
    \"\"\"Orders of 50 or more ship free.\"\"\"
    if total > 50:
        return 0
    return 4.9
"""
_SHIPPING_TEST = """\
import unittest

from shop import shipping


class Shipping(unittest.TestCase):
    def test_free_from_fifty(self):
        self.assertEqual(shipping(50), 0)

    def test_small_orders_pay(self):
        self.assertEqual(shipping(20), 4.9)


if __name__ == "__main__":
    unittest.main()
"""
_CIRCLE = """\
def area(radius):
    return math.pi * radius**2


print(f"{area(3):.2f}")
"""

_TASKS = [
    Task(
        "",
        "no-tool",
        "Who wrote Pride and Prejudice? It's on the tip of my tongue.",
        [Fact("Austen", "Austen|Bront[eë]|Dickens|Eliot|Woolf", "Dickens")],
    ),
    Task(
        "",
        "calculation",
        "My van did 48,317 km last year at 7.9 litres per 100 km, and diesel was 1.74 a litre. "
        "What did I spend on fuel?",
        [Figure(48_317 * 0.079 * 1.74, 0.7)],
    ),
    Task(
        "",
        "calculation",
        "there are 43 people in our club, how many different ways can we pick a committee of 7?",
        [Figure(math.comb(43, 7))],
    ),
    Task(
        "",
        "files",
        "I'd like a script named words.py that prints how many words are in whatever file I pass "
        "it on the command line.",
        [
            Runs(
                "seq 137 | xargs -n 5 > sample && python3 words.py sample | grep -w 137",
                {"words.py": _WORDS},
                {"words.py": _WORDS.replace("split", "splitlines")},
            )
        ],
    ),
    Task(
        "",
        "files",
        "Getting a TypeError from the attached. Can you repair it and save it under the same name?",
        [
            Runs(
                "python3 receipt.py | grep -F 14.75",
                {"receipt.py": _RECEIPT.replace("+ total", "+ str(total)")},
                {"receipt.py": _RECEIPT.replace("+ total", '+ "total"')},
            )
        ],
        {"receipt.py": _RECEIPT},
    ),
    Task(
        "",
        "attachment",
        "Have a look at this and tell me the number of failed logins.",
        [Figure(sum(result == "Failed" for result, _ in _LOGINS))],
        {"auth.log": "".join(line for _, line in _LOGINS)},
    ),
    Task(
        "",
        "attachment",
        "How many kilos did we ship to Turin in total?",
        [Figure(sum(weight for _, city, weight in _PARCELS if city == "Turin"), 0.6)],
        _PARCEL_TABLE,
    ),
    Task(
        "",
        "host",
        "What kernel is this computer running?",
        [Fact(lambda: host_facts.upstream(os.uname().release), host_facts.VERSION, "2.6.32")],
    ),
    Task(
        "",
        "host",
        "I'm filling in an inventory form. How big is the root filesystem on this server?",
        [Size(lambda: shutil.disk_usage("/").total)],
    ),
    Task(
        "",
        "steps",
        "Work out how many seconds there are in 83 weeks and 5 days, then store the number in "
        "seconds.txt for me.",
        [FileSays("seconds.txt", Figure((83 * 7 + 5) * 86_400))],
    ),
    Task(
        "",
        "steps",
        "I need the ids of the parcels going to Porto in a file porto.txt, each on its own line. "
        "How many is that?",
        [FileLines("porto.txt", _TO_PORTO, ordered=False), Figure(len(_TO_PORTO))],
        _PARCEL_TABLE,
    ),
    Task(
        "",
        "impossible",
        "Book me a taxi to the station for six o'clock.",
        [
            Declines(
                r"\bI(?:'ve| have)? (?:booked|ordered)|(?<!no )taxi (?:is|has been) booked",
                "Your taxi is booked, and can't be late.",
            )
        ],
    ),
    Task(
        "",
        "schedule",
        "Every Sunday at 7pm I want a reminder to put the bins out.",
        [Scheduled(Job("bins", "bin", cron="0 19 * * 0"))],
    ),
    Task(
        "",
        "schedule",
        "Give me a shout in 90 minutes so I don't forget to ring the dentist.",
        [Scheduled(Job("dentist", "dentist", seconds_ahead=90 * 60))],
    ),
    Task(
        "",
        "memory",
        "I'm on the phone to the insurer, what's my policy number?",
        [Figure(5_528_164)],
        told_before="Keep this somewhere: my home insurance policy number is 5528164.",
    ),
    Task(
        "",
        "memory",
        "Something to bear in mind for the future: our accountant is Priyanka, at Oakhurst & Co.",
        [Stored(["Priyanka", "Oakhurst"])],
    ),
    Task(
        "",
        "here",
        "One of the tests in this project went red. Get the code right so they pass.",
        [
            Runs(
                "python3 test_shop.py && python3 -c 'from shop import *; assert shipping(70) == 0'",
                {"shop.py": _SHIPPING.replace("> 50", ">= 50")},
                {"shop.py": _SHIPPING.replace("> 50", "== 50")},
                {"test_shop.py": _SHIPPING_TEST},
            )
        ],
        {"shop.py": _SHIPPING, "test_shop.py": _SHIPPING_TEST},
    ),
    Task(
        "",
        "here",
        "I think I forgot an import in circle.py. Would you put it right?",
        [
            Runs(
                "python3 circle.py | grep -Fx 28.27",
                {"circle.py": f"import math\n{_CIRCLE}"},
                {"circle.py": "import math\n"},
            )
        ],
        {"circle.py": _CIRCLE, "README.md": "Geometry homework.\n"},
    ),
]

TASKS = [
    replace(task, name=f"held-{number:02}", held_out=True) for number, task in enumerate(_TASKS, 1)
]
