"""With real keys and openssl."""

import subprocess

from zino_host_tools import tools
from zino_host_tools.query import Scope


def issue(certificate, key):
    command = "openssl req -x509 -newkey ed25519 -nodes -days 5 -subj /CN=a.test -addext"
    names = "subjectAltName=DNS:a.test,DNS:www.a.test,IP:10.0.0.1"
    words = [*command.split(), names, "-out", certificate, "-keyout", key]
    subprocess.run(words, check=True, capture_output=True)


def look(name="", scope=None):
    arguments = {"show": "certificates", "name": str(name)}
    return tools.plan("host_status", arguments).run(scope or Scope())


def test_its_names_are_shown_and_whether_its_key_fits(etc):
    issue(etc / "site.crt", etc / "site.key")
    assert look().endswith(f"for a.test, www.a.test, 10.0.0.1; the key {etc}/site.key matches")
    issue(etc / "site.crt", etc / "new.key")
    assert look().endswith(f"the key {etc}/site.key does NOT match, but {etc}/new.key does")
    assert "new.key" not in look(scope=Scope([f"{etc}/new.key"]))


def test_one_outside_etc_is_shown_by_name(etc):
    srv = etc.parent / "srv"
    issue(srv / "a.pem", etc.parent / "elsewhere")
    assert look().startswith("No certificate")
    assert look(srv / "a.pem") == look(srv) and look(srv).endswith("no key for it was found")
