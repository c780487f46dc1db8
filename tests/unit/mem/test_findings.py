import pytest

from zino_common.prompt.record import Call, Result, Text, Turn
from zino_mem import findings

TURNS = [
    Turn("a", 1, "The mail server is called heron.", [Text("It probably runs Postfix on Alpine.")]),
    Turn("b", 2, "Look at it.", [Call("1", "bash", {}), Result("1", True, "smtp port 2525")]),
    Turn("c", 3, "Die Miete beträgt 940 Euro. Schönes Wetter.", [Text("Gut.")]),
    Turn("d", 4, "Always answer briefly.", [Text("I will, and I will use tables.")]),
    Turn("e", 5, "备份服务器叫乌龟。", [Text("好的。")]),
]


@pytest.mark.parametrize(
    ("line", "text", "turn"),
    [
        ("FACT: The mail server is heron.", "The mail server is heron.", 0),
        ("2. **Fact**: The smtp port is 2525.", "The smtp port is 2525.", 1),
        ("FACT: The monthly rent comes to 940 Euro.", "Die Miete beträgt 940 Euro.", 2),
        ("FACT: Die Miete beträgt 950 Euro.", "Die Miete beträgt 940 Euro.", 2),
        ("RULE: Answer briefly.", "Answer briefly.", 3),
        ("FACT: 备份服务器是乌龟", "备份服务器是乌龟", 4),
    ],
)
def test_a_finding_is_tied_to_the_turn_that_bears_it_out(line, text, turn):
    assert [each[1:] for each in findings.checked(line, TURNS)] == [(text, turn)]


@pytest.mark.parametrize(
    "line",
    [
        "FACT: The mail server heron runs Postfix on Alpine.",
        "FACT: The smtp port is 25.",
        "FACT: The moon is made of cheddar.",
        "RULE: Always use tables.",
        "RULE: Always look at the mail server.",
        "NOTE: The smtp port is 2525.",
    ],
)
def test_guesses_wrong_numbers_and_made_up_rules_are_dropped(line):
    assert findings.checked(line, TURNS) == []
