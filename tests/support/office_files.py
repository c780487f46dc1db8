"""Small docx, odt and xlsx files, from the XML that a test is about."""

import gzip
import io
import zipfile

_OFFICE = "http://schemas.openxmlformats.org"
_LINKS = f"{_OFFICE}/officeDocument/2006/relationships"
_TYPE = "application/vnd.openxmlformats-officedocument"
_WORD = (
    f'xmlns:w="{_OFFICE}/wordprocessingml/2006/main" xmlns:r="{_LINKS}" '
    f'xmlns:mc="{_OFFICE}/markup-compatibility/2006" xmlns:v="urn:schemas-microsoft-com:vml" '
    f'xmlns:m="{_OFFICE}/officeDocument/2006/math"'
)
_SHEET = f'xmlns="{_OFFICE}/spreadsheetml/2006/main" xmlns:r="{_LINKS}"'
_ODF = "\n".join(
    f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{space}:1.0"'
    for prefix, space in [(p, p) for p in ("office", "text", "table", "style")]
    + [("draw", "drawing")]
)


def zipped(parts):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return file.getvalue()


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def links(*pairs):
    """Each is a kind and a target. Their ids are r0, r1 and so on."""
    each = (
        f'<Relationship Id="r{n}" Type="{_LINKS}/{kind}" Target="{target}"'
        + (' TargetMode="External"/>' if kind == "hyperlink" else "/>")
        for n, (kind, target) in enumerate(pairs)
    )
    space = f"{_OFFICE}/package/2006/relationships"
    return f'<Relationships xmlns="{space}">{"".join(each)}</Relationships>'


def _package(main, types, parts):
    listed = "".join(f'<Override PartName="/{n}" ContentType="{t}"/>' for n, t in types.items())
    top = {
        "[Content_Types].xml": f'<Types xmlns="{_OFFICE}/package/2006/content-types">'
        f'<Default Extension="xml" ContentType="application/xml"/>{listed}</Types>',
        "_rels/.rels": links(("officeDocument", main)),
    }
    return zipped(top | parts)


def paragraph(text, properties=""):
    """`text` is runs if it begins with a tag."""
    return f"<w:p><w:pPr>{properties}</w:pPr>{text if text.startswith('<') else run(text)}</w:p>"


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def docx(body, linked=(), **parts):
    """`parts` are such as styles, numbering and footnotes."""
    main, roots = "word/document.xml", {"header": "hdr"}
    files = {
        f"word/{kind}.xml": f"<w:{roots.get(kind, kind)} {_WORD}>{xml}</w:{roots.get(kind, kind)}>"
        for kind, xml in ({"document": f"<w:body>{body}</w:body>"} | parts).items()
    }
    files["word/_rels/document.xml.rels"] = links(*linked, *((k, f"{k}.xml") for k in parts))
    types = {f"word/{k}.xml": f"{_TYPE}.wordprocessingml.{k}+xml" for k in parts}
    return _package(main, types | {main: f"{_TYPE}.wordprocessingml.document.main+xml"}, files)


def odt(body, styles=""):
    content = (
        f"<office:document-content {_ODF}><office:styles>{styles}</office:styles>"
        f"<office:body><office:text>{body}</office:text></office:body></office:document-content>"
    )
    return zipped({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": content})


def sheet(*rows, after=""):
    """A cell is text, a number, or XML. A row that is None is left out."""

    def cell(value):
        if not isinstance(value, str):
            return "<c/>" if value is None else f"<c><v>{value}</v></c>"
        return value if value.startswith("<") else f'<c t="inlineStr"><is><t>{value}</t></is></c>'

    each = (f'<row r="{n}">{"".join(map(cell, row))}</row>' for n, row in enumerate(rows, 1) if row)
    size = '<dimension ref="A1"/>'  # Wrong, as many programs write it.
    return f"<worksheet {_SHEET}>{size}<sheetData>{''.join(each)}</sheetData>{after}</worksheet>"


def xlsx(sheets, formats=(), settings="", parts=None):
    """Style n + 1 has the nth of the `formats`: a code, or the number of one that is built in."""
    ids = [code if isinstance(code, int) else 200 + n for n, code in enumerate(formats)]
    own = "".join(f'<numFmt numFmtId="{200 + n}" formatCode="{c}"/>' for n, c in enumerate(formats))
    used = "".join(f'<xf numFmtId="{number}"/>' for number in (0, *ids))
    named = "".join(
        f'<sheet name="{name}" sheetId="{n + 1}" r:id="r{n}"/>' for n, name in enumerate(sheets)
    )
    paths = {f"worksheets/sheet{n}.xml": xml for n, xml in enumerate(sheets.values(), 1)}
    files = {f"xl/{path}": xml for path, xml in paths.items()} | {
        "xl/workbook.xml": f"<workbook {_SHEET}>{settings}<sheets>{named}</sheets></workbook>",
        "xl/_rels/workbook.xml.rels": links(
            *(("worksheet", path) for path in paths), ("styles", "styles.xml")
        ),
        "xl/styles.xml": f"<styleSheet {_SHEET}><numFmts>{own}</numFmts>"
        f'<fonts><font><family val="99"/></font></fonts><cellXfs>{used}</cellXfs></styleSheet>',
    }
    types = {"xl/workbook.xml": f"{_TYPE}.spreadsheetml.sheet.main+xml"}
    return _package("xl/workbook.xml", types, files | (parts or {}))


def one_of_each():
    """For each kind of file, by its name: its bytes, a word in it, and where that is cited."""
    word = paragraph("Care", '<w:outlineLvl w:val="0"/>') + paragraph("Oil the samovar.")
    writer = "<text:h>Storage</text:h><text:p>Hang the astrolabe.</text:p>"
    stock = xlsx({"Stock": sheet(["item", "count"], ["theodolite", 3])})
    log = gzip.compress(bytes(5000) + b"started\nthe barograph failed\n")
    return {
        "care.docx": (docx(word), "samovar", "Care"),
        "storage.odt": (odt(writer), "astrolabe", "Storage"),
        "stock.xlsx": (stock, "theodolite", "sheet Stock, row 2"),
        "error.log.2.gz": (log, "barograph", "lines 1-2"),
    }
