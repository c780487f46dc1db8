"""What counts as a text that is to be forgotten."""

import json
import unicodedata

import pytest

from zino_common.forgetting.phrase import Phrase
from zino_common.forgetting.turns import redacted_step
from zino_common.prompt.record import Call
from zino_common.storage.database import to_json


@pytest.mark.parametrize(
    ("text", "before", "after"),
    [
        ("Ann", "ANN's annual planning, Joann", "#'s annual planning, Joann"),
        ("Ann", "ann_notes.txt and ann@example.org", "#_notes.txt and #@example.org"),
        ("4711", "4711, 47110, x4711", "#, 47110, x4711"),
        (
            "Ann Lee",
            "ann\n lee, Ann-Lee, ?q=hi%20Ann%20Lee, Ann Leeds",
            "#, #, ?q=hi%20#, Ann Leeds",
        ),
        ("Ann", r'"Hi,\nAnn \u201cAnn\u201d Ann\u00e9e"', r'"Hi,\n# \u201c#\u201d Ann\u00e9e"'),
        ("José", r"Jos\u00e9 JOS\u00c9 Jos%C3%A9 Jose", "# # # Jose"),
        ("José", unicodedata.normalize("NFD", "José."), "#."),
        ("Jose", unicodedata.normalize("NFD", "José"), unicodedata.normalize("NFD", "José")),
        ("Straße", "STRASSE, Straßenbahn", "#, Straßenbahn"),
        ("yazıcı", "YAZICI", "#"),  # noqa: RUF001
        ("O'Neil", "O\u2019Neil", "#"),
        ("王芳", "我的朋友王芳住在上海", "我的朋友#住在上海"),
        ("4711", "密码是4711吗 / 4711입니다", "密码是#吗 / #입니다"),
        ("王芳", r"x王芳y x\u738b\u82b3y", "x#y x#y"),
        ("राम", "राम रामायण", "# रामायण"),
        ("555-0188", "555 0188, 555 01 88, 5550188, 555-01889", "#, #, #, 555-01889"),
        ("1234567", "1,234,567 but 12345.67", "# but 12345.67"),
        ("(555) 123-4567", "5551234567", "#"),
        ("192.168.1.11", "192.168.11.1, 192.168.1.11", "192.168.11.1, #"),
        ("4111222233334444", "4111 2222 3333 4444", "#"),
        ("4111\xa02222\xa03333", "411122223333", "#"),
        ("Strauss", "Strauß", "#"),
        ("O\u2019Brien", "O'Brien", "#"),
        ("4711", "\uff14\uff17\uff11\uff11", "#"),
        ("Bob Ray", "Bob **Ray**", "#**"),
        ("1.5", "1-5, 15 and 1.5", "1-5, 15 and #"),
        ("-rf", "rf -rf", "rf #"),
        ("C++", "C, C++ and ObjC++", "C, # and ObjC++"),
        ("a.*", "a.* abc", "# abc"),
        ("forgotten", "[forgotten] is forgotten", "# is #"),
    ],
)
def test_whole_words_go_however_they_are_spelled(text, before, after):
    phrase = Phrase(text)
    assert phrase.erased(before) == after.replace("#", "[forgotten]")
    for piece in filter(phrase.is_in, [before, *before.split()]):
        assert phrase.may_be_in(to_json([piece])) and phrase.may_be_in(to_json(json.dumps(piece)))


def test_a_part_of_a_word_goes_only_if_asked_and_never_out_of_the_marker():
    assert Phrase("got", partial=True).erased("[forgotten] ingot") == "[forgotten] in[forgotten]"
    assert Phrase("Ann").longer_word_in("Ann is planning") == "planning"
    assert Phrase("got").longer_word_in("[forgotten]") is None


@pytest.mark.parametrize(
    ("text", "before", "after"),
    [
        ("4711", "my-pin-is-4711-2", "my-pin-is-X-2"),
        ("ann@example.org", "mail-ann-example-org-now", "mail-X-now"),
        ("4111 2222 3333 4444", "my-card-is-4111-2222", "my-card-is-X"),
        ("4111 2222 3333 4444", "my-card-is-4111-2222-2/@bob", "my-card-is-X-2/@bob"),
        (
            "abcdefghijklmnopqrstuvwxyz0123456789",
            "token-is-abcdefghijklmnopqrstuvwxyz01234",
            "token-is-X",
        ),
        ("Ann Lee", "ann", "ann"),
        ("1.5", "room-15", "room-15"),
        ("annual", "one-two-three-four-annu", "one-two-three-four-annu"),
        ("Ann", "annual/@ann", "annual/@X"),
        ("0123abcd", "work/general-0123abcd", "work/general-0123abcd"),
    ],
)
def test_a_name_loses_the_text_also_where_the_page_has_cut_it(text, before, after):
    assert Phrase(text, stand_in="X").renamed(before) == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Ann runs ops. Bob runs sales.", "Bob runs sales."),
        ("Call Ann today.", ""),
        ("Prof. Ann is here.", "Prof. [forgotten] is here."),
        ("Ann lives in NY. The code is 9912.", "[forgotten] lives in NY. The code is 9912."),
        ("Ann is 142. Bob likes rum.", "Bob likes rum."),
        ("Am 15. Mai an Ann zahlen.", "Am 15. Mai an [forgotten] zahlen."),
        ("Backups run at 2 am. Ann checks them.", "Backups run at 2 am."),
        ("stop a\n  mail Ann\n\nstart b", "stop a\n  start b"),
        ("Bob is away! Ask Ann. Tea is at four.", "Bob is away! Tea is at four."),
        ("One.\n\nTwo.", "One.\n\nTwo."),
    ],
)
def test_a_statement_loses_only_the_sentences_that_hold_it(before, after):
    assert Phrase("Ann").without_its_sentences(before) == after


def test_a_call_loses_it_from_keys_numbers_and_the_models_own_tokens():
    arguments = {"pin": 4711, "4711": [True, "is 4711"]}
    clean = redacted_step(Call("1", "x", arguments, r'{"pin": "\u0034711"}'), Phrase("4711"))
    assert clean.arguments == {"pin": "[forgotten]", "[forgotten]": [True, "is [forgotten]"]}
    assert clean.raw is None


@pytest.mark.parametrize(
    "text",
    [
        "น้ำฝน",
        "北京\uff0c电话",
        "Calle 5, 2º",
        "80 m²",
        "Acme™",
        "ﾔﾏﾀﾞ",
        "…!",
        "--",
        "\uf900\uf901",
        'a\\b "c"',
    ],
)
def test_a_text_matches_itself(text):
    assert Phrase(text).erased(f"< {text} >") == "< [forgotten] >"
    assert Phrase(text).may_be_in(to_json([f"< {text} >"]))


def test_a_long_text_that_nearly_matches_is_not_tried_in_every_case():
    """That would take years."""
    assert not Phrase("word " * 60 + "end").is_in("word " * 61)


def test_pieces_keep_their_own_words():
    pieces = ["one 47", "11 two", " three"]
    assert Phrase("4711").erased_across(pieces) == ["one [forgotten]", " two", " three"]
