import json

import pytest

from support.sample_files import encrypted, pdf
from zino_common.errors import ZinoError
from zino_common.knowledge import passages
from zino_exc.parsing.program import parse

TABLE = 'item,price,note\nCafé,3,"hot, black"\nThé,2,\n'
SAMPLES = {
    "txt": "Café costs 3 €.\n\nThé costs less.\n",
    "md": "# Café\n\nIt costs 3 €.\n",
    "csv": TABLE,
    "html": '<meta charset="utf-8"><h1>Café</h1>\n<p>It costs 3 €.',
    "json": '{\n"Café": "It costs 3 € a cup"\n}',
}


def read(kind, content):
    found, _ = parse(kind, content.encode() if isinstance(content, str) else content)
    return [(passage.place, passage.text) for passage in found]


@pytest.mark.parametrize("kind", SAMPLES)
def test_every_encoding_and_line_end_reads_the_same(kind):
    clean = read(kind, SAMPLES[kind])
    assert "Café" in str(clean)
    for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"):
        for end in ("\n", "\r\n", "\r"):
            assert read(kind, SAMPLES[kind].replace("\n", end).encode(encoding)) == clean, encoding


def test_a_stray_nul_or_colour_is_dropped():
    assert read("txt", "A \x1b[32mshort\x1b[0m one.\0\n") == [("line 1", "A short one.")]


def test_a_guessed_encoding_is_named_and_one_that_cannot_be_told_is_refused():
    (passage,), note = parse("txt", "Температура в серверной выше нормы\n".encode("cp1251"))
    assert passage.text == "Температура в серверной выше нормы"
    assert note == "not UTF-8; read as windows-1251, which is a guess"
    with pytest.raises(ZinoError, match="save it as UTF-8"):
        parse("txt", "設定、\n".encode("cp932"))


@pytest.mark.parametrize("name", ["utf-16le", "utf-16be"])
@pytest.mark.parametrize(
    "text", ["We meet Łukasz in the big room at noon.", "Привет, весь мир", "温度\n設定\n上限"]
)
def test_utf_16_without_a_mark_is_read_in_any_script(text, name):
    (passage,), note = parse("txt", f"{text}\n".encode(name))
    assert (passage.text, note) == (text, f"not UTF-8; read as {name}, which is a guess")


def test_json_may_have_a_fence_comments_and_trailing_commas():
    saved = '```json\n// Ours.\n{"url": "a://b,]", /* last */}\n```\n'
    assert read("json", saved) == [("", "url: a://b,]")]


def test_a_page_in_another_charset_is_read_as_it_says():
    assert read("html", '<meta charset="koi8-r"><p>Привет'.encode("koi8-r")) == [("", "Привет")]


@pytest.mark.parametrize(
    "saved",
    [
        TABLE,
        "item;price;note\nCafé;3;hot, black\nThé;2;\n",
        "sep=;\nitem;price;note\nCafé;3;hot, black\nThé;2;\n;;\n",
        "item\tprice\tnote\nCafé\t3\thot, black\nThé\t2\t\n",
        "Prices, 2024;;\n;;\nitem;price;note\nCafé;3;hot, black\nThé;2;\n",
    ],
)
def test_a_table_reads_the_same_with_any_delimiter_or_a_title(saved):
    assert (
        read("csv", saved)[-1][1] == "item: Café; price: 3; note: hot, black\nitem: Thé; price: 2"
    )


def test_every_passage_of_a_table_names_its_columns_and_rows():
    found = read("csv", "part,bin\n" + "".join(f"p{row},b{row}\n" for row in range(2, 301)))
    assert len(found) > 3
    for place, text in found:
        first, last = map(int, place.removeprefix("rows ").split("-"))
        assert text.split("\n") == [f"part: p{n}; bin: b{n}" for n in range(first, last + 1)]


def test_markdown_is_cited_by_heading_and_a_comment_in_code_is_none():
    text = "Top\n===\nOne.\n\n## C#\n```sh\n# no heading\n```\n"
    assert read("md", text) == [("Top", "One."), ("C#", "```sh\n# no heading\n```")]


def test_long_text_is_cut_without_loss_and_cited_by_line():
    lines = [f"This is line {number}." for number in range(1, 400)]
    found = read("txt", "\n".join(lines))
    assert "\n".join(text for _, text in found) == "\n".join(lines)
    for place, text in found:
        assert len(text) <= passages.LENGTH
        assert text.startswith(f"This is line {place.split()[1].split('-')[0]}.")


def test_a_json_record_stays_in_one_passage():
    staff = [{"name": f"n{n}", "desk": f"d{n}"} for n in range(100)]
    found = read("json", json.dumps({"staff": staff}))
    assert found[0][0].startswith("staff[0] to staff[")
    assert all(text.count(".name: ") == text.count(".desk: ") > 0 for _, text in found)
    assert read("json", '{"v": 1.10}\n{"v": null}\n') == [("", "[0].v: 1.10\n[1].v: null")]


def test_a_pdf_is_cited_by_page_and_names_the_pages_without_text():
    found, note = parse("pdf", encrypted(pdf("Café", "", "Three"), password=""))
    assert [(each.place, each.text) for each in found] == [("page 1", "Café"), ("page 3", "Three")]
    assert note.startswith("no text on page 2 ")


@pytest.mark.parametrize(
    ("kind", "content", "reason"),
    [
        ("pdf", pdf(""), "scanned"),
        ("pdf", encrypted(pdf("Secret"), "password"), "encrypted"),
        ("pdf", pdf("Cut")[:200], "broken"),
        ("json", '{"a": 1,\n"b"}', "line 2"),
        ("json", "[" * 100_000, "nested"),
        ("txt", bytes(range(256)), "not text"),
        ("md", " \n", "no text"),
        ("csv", "a" * 900 + ",b\n" + "1,2\n" * 15_000, "more than 12 MiB"),
    ],
    ids=lambda value: value if len(value) < 20 and isinstance(value, str) else "",
)
def test_what_cannot_be_read_gives_its_reason(kind, content, reason):
    with pytest.raises(ZinoError, match=reason):
        read(kind, content)
