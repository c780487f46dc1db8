import pytest

from zino_common.prompt import repairs
from zino_host_tools.units.new_service import content_for


@pytest.mark.parametrize(
    ("words", "lines"),
    [
        ("serve /srv/a as a.example.org", "listen 80;|server_name _;|root _;"),
        ("serve /srv/a on port 81", "listen _;|root _;"),
        ("a.example.org passes all to port 3000", "listen 80;|server_name _;|proxy_pass http://_;"),
        ("a proxy on port 81 for localhost:3000", "listen _;|proxy_pass http://_;"),
    ],
)
def test_a_new_site_has_a_blank_only_for_what_the_request_names(words, lines):
    content = content_for("nginx", words).replace(repairs.BLANK, "_")
    settings = (line.strip() for line in content.splitlines() if line.endswith(";"))
    assert [each for each in settings if "$host" not in each] == lines.split("|")
