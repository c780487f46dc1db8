import base64
import json
import logging
from urllib.parse import parse_qs, quote, quote_plus

import pytest

from zino_common.config.settings import ToolSecret
from zino_common.errors import ZinoError
from zino_exc.network import urls
from zino_exc.network.masking import Masker, mask_logs
from zino_exc.network.secrets import Secrets
from zino_exc.tools.fetch import MAX_BYTES, fetch

VALUE = 'pl/um "é"  &>?+tree'
KEY = "{{secret:KEY}}"
BEARER = {"Authorization": f"Bearer {KEY}"}


@pytest.fixture
def bound(daemon, site, monkeypatch):
    monkeypatch.setenv("TEST_KEY", VALUE)
    daemon.tools.secrets["KEY"] = ToolSecret("${TEST_KEY}", [site.target])
    daemon.tools.secrets["UNSET"] = ToolSecret("${TEST_UNSET}", [site.target])
    return daemon


def test_a_value_is_masked_in_its_usual_encodings():
    masker = Masker({"SHORT": VALUE[:5], "KEY": VALUE})
    escaped = json.dumps(VALUE)[1:-1]
    forms = [VALUE, quote(VALUE), quote_plus(VALUE), escaped, escaped.replace("/", "\\/")]
    for form in [*forms, base64.b64encode(VALUE.encode()).decode()]:
        assert masker.text(f"a {form} b") == f"a {KEY} b"
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        for before in ("a:", "ab:", "abc:"):
            assert KEY in masker.text(encode(f"{before}{VALUE}\n".encode()).decode())
    assert Masker({}).text("plain") == "plain"


def test_logs_are_masked_with_their_tracebacks(caplog):
    factory = logging.getLogRecordFactory()
    mask_logs(Masker({"KEY": VALUE}).text)
    try:
        logging.getLogger("any").error("100%% %s", VALUE, exc_info=ValueError(VALUE))
    finally:
        logging.setLogRecordFactory(factory)
    assert caplog.messages == [f"100% {KEY}\nValueError: {KEY}"]
    assert "tree" not in str(vars(caplog.records[0]))


@pytest.mark.parametrize(
    ("pattern", "url", "sent"),
    [
        ("a.test", "https://A.test./", True),
        ("*.a.test", "https://b.a.test/", True),
        ("a.test", "https://a.test.b.test/", False),
        ("a.test:443", "https://a.test:8443/", False),
        ("a.test", "http://a.test/", False),
        ("a.test:443", "http://a.test:443/", False),
        ("a.test:80", "http://a.test/", True),
        ("localhost", "http://localhost:8000/", True),
        ("10.0.0.0/8", "http://10.0.0.1/", False),
    ],
)
def test_a_secret_goes_only_where_it_is_bound_and_not_in_the_clear(pattern, url, sent):
    secrets = Secrets({"KEY": ToolSecret("v", [pattern])})
    if sent:
        assert secrets.fill(KEY, urls.parse(url)) == "v"
    else:
        with pytest.raises(ZinoError, match=r"tools\.secrets\.KEY\.hosts"):
            secrets.fill(KEY, urls.parse(url))


def test_fetch_fills_in_each_place_in_its_own_encoding_and_masks_the_echo(bound, site):
    url = site.page("/", lambda seen: seen.path + seen.body.decode()) + f"?k={KEY}"
    output = bound.run(
        fetch, url=url, headers={"Authorization": f"Basic a:{KEY}"}, body=f'["{KEY}"]'
    )
    [seen] = site.seen
    assert parse_qs(seen.path[2:]) == {"k": [VALUE]} and json.loads(seen.body) == [VALUE]
    assert base64.b64decode(seen.headers["Authorization"][6:]).decode() == f"a:{VALUE}"
    assert output.text == f'/?k={KEY}["{KEY}"]'
    assert bound.needs == ["call", "secret KEY", f"host {site.target}"]
    assert "tree" not in str(bound.details)


def test_neither_markup_nor_the_size_limit_gets_a_value_past_the_mask(bound, site):
    assert bound.run(fetch, url=site.page("/", f"<p>{VALUE}", content_type="text/html")).text == KEY
    assert "pl/" not in bound.run(fetch, url=site.page("/", "a" * (MAX_BYTES - 9) + VALUE)).text


def test_nothing_is_sent_unless_the_secret_is_bound_set_and_permitted(bound, site, other):
    for url, name, reason in [
        (other.url, "KEY", "not for"),
        (site.url, "KEX", "no secret named"),
        (site.url, "UNSET", "--for exc TEST_UNSET"),
    ]:
        with pytest.raises(ZinoError, match=reason):
            bound.run(fetch, url=url, body=f"{{{{secret:{name}}}}}")
    bound.denied.add("secret")
    with pytest.raises(ZinoError, match="KEY is denied"):
        bound.run(fetch, url=site.url, headers=BEARER)
    assert site.seen == other.seen == []


def test_a_secret_follows_a_redirect_only_within_its_origin(bound, site, other):
    bound.tools.secrets["KEY"].hosts.append(other.target)
    site.page("/b", status=302, location=other.page("/", status=302, location=f"{site.url}/c"))
    url = site.page("/a", status=302, location="/b")
    bound.run(fetch, url=url, headers={**BEARER, "Accept": KEY})
    carried = ["tree" in str(seen.headers.values()) for seen in site.seen + other.seen]
    assert carried == [True, True, False, False]


@pytest.mark.parametrize(("query", "body"), [("", KEY), (quote(VALUE), "")])
def test_a_redirect_that_would_take_a_secret_elsewhere_is_not_followed(
    bound, site, other, query, body
):
    with pytest.raises(ZinoError, match="a secret would go along") as refused:
        bound.run(
            fetch, url=site.page("/", status=307, location=f"{other.url}/?{query}"), body=body
        )
    assert "tree" not in str(refused.value) and other.seen == []


def test_a_server_cannot_ask_for_a_secret_by_its_placeholder(bound, site):
    bound.run(fetch, url=site.page("/", status=302, location=f"/b?{KEY}"))
    assert "tree" not in site.seen[1].path
