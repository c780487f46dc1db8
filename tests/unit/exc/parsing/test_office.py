import gzip

import pytest
from openpyxl.utils.datetime import WINDOWS_EPOCH

from support.office_files import docx, links, odt, paragraph, run, sheet, unzipped, xlsx, zipped
from zino_common.errors import ZinoError
from zino_exc.parsing.office import cell_formats, word, workbook, writer
from zino_exc.parsing.program import parse

OLD_OFFICE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600)
WORD, WRITER = docx(paragraph("Tea.")), odt("<text:p>Tea.</text:p>")
BOOK = xlsx({"S": sheet(["Tea."])})


def read(kind, data):
    found, note = parse(kind, data)
    return [(passage.place, passage.text) for passage in found], note


def word_table(*rows):
    cells = (
        "".join(c if c.startswith("<") else f"<w:tc>{paragraph(c)}</w:tc>" for c in row)
        for row in rows
    )
    return f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in cells)}</w:tbl>"


def test_a_word_heading_is_title_and_place_whatever_its_style_is_called():
    styles = (
        '<w:style w:styleId="berschrift1"><w:name w:val="heading 1"/></w:style>'
        '<w:style w:styleId="Own"><w:basedOn w:val="berschrift1"/></w:style>'
        '<w:style w:styleId="Loop"><w:basedOn w:val="Loop"/></w:style>'
    )
    body = [("Before.", "Loop"), ("Pflege", "berschrift1"), ("# 1", ""), ("Mehr", "Own"), ("2", "")]
    xml = "".join(paragraph(text, f'<w:pStyle w:val="{style}"/>') for text, style in body)
    found, _ = parse("docx", docx(xml, styles=styles, header=paragraph("Acme Ltd")))
    assert [(each.title, each.place, each.text) for each in found] == [
        ("", "", "Before."),
        ("Pflege", "Pflege", "# 1"),
        ("Mehr", "Mehr", "2"),
        ("Page header and footer", "Page header and footer", "Acme Ltd"),
    ]


def test_word_lists_are_numbered_as_shown():
    levels = [("decimal", "%1."), ("lowerLetter", "%1.%2)"), ("bullet", "\uf0b7")]
    numbering = (
        '<w:abstractNum w:abstractNumId="0">'
        + "".join(
            f'<w:lvl w:ilvl="{n}"><w:start w:val="1"/><w:numFmt w:val="{series}"/>'
            f'<w:lvlText w:val="{text}"/></w:lvl>'
            for n, (series, text) in enumerate(levels)
        )
        + '</w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
        '<w:num w:numId="2"><w:abstractNumId w:val="0"/>'
        '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="7"/></w:lvlOverride></w:num>'
    )
    items = [(1, 0), (1, 1), (1, 1), (1, 2), (1, 0), (1, 1), (2, 0), (2, 0), (0, 0)]
    place = '<w:numPr><w:numId w:val="{}"/><w:ilvl w:val="{}"/></w:numPr>'
    body = "".join(paragraph("x", place.format(*item)) for item in items)
    ((_, text),), _ = read("docx", docx(body, numbering=numbering))
    shown = ["1. x", "  1.a) x", "  1.b) x", "    - x", "2. x", "  2.a) x", "7. x", "8. x", "x"]
    assert text.split("\n\n") == shown


def test_words_tracked_changes_are_accepted_and_what_is_left_out_is_counted():
    body = (
        paragraph(
            f"{run('Pay ')}<w:del><w:r><w:delText>10</w:delText></w:r></w:del>"
            f"<w:ins>{run('20')}</w:ins><w:moveFrom>{run(' soon')}</w:moveFrom>",
            "<w:rPr><w:del/></w:rPr>",
        )
        + paragraph(
            f"{run(' now')}<w:moveTo>{run(' or soon')}</w:moveTo>{run('secret', '<w:vanish/>')}"
            "<w:r><w:commentReference/><w:pict><v:imagedata/></w:pict></w:r><m:oMath/>"
        )
        + word_table(["<w:trPr><w:del/></w:trPr>", "gone", "too"])
    )
    assert read("docx", docx(body)) == (
        [("", "Pay 20 now or soon")],
        "left out: 1 comment, 1 equation, 1 hidden text, 1 picture, 2 tracked deletions",
    )


def test_words_notes_text_boxes_links_and_fields_stand_with_their_paragraph():
    box = f"<w:txbxContent>{paragraph('Boxed.')}</w:txbxContent>"
    body = paragraph(
        f'<w:hyperlink r:id="r0" w:anchor="b">{run("Site")}</w:hyperlink>{run(" has 10")}'
        + run("6", '<w:vertAlign w:val="superscript"/>')
        + '<w:r><w:footnoteReference w:id="5"/><w:instrText>PAGE</w:instrText><w:tab/>'
        "<w:fldChar><w:ffData><w:checkBox><w:checked/></w:checkBox></w:ffData></w:fldChar>"
        f"<mc:AlternateContent><mc:Choice><w:drawing>{box}</w:drawing></mc:Choice>"
        f"<mc:Fallback><w:pict>{box}</w:pict></mc:Fallback></mc:AlternateContent></w:r>"
    )
    data = docx(
        f"<w:sdt><w:sdtContent>{body}</w:sdtContent></w:sdt>",
        linked=[("hyperlink", "https://example.org/a"), ("image", "../NULL")],
        footnotes=f'<w:footnote w:id="5">{paragraph("Roughly.")}</w:footnote>',
    )
    text = "Site (https://example.org/a#b) has 10⁶[1]\t☒\n\n[1] Roughly.\n\nBoxed."
    assert read("docx", data) == ([("", text)], "")


def test_what_is_struck_out_does_not_read_as_if_it_held():
    struck = run("4", "<w:strike/>") + run("00", "<w:dstrike/>")
    in_word = docx(paragraph(struck + run(" 500", '<w:strike w:val="0"/>')))
    style = (
        '<style:style style:name="{}" style:family="{}">'
        '<style:text-properties style:text-line-through-style="{}"/></style:style>'
    ).format
    in_writer = odt(
        '<text:p text:style-name="Out">4<text:span>00</text:span>'
        '<text:span text:style-name="In"> 500</text:span></text:p>',
        style("Out", "paragraph", "solid") + style("In", "text", "none"),
    )
    assert read("docx", in_word) == read("odt", in_writer) == ([("", "~~400~~ 500")], "")


def test_a_large_initial_stays_with_its_word():
    body = paragraph("O", '<w:framePr w:dropCap="drop"/>') + paragraph("nce.")
    assert read("docx", docx(body))[0] == [("", "Once.")]


def test_a_long_word_table_repeats_its_first_row_and_a_merged_cell():
    merged = "<w:tc><w:tcPr><w:vMerge/></w:tcPr><w:p/></w:tc>"
    rows = [["Shelf", "Part"], ["top", "p0"], *([merged, f"p{n}"] for n in range(1, 300))]
    found, _ = read("docx", docx(word_table(*rows)))
    assert len(found) > 2 and all(text.startswith("Shelf | Part\ntop | p") for _, text in found)
    lines = [line for _, text in found for line in text.split("\n") if line.startswith("top")]
    assert lines == [f"top | p{n}" for n in range(300)]


def test_a_table_that_lays_out_the_page_keeps_its_headings():
    side = paragraph("Skills", '<w:outlineLvl w:val="0"/>') + paragraph("Welding")
    data = docx(word_table(["Ann", f"<w:tc>{side}</w:tc>"]))
    assert read("docx", data)[0] == [("", "Ann"), ("Skills", "Welding")]


def test_an_odt_keeps_what_its_reader_sees():
    styles = (
        '<text:outline-style><text:outline-level-style text:level="1" style:num-format="I"/>'
        '</text:outline-style><text:list-style style:name="L"><text:list-level-style-number '
        'text:level="1" style:num-format="a" style:num-suffix=")"/></text:list-style>'
        '<style:style style:name="Up" style:family="text">'
        '<style:text-properties style:text-position="super 58%"/></style:style>'
    )
    item = "<text:list-item><text:p>{}</text:p></text:list-item>".format
    cell = "<table:table-cell{}><text:p>{}</text:p></table:table-cell>".format
    body = (
        '<text:tracked-changes><text:changed-region text:id="c"><text:deletion>'
        "<text:p>old</text:p></text:deletion></text:changed-region></text:tracked-changes>"
        '<text:h text:outline-level="1">Care</text:h>'
        '<text:p>Use<text:s/>2 m<text:span text:style-name="Up">2</text:span>'
        '<text:change-start text:change-id="c"/> old<text:change-end text:change-id="c"/>'
        "<office:annotation><text:p>Why?</text:p></office:annotation>"
        "<text:note><text:note-citation>1</text:note-citation>"
        "<text:note-body><text:p>Linen.</text:p></text:note-body></text:note>"
        "<draw:frame><draw:text-box><text:p>Boxed.</text:p></draw:text-box></draw:frame>"
        "<draw:frame><draw:image/><draw:image/></draw:frame></text:p>"
        f'<text:list text:style-name="L">{item("Wet")}</text:list>'
        f'<text:list text:style-name="L" text:continue-numbering="true">{item("Dry")}</text:list>'
        "<table:table><table:table-header-rows><table:table-row>"
        + cell(' table:number-columns-repeated="2"', "Day")
        + "</table:table-row></table:table-header-rows><table:table-row>"
        + cell(' table:number-rows-spanned="2"', "Mon")
        + cell("", "am")
        + f"</table:table-row><table:table-row><table:covered-table-cell/>{cell('', 'pm')}"
        "</table:table-row></table:table>"
    )
    parts = ["Use 2 m²[1]", "[1] Linen.", "Boxed.", "a) Wet", "b) Dry"]
    assert read("odt", odt(body, styles)) == (
        [("I Care", "\n\n".join([*parts, "Day | Day\nMon | am\nMon | pm"]))],
        "left out: 1 comment, 1 picture, 1 tracked deletion",
    )


def test_every_sheet_is_read_with_its_values_as_last_shown():
    first = sheet(
        ["Budget"],
        None,
        ["team", "day", "share", "sum", "paid"],
        ["North", '<c s="1"><v>46024</v></c>', '<c s="2"><v>0.125</v></c>'],
        [None, None, None, "<c><f>1+2</f><v>3</v></c>", '<c t="b"><v>1</v></c>'],
        ["South_x000D_", None, None, "<c><f>2+2</f></c>", '<c t="e"><v>#DIV/0!</v></c>'],
        after='<mergeCells><mergeCell ref="A4:A5"/></mergeCells>',
    )
    drawing = (
        '<d xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main">'
        "<pic/><a:p><a:r><a:t>Draft</a:t></a:r></a:p></d>"
    )
    parts = {"xl/worksheets/_rels/sheet2.xml.rels": links(("drawing", "../d.xml"))}
    sheets = {"Plan": first, "Notes": sheet(["Ask Ann."]), "Empty": sheet()}
    found, note = read("xlsx", xlsx(sheets, [14, "0.0%"], parts=parts | {"xl/d.xml": drawing}))
    assert found == [
        ("sheet Plan, row 1", "Budget"),
        (
            "sheet Plan, rows 4-6",
            "team: North; day: 2026-01-02; share: 12.5%\n"
            "team: North; sum: 3; paid: TRUE\nteam: South; paid: #DIV/0!",
        ),
        ("sheet Notes, row 1", "Ask Ann."),
        ("sheet Notes", "Draft"),
    ]
    assert note.startswith("no saved result for 1 of") and note.endswith("left out: 1 picture")


def test_a_workbook_may_count_its_days_from_1904():
    data = xlsx({"S": sheet(['<c s="1"><v>1</v></c>'])}, [14], '<workbookPr date1904="1"/>')
    assert read("xlsx", data)[0] == [("sheet S, row 1", "1904-01-02")]


@pytest.mark.parametrize(
    ("number", "code", "shown"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (4006381333931, "General", "4006381333931"),
        (2.675, "0.00", "2.68"),
        (-0.001, "0.00", "0.00"),
        (1067, "00000", "01067"),
        (-1234567.5, "#,##0.00 [$€-407]", "-1,234,567.50 €"),
        (-5, '"$"#,##0_);[Red]\\("$"#,##0\\)', "($5)"),
        (-5, "0;[Red]0", "-5"),
        (0, '_(* #,##0_);_(* (#,##0);_(* "-"??_);_(@_)', "-"),
        (2500000, '0.0,,"M"', "2.5M"),
        (5551234567, "[<=9999999]###-####;(###) ###-####", "(555) 123-4567"),
        (99999, "0.00E+00", "1.00E+05"),
        (0.00123, "##0.0E+0", "1.2E-3"),
        (2.75, "# ?/?", "2 3/4"),
        (0.5, "?/8", "4/8"),
        (7, ";;;", "7"),
        (7, "@", "7"),
        (46024.75, "dd.mm.yyyy hh:mm", "02.01.2026 18:00"),
        (46024.75, "[$-409]dddd, mmm d, yy h:mm AM/PM", "Friday, Jan 2, 26 6:00 PM"),
        (46024, '[$-411]ggge"年"m"月"d"日"', "2026-01-02"),
        (46024.75, "d/m/bbbb h:mm", "2026-01-02 18:00:00"),
        (46024, "yyyy/m/d(aaa)", "2026-01-02"),
        (1, "yyyy-mm-dd", "1900-01-01"),
        (1.5, "[h]:mm", "36:00"),
        (61.25 / 86400, "mm:ss.00", "01:01.25"),
        (-3, "yyyy", "-3"),
        (1e12, "yyyy", "1000000000000"),
    ],
)
def test_a_number_is_as_its_format_shows_it(number, code, shown):
    assert cell_formats.shown(number, code, WINDOWS_EPOCH) == shown


@pytest.mark.parametrize(("kind", "data"), [("docx", WORD), ("xlsx", BOOK)], ids=["docx", "xlsx"])
def test_strict_lower_case_and_gzipped_files_read_the_same(kind, data):
    def strict(xml):
        for space in ("wordprocessingml", "spreadsheetml", "officeDocument"):
            usual = f"http://schemas.openxmlformats.org/{space}/2006/"
            xml = xml.replace(usual, f"http://purl.oclc.org/ooxml/{space}/")
        return xml

    parts = unzipped(data)
    for saved in (
        zipped({name: strict(xml) for name, xml in parts.items()}),
        zipped({name.lower().replace("/", "\\"): xml for name, xml in parts.items()}),
        gzip.compress(data),
    ):
        assert read(kind, saved) == read(kind, data)


def halved(data, name):
    parts = unzipped(data)
    return zipped(parts | {name: parts[name][:-30]})


@pytest.mark.parametrize(
    ("kind", "data", "reason"),
    [
        ("docx", OLD_OFFICE, "old .doc or .xls"),
        ("xlsx", OLD_OFFICE + "EncryptedPackage".encode("utf-16-le"), "encrypted"),
        ("odt", zipped({"META-INF/manifest.xml": "<m:encryption-data/>"}), "encrypted"),
        ("docx", WORD[:-40], "cut short"),
        ("odt", WRITER[:150] + b"xx" + WRITER[152:], "archive is damaged"),
        ("docx", halved(WORD, "word/document.xml"), "damaged"),
        ("odt", halved(WRITER, "content.xml"), "damaged"),
        ("xlsx", halved(BOOK, "xl/worksheets/sheet1.xml"), "damaged"),
        ("docx", WRITER, "it is odt"),
        ("odt", BOOK, "it is xlsx"),
        ("xlsx", zipped({"a.txt": "a"}), "ZIP archive and no xlsx"),
        ("xlsx", b"a,b\n", "no xlsx"),
        ("docx", b"", "empty"),
        ("odt", odt("<text:span>" * 600 + "</text:span>" * 600), "nested"),
        ("docx", docx(paragraph("<v:imagedata/>")), "no text; left out: 1 picture"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_gives_its_reason(kind, data, reason):
    with pytest.raises(ZinoError, match=reason):
        parse(kind, data)


def test_only_the_xml_counts_towards_the_unpacked_size(monkeypatch):
    for kind, module, data, xml in [
        ("docx", word, WORD, "word/document.xml"),
        ("odt", writer, WRITER, "content.xml"),
        ("xlsx", workbook, BOOK, "xl/workbook.xml"),
    ]:
        monkeypatch.setattr(module, "MAX_XML_BYTES", 1 << 20)
        parts, padding = unzipped(data), " " * (1 << 20)
        assert read(kind, zipped(parts | {"media/a.png": padding})) == read(kind, data)
        with pytest.raises(ZinoError, match="unpacks to more than 1 MiB"):
            parse(kind, zipped(parts | {xml: parts[xml] + padding}))


def test_too_many_cells_are_refused():
    with pytest.raises(ZinoError, match="more than 1,000,000 filled cells"):
        parse("xlsx", xlsx({"S": sheet(["<c><v>1</v></c>" * 1_000_001])}))
