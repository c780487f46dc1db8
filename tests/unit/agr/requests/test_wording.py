"""What a request asks for, and what an answer claims."""

from decimal import Decimal

import pytest

from zino_agr.answers import claims
from zino_agr.requests import mentions, questions
from zino_agr.requests.actions import Actions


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
        ("Please forget 4711.", "forget", True),
        ("Forget my PIN.", "forget", True),
        ("Erase Ann Weber from your memory.", "forget", True),
        ("Forget my comment about tabs.", "forget", False),
        ("Forget IPv6.", "forget", False),
        ("Forget that I asked.", "forget", False),
        ("What happens when I travel and forget my PIN?", "forget", False),
        ("Translate into German: Forget my name.", "forget", False),
        ("Sum this up:\nforget my old address.", "forget", False),
        ("Forget that I live in Bonn. Remember that I live in Rome.", "remember", True),
        ("Could you forget my salary, please?", "forget", True),
        ("Forget it.", "forget", False),
        ("Forget my last question, and use Python.", "forget", False),
        ("Forget the tests for now.", "forget", False),
        ("Don't forget my PIN.", "forget", False),
        ("How do I make you forget my PIN?", "forget", False),
        ("Forget my dentist reminder.", "forget", False),
        ("Run it and show me.", "run", True),
        ("Did you run it?", "run", False),
        ("Is it safe to run deploy.sh?", "run", False),
        ("Don't ever run cleanup.sh", "run", False),
        ("What happens if I build and run wipe.sh?", "run", False),
        ("Why did the backup job stop last night?", "cancel", False),
        ("Please don't ever delete the backup job", "cancel", False),
        ("I don't want the gym reminder, so delete it.", "cancel", True),
        ("Thanks, I'll remember that", "remember", False),
        ("I can't quite remember the capital of Peru", "remember", False),
        ("Write an email asking Bob to schedule a meeting", "schedule", False),
        ("Every Friday at five remind me to water the fern", "schedule", True),
        ("Tell me why I wake up every night", "schedule", False),
    ],
)
def test_an_effect_is_asked_for_by_an_order_alone(request_, kind, asked):
    assert (kind in Actions(request_).kinds) == asked


@pytest.mark.parametrize(
    ("request_", "edits"),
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
        ("Add tea to list.txt", True),
        ("Add up the column from a.txt", False),
        ("Read c.ini and make sure it is valid", False),
        ("Show me config.yaml, change nothing.", False),
        ("Can you make sense of error.log?", False),
        ("Correct me if I'm wrong, but main.py is fine.", False),
        ("Update: the script works now, thanks!", False),
        ("Remind me tomorrow to review and update report.md", False),
    ],
)
def test_only_an_order_to_change_a_file_here_is_an_edit(request_, edits):
    assert Actions(request_).edits == edits


@pytest.mark.parametrize(
    ("request_", "name"),
    [
        ("Sort in.csv and save it as out/sorted.csv.", "sorted.csv"),
        ("Read in.csv and write a summary.", ""),
        ("Count the rows, but don't save them in rows.txt", ""),
        ("How do I write to log.txt in C?", ""),
        ("Write to bob@example.md", ""),
        ("Write a summary of notes.txt", ""),
        ("Write a list of the errors in app.log", ""),
        ("Look into error.log", ""),
        ("Add up the amounts in sales.csv", ""),
        ("I need a summary of the script deploy.sh", ""),
        ("Could you write a small script, hi.py, that greets?", "hi.py"),
        ("Count them and write the result in n.txt", "n.txt"),
    ],
)
def test_the_file_to_save_is_named_after_the_verb(request_, name):
    assert Actions(request_).file_to_save == name


@pytest.mark.parametrize(
    ("request_", "intent", "attached", "name"),
    [
        ("Compare this with notes.txt.", "look", ["a.txt"], ""),
        ("See which of these are already in seen.txt.", "create", ["a.txt"], ""),
        ("Only the bounced addresses in out.txt, please.", None, ["a.txt"], "out.txt"),
        ("Count the errors; my notes are in notes.txt.", "create", ["a.txt"], ""),
        ("Summarise this. I use it in main.py.", "create", ["a.txt"], ""),
        ("Write tests for calc.py.", "create", [], ""),
        ("Make calc.py faster.", "create", [], ""),
        ("Give me calc.py.", "create", [], ""),
        ("Show me notes.txt.", "create", [], ""),
        ("Delete old.txt.", "create", [], ""),
        ("Don't create a notes.txt.", "create", [], ""),
        ("Write a summary of notes.txt", "create", [], ""),
        ("Write a list of the errors in app.log", "create", [], ""),
        ("Add figs to a.txt.", "create", [], ""),
        ("A menu, please. It goes in menu.md.", "create", [], "menu.md"),
        ("Every hour, check the load and write it to load.txt", "schedule", [], ""),
    ],
)
def test_a_file_that_is_only_to_be_read_is_never_the_result(request_, intent, attached, name):
    assert Actions(request_, intent, attached=attached).file_to_save == name


@pytest.mark.parametrize(
    ("request_", "intent", "kinds"),
    [
        ("The total is off by one.", "edit", {"write"}),
        ("Why is the total off by one?", "edit", set()),
        ("The total is wrong, but don't touch anything.", "edit", set()),
        ("It crashes, and I want to understand that.", "edit", set()),
        ("Thanks, the tests pass now.", "edit", set()),
        ("List the functions in utils.py.", "edit", set()),
        ("Propose a fix for utils.py, I'll apply it.", "edit", set()),
        ("I did the dentist reminder thing already.", "cancel", set()),
        ("Don't remember this: my PIN is 4411.", "remember", set()),
        ("Please forget that I live in Berlin.", "remember", {"forget"}),
        ("Don't remind me tomorrow at 9.", "schedule", set()),
        ("Give me a cron expression for every Monday at 9am.", "schedule", set()),
        ("Holler in 5 mins", "schedule", {"schedule"}),
        ("I parked at the airport in bay 418", "schedule", set()),
        ("Please don't ever delete the backup job", "cancel", set()),
    ],
)
def test_a_guess_counts_only_if_the_wording_bears_it_out(request_, intent, kinds):
    assert Actions(request_, intent, in_folder=True).kinds == kinds


@pytest.mark.parametrize(
    ("request_", "days"),
    [
        ("Mondays and Fridays at 7", "monday, friday"),
        ("each weekday at 7", "weekday"),
        ("every Monday to Friday at 7", ""),
        ("every day but Sundays", ""),
        ("Bins go on Tuesdays, so tell me the night before", ""),
        ("each morning, about the trip on Friday", ""),
    ],
)
def test_the_days_are_chosen_for_the_model_only_beyond_doubt(request_, days):
    assert questions.weekdays_in(request_) == days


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
    assert questions.asks_to_calculate(request_) == calculates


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
def test_a_claim_is_an_effect_stated_as_done(answer, asked, found):
    made = claims.effects_in(answer, Actions(asked).kinds)
    assert [(claim.effect.kind, claim.files) for claim in made] == found


def test_a_date_is_no_place_in_a_series():
    assert questions.place_in_series("What is the 40th triangular number?") == "40"
    assert not questions.place_in_series("Which day was the 4th of July 1976?")


def test_a_jobs_own_message_schedules_nothing():
    assert not Actions("Remind me to stretch.", in_job=True).kinds


def test_a_figure_may_be_rounded_or_have_separators_but_not_be_new():
    answer = "1. It is 12,345.7, or about 12346, of 99."
    assert mentions.figures_beyond(answer, "12345.678") == [Decimal(99)]


@pytest.mark.parametrize(
    ("words", "time"),
    [
        ("at a quarter to six in the evening", "17:45"),
        ("at half past 2 at night", "2:30"),
        ("at a quarter to twelve at night", "23:45"),
        ("at half past six", ""),
    ],
)
def test_a_spoken_time_is_read_where_it_is_beyond_doubt(words, time):
    assert questions.spoken_time(words) == time
