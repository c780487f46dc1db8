import pytest

from zino_exc.network.page_text import decoded, from_html

PAGE = """<!DOCTYPE html><html><head><title>Tea &amp;
 cake</title><style>p > a {}</style><script>if (a<b) x = "<p>hidden</p>"</SCRIPT></head>
<body><!-- <p>hidden --><h1>Menu</h1><svg><title>hidden</title><svg/>hidden</svg>
<p>One   <b>bold</b>er <a title="a > b" HREF='../x?a=1&amp;b=2&copy=3'>link</a>, 1 < 2.
<a href="javascript:go()">Go</a> <img alt="A pot"><a href=/empty></a>
<ul><li>milk<li></li><li><a href=//b.test>sugar</a></ul>
<table><tr><th>a<th>b<tr><td>1</td><td>2</td></table>
<pre>if x:
    <i>y</i> &lt; 1</pre>End"""

TEXT = """Title: Tea & cake

# Menu

One bolder [link](https://a.test/x?a=1&b=2&copy=3), 1 < 2. Go (image: A pot)

- milk
- [sugar](https://b.test)

a | b
1 | 2

```
if x:
    y < 1
```

End"""


def test_a_page_keeps_its_title_structure_and_links_and_loses_the_rest():
    assert from_html(PAGE, "https://a.test/menu/today") == TEXT


@pytest.mark.parametrize(
    "piece", ["<a ", "<!--", "<", "</", "<?", '<a b="', "<a =", "<script>", "<a href=//[>x", "&#11"]
)
def test_a_malformed_page_is_read_in_one_pass(piece):
    assert from_html("Start " + piece * 50_000, "https://a.test/").startswith("Start")


def test_a_huge_character_number_is_left_as_it_is():
    assert from_html("&#" + "1" * 5000, "https://a.test/").startswith("&#111")


@pytest.mark.parametrize(
    ("body", "content_type", "text"),
    [
        ("é".encode(), "application/json", "é"),
        (b"\xe9\x80", "text/plain; charset=ISO-8859-1", "é€"),
        ('<meta charset="sjis">茶'.encode("sjis"), "text/html", '<meta charset="sjis">茶'),
        ("é".encode("utf-16"), "text/plain; charset=utf-8", "é"),
        ("é".encode("utf-32"), "text/plain; charset=utf-8", "é"),
        ("①髙".encode("cp932"), "text/plain; charset=Windows-31J", "①髙"),
        ("ไทย…".encode("cp874"), "text/plain; charset=windows-874", "ไทย…"),
        ("镕".encode("gbk"), "text/plain; charset=gb2312", "镕"),
        ("設定".encode("cp932"), "text/plain; charset=cp932", "設定"),
        ("schön".encode("cp850"), "text/plain; charset=IBM850", "schön"),
        ("„päivää“".encode("cp1252"), "text/plain; charset=latin-1", "„päivää“"),
        ("é".encode(), "text/plain; charset=cp99999", "é"),
        ("é".encode("utf-16-le"), "text/plain; charset=utf-16", "é"),
        ("茶".encode("iso-2022-jp"), "text/plain; charset=iso-2022-jp", "茶"),
        ("é".encode() + b"\xff", "text/plain; charset=utf-8", "é\ufffd"),
        ("<meta charset=utf-16>é".encode(), "text/html", "<meta charset=utf-16>é"),
        (b"caf\xe9", "text/plain; charset=x-user-defined", "café"),
        (b"a-b", "text/plain; charset=punycode", "a-b"),
        (b"a", "text/plain; charset=zlib", "a"),
        (b"#!/bin/sh", "application/octet-stream", "#!/bin/sh"),
        (b"\x89PNG\0", "image/png", None),
        (b"%PDF-1.4", "application/pdf", None),
    ],
)
def test_a_body_is_decoded_by_its_mark_its_header_or_its_markup(body, content_type, text):
    assert decoded(body, content_type) == text
