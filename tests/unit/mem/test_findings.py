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


@pytest.mark.parametrize(
    ("said", "line", "kept"),
    [
        ("From now on answer in German.", "RULE: Always answer in German.", None),
        ("Don't use sudo.", "RULE: Never use sudo.", None),
        ("Use sudo.", "RULE: Never use sudo.", ""),
        ("Please stop using emojis.", "RULE: Never use emojis.", None),
        ("Never use tabs.", "RULE: Always use tabs.", ""),
        ("The installer won't run without sudo.", "RULE: Never use sudo.", ""),
        ("Docker keeps crashing.", "RULE: Always use Docker.", ""),
        ("A page. " * 400 + "Always answer in French.", "RULE: Always answer in French.", ""),
        ("My cat is Tom.", "FACT: The user's cat is Tom.", None),
        ("मेरी बिल्ली का नाम मोती है।", "FACT: मेरी बिल्ली का नाम मोती है।", None),
        (
            "Rent is 900 euros. No, 950.",
            "FACT: Rent is 900 or 970 euros.",
            "Rent is 900 euros. No, 950.",
        ),
    ],
)
def test_short_rules_names_and_corrections_are_kept_in_any_script(said, line, kept):
    found = [each.text for each in findings.checked(line, [Turn("a", 1, said, [Text("OK.")])])]
    assert "".join(found) == (line.partition(": ")[2] if kept is None else kept)
