import json
from urllib.parse import parse_qs

import pytest

from zino_common import api
from zino_common.schedule import definitions, webhooks
from zino_common.typed import Invalid

HOSTILE = '", "admin": true, "x": "\\\r\nX-Evil: 1\x00 <!channel> &é{{secret:KEY}} {{job}}'
FIELDS = {"text": HOSTILE, "count": 2, "turn_id": None, "denied": ["a", "b"], "job": "watch"}


def filled(template, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return webhooks.body(template, headers, FIELDS, lambda name: f'<"{name}">')


@pytest.mark.parametrize(
    ("template", "meant"),
    [
        ('{"text": "{{text}}"}', {"text": HOSTILE}),
        ('\ufeff {"text": {{ text }}}\r\n', {"text": HOSTILE}),
        (r'{"a": "\"{{job}}\\", "n": {{count}}}', {"a": '"watch\\', "n": 2}),
        ('[{"a": [{{turn_id}}, {{denied}}]}]', [{"a": [None, ["a", "b"]]}]),
        ('["{{turn_id}}{{denied}}", "{{secret:KEY}}"]', ["a\nb", '<"KEY">']),
        ('{"a": "{{text|4}}", "b": "{{job|5}}"}', {"a": '", …', "b": "watch"}),
    ],
)
def test_in_json_a_text_stays_one_string(template, meant):
    text, kind = filled(template)
    assert (json.loads(text), kind) == (meant, "application/json")


def test_other_formats_get_their_own_escapes():
    assert filled("[{{job}}] {{text}}") == (f"[watch] {HOSTILE}", "text/plain; charset=utf-8")
    form, _ = filled("m={{text}}&n={{count}}", content_type="application/x-www-form-urlencoded")
    assert parse_qs(form) == {"m": [HOSTILE], "n": ["2"]}
    assert filled("<a>{{text}}</a>", Content_Type="text/xml")[0].count("<") == 2
    assert "&lt;!channel&gt; &amp;" in json.loads(filled('{"text": "{{text|html}}"}')[0])["text"]


def test_in_a_header_a_text_is_one_short_line():
    value = webhooks.header("{{text}}", FIELDS | {"text": HOSTILE * 9}, str)
    assert (value.isprintable(), len(value), "{{secret:KEY}}" in value) == (True, 200, True)


def test_the_payload_has_only_what_the_manual_names():
    run = api.JobRun("r", "job", "ada", "demand", 1, undelivered="private")
    named = {"version", "job", "owner", "run_id", "trigger", "due", "ended", "outcome", "text"}
    named |= {"count", "denied", "channel_id", "turn_id", "summary", "plan_ids", "late"}
    assert webhooks.payload(run, "c").keys() == named


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        ({"webhook_template": "{{txt}}"}, "webhook_template: .*did you mean 'text'"),
        ({"webhook_template": "{{text|upper}}"}, "a length, or html"),
        ({"webhook_template": "{{text}"}, "not closed"),
        ({"webhook_template": '{"text": "{{text}}",}'}, "not valid JSON"),
        ({"webhook_template": r'{"text": "\{{text}}"}'}, "not valid JSON"),
        ({"webhook_template": "[" * 7000 + "{}"}, "not valid JSON"),
        ({"webhook_template": "{{text}}", "webhook": None}, "needs a `webhook`"),
        ({"webhook_headers": {"A": "plum\r\nB: 1"}}, "webhook_headers.A: must be one line"),
        ({"webhook_headers": {"A: plum\r\nB": "1"}}, "one word"),
        ({"webhook_headers": {"HOST": "plum"}}, "set by ZINO"),
        ({"webhook_headers": {"a": "plum", "A": "plum"}}, "twice"),
        ({"webhook_headers": {"A": "[hidden]"}}, "real value"),
        ({"webhook_headers": {"Content-Type": "{{text}}"}}, "placeholder"),
        ({"webhook_headers": {f"A{n}": "plum" for n in range(21)}}, "more than 20"),
    ],
)
def test_a_mistake_is_refused_with_the_job_and_no_headers_value_is_quoted(given, problem):
    definition = api.JobDefinition("Look.", **{"webhook": "https://hook.test/"} | given)
    with pytest.raises(Invalid) as refused:
        definitions.check(definition)
    assert refused.match(problem) and "plum" not in str(refused.value)
