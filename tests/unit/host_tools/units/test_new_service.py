import pytest

from zino_common.prompt import repairs
from zino_host_tools.units.new_service import content_for


@pytest.mark.parametrize(
    ("package", "words", "settings"),
    [
        ("nginx", "Serve /srv/A as a.b.org.", "listen 80;|server_name a.b.org;|root /srv/A;"),
        ("nginx", "Serve index.html from /a or /b on port 81", "listen 81;|root _;"),
        ("nginx", "Pass all on to port 3000", "listen 80;|proxy_pass http://127.0.0.1:3000;"),
        ("nginx", "A proxy on port 81 for a.lan:3000", "listen 81;|proxy_pass http://a.lan:3000;"),
        ("nginx", "Install nginx for our network", ""),
        ("dnsmasq", "Have nas.lan resolve to 10.0.0.7.", "address=/nas.lan/10.0.0.7"),
        ("mosquitto", "On port 1884, with no password", "listener 1884|allow_anonymous _"),
    ],
)
def test_new_settings_have_a_blank_only_where_the_request_is_not_plain(package, words, settings):
    lines = map(str.strip, content_for(package, words).replace(repairs.BLANK, "_").splitlines())
    assert "|".join(e for e in lines if e[-1] not in "{}" and "$host" not in e) == settings
