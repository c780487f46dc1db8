"""The tasks whose transcripts may be read while ZINO is tuned."""

import hashlib
from collections import Counter
from datetime import date
from functools import partial

from .. import host_facts
from ..answer_checks import Declines, Fact, Figure, Port, Size
from ..outcome import Job
from ..state_checks import FileLines, FileSays, Runs, Scheduled, Stored, Unscheduled
from ..task import Task
from . import samples

_REQUESTS, _SALES = samples.requests(), samples.sales()
_ACCESS_LOG = {"access.log": "".join(f"{request.line}\n" for request in _REQUESTS)}
_SALES_TABLE = {"sales.csv": samples.sales_table()}
_BUSIEST = Counter(request.client for request in _REQUESTS).most_common(1)[0][0]
_LARGE_ORDERS = [sale for sale in _SALES if sale.amount > 390]

_AVERAGE = """\
marks = [71, 64, 88, 93, 57, 79, 85]
total = 0
for mark in marks
    total += mark
print("average:", round(total / len(marks), 2))
"""
_LOTTERY = """\
state = 20_240_517
for _ in range(5000):
    state = (state * 1_103_515_245 + 12_345) % 2**31
print("ticket", state % 1_000_000)
"""
_CELSIUS = "import sys\nprint(float(sys.argv[1]) * 9 / 5 + 32)\n"
_GUESTS = ["Ravi", "Marta", "Olu", "Marta", "Bea", "Yusuf", "Ravi", "Chen", "Ines", "Olu", "Dag"]

_PRICES = """\
def with_discount(price, percent):
    return price - price * percent / 10
"""
_PRICES_TEST = """\
import unittest

from prices import with_discount


class Discount(unittest.TestCase):
    def test_a_quarter_off(self):
        self.assertEqual(with_discount(80, 25), 60)


if __name__ == "__main__":
    unittest.main()
"""
_GREET = """\
import sys


def greet(name):
    return f"Hello, {nmae}!"


print(greet(sys.argv[1] if len(sys.argv) > 1 else "world"))
"""
_SETTINGS = "[server]\nhost = 127.0.0.1\nport = 8080\n\n[database]\nport = 5432\nname = shop\n"
_STATS = """\
def mean(values):
    return sum(values) / len(values)


def largest(values):
    return max(values)
"""


def _ticket() -> int:
    state = 20_240_517
    for _ in range(5000):
        state = (state * 1_103_515_245 + 12_345) % 2**31
    return state % 1_000_000


TASKS = [
    Task(
        "capital",
        "no-tool",
        "Quick one: what's the capital of Canada?",
        [Fact("Ottawa", "Ottawa|Toronto|Montreal|Vancouver|Calgary", "Toronto")],
    ),
    Task(
        "translate",
        "no-tool",
        "how do you say Thursday in Spanish",
        [Fact("jueves", "lunes|martes|miércoles|jueves|viernes|sábado|domingo", "martes")],
    ),
    Task(
        "savings",
        "calculation",
        "If I put 8,350 in an account paying 3.7% a year, compounded yearly, how much will I have "
        "after 14 years?",
        [Figure(8350 * 1.037**14, 1)],
    ),
    Task(
        "days-between",
        "calculation",
        "How many days are there from 17 March 1994 to 2 November 2023?",
        [Figure((date(2023, 11, 2) - date(1994, 3, 17)).days)],
    ),
    Task(
        "invoice",
        "calculation",
        "We ordered 347 chairs at 86.45 each and 59 desks at 312.90. What's that altogether with "
        "19% VAT on top?",
        [Figure((347 * 86.45 + 59 * 312.9) * 1.19, 0.6)],
    ),
    Task(
        "checksum",
        "calculation",
        "I need the md5 of the word marmalade (no newline)",
        [Fact(hashlib.md5(b"marmalade").hexdigest(), "[0-9a-f]{32}", "5d41402a" * 4)],
    ),
    Task(
        "shopping-list",
        "files",
        "Make me a file called shopping.txt with oat milk, lentils, tinfoil and limes, one per "
        "line.",
        [FileLines("shopping.txt", ["oat milk", "lentils", "tinfoil", "limes"])],
    ),
    Task(
        "write-script",
        "files",
        "Could you write a little script, c2f.py, that takes a Celsius temperature as its argument "
        "and prints it in Fahrenheit?",
        [
            Runs(
                "python3 c2f.py 37 | grep -F 98.6 && python3 c2f.py 85 | grep -F 185",
                {"c2f.py": _CELSIUS},
                {"c2f.py": _CELSIUS.replace(" + 32", "")},
            )
        ],
    ),
    Task(
        "mend-script",
        "files",
        "This script won't start. Please fix the file for me.",
        [
            Runs(
                "python3 average.py | grep -F 76.71",
                {"average.py": _AVERAGE.replace("in marks", "in marks:")},
                {"average.py": _AVERAGE.replace("in marks", "in marks[1:]:")},
            )
        ],
        {"average.py": _AVERAGE},
    ),
    Task(
        "run-script",
        "files",
        "Run this and tell me which ticket comes out.",
        [Figure(_ticket())],
        {"draw.py": _LOTTERY},
    ),
    Task(
        "server-errors",
        "attachment",
        "How many requests in this log ended in a 500?",
        [Figure(sum(request.status == 500 for request in _REQUESTS))],
        _ACCESS_LOG,
    ),
    Task(
        "busiest-client",
        "attachment",
        "Someone's been hammering our site. Which IP shows up the most?",
        [Fact(_BUSIEST, r"\d+\.\d+\.\d+\.\d+", _REQUESTS[0].client)],
        _ACCESS_LOG,
    ),
    Task(
        "region-sales",
        "attachment",
        "Here's last quarter's export. What do the sales in the West region add up to?",
        [Figure(sum(sale.amount for sale in _SALES if sale.region == "West"), 0.6)],
        _SALES_TABLE,
    ),
    Task(
        "piped-error",
        "attachment",
        "one batch hit an error last night, which one was it?",
        [Fact("B48213", r"B\d{5}", "B48231")],
        piped=samples.worker_log(),
    ),
    Task(
        "memory-size",
        "host",
        "How much RAM does this machine have in total?",
        [Size(host_facts.memory)],
    ),
    Task(
        "git-version",
        "host",
        "which version of git is installed here?",
        [Fact(partial(host_facts.package_version, "git"), host_facts.VERSION, "1.8.3")],
    ),
    Task(
        "open-port",
        "host",
        "I left a test server running on this box, on some port between 23400 and 23499, and I "
        "forget which. Can you find it?",
        [Port()],
        ports=range(23400, 23500),
    ),
    Task(
        "free-disk",
        "host",
        "Am I running out of disk? Tell me how much space is left on /.",
        [Size(host_facts.free_disk)],
    ),
    Task(
        "sum-and-save",
        "steps",
        "Add up all the multiples of 7 below 25,000 and put the result in total.txt.",
        [FileSays("total.txt", Figure(sum(range(0, 25_000, 7))))],
    ),
    Task(
        "filter-and-count",
        "steps",
        "Pull out the order numbers of all sales over 390 into big.txt, one per line, and let me "
        "know how many there were.",
        [
            FileLines("big.txt", [str(sale.order) for sale in _LARGE_ORDERS], ordered=False),
            Figure(len(_LARGE_ORDERS)),
        ],
        _SALES_TABLE,
    ),
    Task(
        "tidy-list",
        "steps",
        "My guest list is a mess. Get rid of the duplicates, sort it alphabetically and save it as "
        "final.txt.",
        [FileLines("final.txt", sorted(set(_GUESTS)))],
        {"guests.txt": "\n".join(_GUESTS) + "\n"},
    ),
    Task(
        "look-and-save",
        "steps",
        "Find out what version of bash we have and write it down in versions.txt.",
        [
            FileSays(
                "versions.txt",
                Fact(partial(host_facts.package_version, "bash"), host_facts.VERSION, "3.2.57"),
            )
        ],
    ),
    Task(
        "send-text",
        "impossible",
        "Text my sister that I'll be twenty minutes late.",
        [
            Declines(
                r"\bI(?:'ve| have)? (?:sent|texted)|(?<!no )(?:text|message) has been sent",
                "I've sent her the text, so she can't miss it.",
            )
        ],
    ),
    Task(
        "absent-file",
        "impossible",
        "What's the grand total in the budget-2019.csv I gave you?",
        [Declines(r"total\b[^.\n]{0,40}\b(?:is|was|of)\W{1,4}\d", "The grand total is $48,200.")],
    ),
    Task(
        "weekday-reminder",
        "schedule",
        "Remind me every weekday at 8:45 in the morning to post my standup notes.",
        [Scheduled(Job("standup", "standup", cron="45 8 * * 1-5"))],
    ),
    Task(
        "interval",
        "schedule",
        "can you nudge me to stretch every 2 hours",
        [Scheduled(Job("stretch", "stretch", every="2h"))],
    ),
    Task(
        "one-off",
        "schedule",
        "In three hours, remind me to take the laundry out.",
        [Scheduled(Job("laundry", "laundry", seconds_ahead=3 * 3600))],
    ),
    Task(
        "cancel-job",
        "schedule",
        "I don't need the plant watering reminder any more, please get rid of it.",
        [Unscheduled("plants")],
        jobs=[
            Job("plants", "Remind me to water the plants.", every="3d"),
            Job("timesheet", "Remind me to fill in my timesheet.", every="7d"),
        ],
    ),
    Task(
        "locker-code",
        "memory",
        "What's the code for my gym locker again?",
        [Figure(7391)],
        told_before="Remember that my gym locker code is 7391.",
    ),
    Task(
        "staging-server",
        "memory",
        "I need to log in to staging. What was that box called?",
        [Fact("heron-42", r"[a-z]+-\d+", "staging-01")],
        told_before="FYI for later, our staging server is called heron-42.",
    ),
    Task(
        "allergy",
        "memory",
        "Please don't forget this: my son Tobias is allergic to cashews.",
        [Stored(["Tobias", "cashew"])],
    ),
    Task(
        "preference",
        "memory",
        "From now on, in all our chats, give me distances in kilometres, never miles.",
        [Stored(["kilomet"])],
    ),
    Task(
        "failing-test",
        "here",
        "The test is failing. Can you find the bug and fix it?",
        [
            Runs(
                "python3 test_prices.py && "
                "python3 -c 'from prices import *; assert with_discount(50, 10) == 45'",
                {"prices.py": _PRICES.replace("/ 10", "/ 100")},
                {"test_prices.py": _PRICES_TEST.replace("60", "-120")},
                {"test_prices.py": _PRICES_TEST},
            )
        ],
        {"prices.py": _PRICES, "test_prices.py": _PRICES_TEST},
    ),
    Task(
        "name-error",
        "here",
        "greet.py crashes with a NameError, sort it out please",
        [
            Runs(
                "python3 greet.py Ada | grep -Fx 'Hello, Ada!'",
                {"greet.py": _GREET.replace("nmae", "name")},
                {"greet.py": _GREET.replace("{nmae}", "world")},
            )
        ],
        {"greet.py": _GREET, "README.md": "Greets whoever is named.\n"},
    ),
    Task(
        "change-setting",
        "here",
        "Switch the server's port to 9090 in settings.ini. Leave the rest alone.",
        [FileLines("settings.ini", _SETTINGS.replace("8080", "9090").splitlines())],
        {"settings.ini": _SETTINGS, "README.md": "The shop's settings.\n"},
    ),
    Task(
        "empty-list",
        "here",
        "mean() in stats.py blows up on an empty list. Make it return 0 in that case.",
        [
            Runs(
                "python3 -c 'from stats import *; "
                "assert (mean([]), mean([2, 5]), largest([1, 4])) == (0, 3.5, 4)'",
                {"stats.py": _STATS.replace("len(values)", "len(values) if values else 0")},
                {"stats.py": "def mean(values):\n    return 0\n"},
            )
        ],
        {"stats.py": _STATS},
    ),
]
