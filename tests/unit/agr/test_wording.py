"""What a request asks for, and what an answer claims."""

from decimal import Decimal

import pytest

from zino_agr import wording


def kinds(request):
    return {deed.kind for deed in wording.asked_for(request)}


@pytest.mark.parametrize(
    ("request_", "kind", "asked"),
    [
        ("Remind me at six to feed the cat.", "schedule", True),
        ("Remind me what a monad is.", "schedule", False),
        ("How do I schedule a job with cron?", "schedule", False),
        ("Don't remind me about that.", "schedule", False),
        ("Cancel the backup job.", "cancel", True),
        ("Stop reminding me about the bins.", "cancel", True),
        ("Set a reminder to cancel the gym.", "cancel", False),
        ("Set a job to delete old logs at night.", "cancel", False),
        ("Remember that I sit in room 12.", "remember", True),
        ("Don't forget that I am vegan.", "remember", True),
        ("Do you remember my room?", "remember", False),
        ("Run it and show me.", "run", True),
        ("Did you run it?", "run", False),
    ],
)
def test_a_deed_is_asked_for_by_an_order_alone(request_, kind, asked):
    assert (kind in kinds(request_)) == asked


@pytest.mark.parametrize(
    ("request_", "mends"),
    [
        ("Please fix the typo in notes.md", True),
        ("app.py is slow to start. Make it skip the check.", True),
        ("Could you change the colour in site.css to red?", True),
        ("Is there a bug in app.py?", False),
        ("What did the last update change in app.py?", False),
        ("How do I fix app.py?", False),
        ("Explain app.py, but don't change it.", False),
        ("Fix this script:\nprint(1", False),
        ("Fix /etc/nginx/nginx.conf", False),
        ("Make me a file called a.txt", False),
        ("Rename a.txt to b.txt", False),
    ],
)
def test_only_an_order_to_change_a_file_here_is_mending(request_, mends):
    assert wording.asks_to_mend(request_) == mends


@pytest.mark.parametrize(
    ("request_", "name"),
    [
        ("Sort in.csv and save it as out/sorted.csv.", "sorted.csv"),
        ("Read in.csv and write a summary.", ""),
        ("Count the rows, but don't save them in rows.txt", ""),
        ("How do I write to log.txt in C?", ""),
        ("Write to bob@example.md", ""),
    ],
)
def test_the_file_to_save_is_named_after_the_verb(request_, name):
    assert wording.file_to_save(request_) == name


@pytest.mark.parametrize(
    ("request_", "calculates"),
    [
        ("What's 17% of 2,340?", True),
        ("sha256 of hello", True),
        ("What is the 50th prime?", True),
        ("What is a prime number?", False),
        ("Who was prime minister in 1990?", False),
        ("Who won the cup in 1998?", False),
        ("Give me a recipe for hash browns.", False),
    ],
)
def test_a_calculation_is_told_from_general_knowledge(request_, calculates):
    assert wording.asks_to_calculate(request_) == calculates


@pytest.mark.parametrize(
    ("answer", "asked", "found"),
    [
        ("I've saved it to `a.txt`.", "", [("write", ["a.txt"])]),
        ("It has been saved to a.txt.", "Save it in a.txt", [("write", ["a.txt"])]),
        ("The file a.txt was created in 2019.", "How old is a.txt?", []),
        ("I wrote a poem about rain.", "Write a poem", []),
        ("I couldn't save a.txt.", "Save it in a.txt", []),
        ("Once I have saved a.txt, run it.", "Save it in a.txt", []),
        ("```\nI saved a.txt\n```", "Save it in a.txt", []),
        ("I restarted nginx.", "", [("host", [])]),
        ("Your reminder is set.", "Remind me at six to eat", [("schedule", [])]),
        ("I've cancelled the reminder.", "", [("cancel", [])]),
    ],
)
def test_a_claim_is_a_deed_stated_as_done(answer, asked, found):
    claims = wording.deeds_in(answer, wording.asked_for(asked))
    assert [(claim.deed.kind, claim.files) for claim in claims] == found


def test_a_figure_may_be_rounded_or_have_separators_but_not_be_new():
    answer = "1. It is 12,345.7, or about 12346, of 99."
    assert wording.figures_beyond(answer, "12345.678") == [Decimal(99)]
