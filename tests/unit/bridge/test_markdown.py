import random

import pytest

from support.telegram import parse_html
from zino_bridge.markdown import full, simple, visible


@pytest.mark.parametrize(
    ("markdown", "html"),
    [
        ("# A\n*b* ~~c~~\n`<d>`", "<b>A</b>\n\n<i>b</i> <s>c</s>\n<code>&lt;d&gt;</code>"),
        ("3. a\n   - b\n4. c\n\nd", "3. a\n    • b\n4. c\n\nd"),
        ("> a\n> > b", "<blockquote>a\n\nb</blockquote>"),
        ('```sh"><b>\na && b\n```', '<pre><code class="language-sh">a &amp;&amp; b</code></pre>'),
        ("|a|b|\n|-|-|\n|1|2|", "<pre>|a|b|\n|-|-|\n|1|2|</pre>"),
        ('[a](<http://b.test/"c>)', '<a href="http://b.test/%22c">a</a>'),
        ("![a](http://b.test)", '!<a href="http://b.test">a</a>'),
        ("```\n```", ""),
        ("> " * 30 + "too deep to be parsed", ""),
    ],
)
def test_markdown_becomes_the_few_tags_that_telegram_knows(markdown, html):
    assert simple(markdown) == html


@pytest.mark.parametrize("render", [simple, full])
@pytest.mark.parametrize(
    "text",
    [
        "<img src=x onerror=y> <!-- hidden -->",
        "[a](javascript:b) [c](tg://d) <matrix:u/e>",
        "[hidden]: http://a.test",
        "my_file_name and 2 * 3 * 4",
    ],
)
def test_text_stays_text_and_none_is_hidden(render, text):
    assert visible(render(text)).strip() == text


def test_whatever_a_model_writes_is_html_that_telegram_takes():
    pieces = [*"*_`[]()<>&|#-\\\n\n ", "**", "~~", "```", "\n> ", "\n- ", "\n1. ", "a", "&#0;"]
    pieces += ["](http://a.test)", "<http://a.test>", "\n|-|\n", "<b>"]
    chance = random.Random(1)
    for _ in range(500):
        html = simple("".join(chance.choices(pieces, k=25)))
        assert parse_html(html)[0] == visible(html)
