import json

import pytest

from support.network import dead_url
from zino_common.errors import ZinoError
from zino_exc.tools.search import search

FOUND = {
    "results": [
        {"url": "https://a.test/", "title": "A", "content": "x\n y", "publishedDate": None},
        {"url": None},
        {"url": "https://b.test/", "title": "B", "publishedDate": "2025-01-31T10:00:00"},
    ],
    "answers": ["old", {"answer": "new"}],
}
LISTED = (
    "Answer: old\n\nAnswer: new\n\n1. A\nhttps://a.test/\nx y\n\n2. B\nhttps://b.test/\n2025-01-31"
)


@pytest.mark.parametrize("path", ["/sx", "/sx/", "/sx/search"])
def test_a_configured_instance_is_searched_with_no_host_permit(daemon, site, path):
    site.page("/sx/search", json.dumps(FOUND))
    daemon.tools.search = [site.url + path]
    assert daemon.run(search, query="a&b c", category="it") == LISTED
    assert site.seen[0].path == "/sx/search?q=a%26b+c&categories=it&format=json"
    assert daemon.needs == ["call"]


def test_each_way_to_fail_leads_to_the_next_instance_and_is_told(daemon, site, other):
    blocked = {"results": [], "unresponsive_engines": [["one", "CAPTCHA"]]}
    with dead_url() as dead:
        daemon.tools.search = [
            dead.replace("//", "//user:plum@"),
            site.page("/a/search", status=403),
            site.page("/b/search", "<html>"),
            site.page("/c/search", json.dumps(blocked)),
            site.page("/d/search", status=302, location=other.url),
        ]
        with pytest.raises(ZinoError, match=r"(?s)refused.*formats.*JSON.*CAPTCHA.*302") as failed:
            daemon.run(search, query="a")
        assert "plum" not in str(failed.value) and other.seen == []
        daemon.tools.search.append(site.page("/search", '{"results": []}'))
        assert daemon.run(search, query="a") == "No results."
