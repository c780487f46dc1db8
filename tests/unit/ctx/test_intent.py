from difflib import SequenceMatcher

import pytest

from evals.tasks import TASKS
from zino_common.prompt.parts import INTENTS
from zino_ctx import intent


@pytest.mark.parametrize(
    ("request_", "has_files", "meant"),
    [
        ("Holler at me in 12 minutes about the kettle", False, "schedule"),
        ("What's 7.5% of 18,400?", False, "calculate"),
        ("How much swap is free on this box?", False, "machine"),
        ("Who composed the Magic Flute?", False, "chat"),
        ("The footer should say Goodbye instead.", True, "edit"),
        ("Count the timeouts for me", True, "look"),
    ],
)
def test_a_request_that_is_no_example_is_understood(request_, has_files, meant):
    assert request_ not in intent.examples(meant)
    assert intent.of(request_, has_files=has_files) == meant


def is_near(one, other):
    return len(set(one) & set(other)) > len(one) / 2 and (
        SequenceMatcher(None, one, other).ratio() > 0.75
    )


def test_no_example_is_a_task_of_the_eval():
    examples = [line.lower().split() for each in INTENTS for line in intent.examples(each)]
    copies = [
        " ".join(example)
        for task in TASKS
        for message in task.messages
        for example in examples
        if is_near(example, message.lower().split())
    ]
    assert len(copies) == 0  # A count, so that a failure shows no held-out task.
