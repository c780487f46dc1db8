"""The mail tool through the real services, against an SMTP server on the loopback."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from support.mail import MailServer
from support.model import Model, call
from support.network import private_authority
from support.zino import Zino

PASSWORD = "the-mail-password"


@pytest.fixture(scope="module")
def post(tmp_path_factory):
    ca_file, context = private_authority(tmp_path_factory.mktemp("authority"))
    with MailServer(starttls=context, login=("me", PASSWORD)) as server:
        smtp = {**server.settings, "user": "me", "password": "${SMTP_KEY}", "ca_file": ca_file}
        rules = [
            {"action": "deny", "mail": ["Boss@own.test"]},
            {"action": "allow", "mail": ["*@own.test", "named@else.test"]},
        ]
        zino = Zino(
            Model(), env={"SMTP_KEY": PASSWORD}, tools={"smtp": smtp}, policy={"rules": rules}
        )
        yield SimpleNamespace(zino=zino.start(), received=server.received)
        zino.model.close()
        zino.remove()


def mail(*to):
    return call("mail", to=list(to), subject="Tea", text="It is ready.")


def test_mail_is_offered_once_configured_and_only_exc_has_the_password(post, zino):
    assert "accepted it for ops@own.test" in post.zino.run_tool(mail("ops@own.test"))
    assert post.received[-1].message.get_content() == "It is ready."
    assert "Send a plain-text mail" in str(post.zino.model.requests[-1])
    zino.ask("Hi.")
    assert "Send a plain-text mail" not in str(zino.model.requests[-1])
    for service in ("exc", "rtr", "agr"):
        environment = Path(f"/proc/{post.zino.pid(service)}/environ").read_text()
        assert (PASSWORD in environment) == (service == "exc")


def test_nothing_is_sent_unless_every_recipient_is_allowed(post):
    post.received.clear()
    assert "says deny" in post.zino.run_tool(mail("ops@own.test", "BOSS@own.test"))
    told = post.zino.run_tool(mail("ops@own.test", "new@else.test"))
    assert "zino-cli grants add mail new@else.test" in told and post.received == []
    assert post.zino.cli("grants", "add", "mail", "New@else.test").returncode == 0
    post.zino.run_tool(mail("ops@own.test", "new@else.test"))
    assert post.received[0].rcpt_tos == ["ops@own.test", "new@else.test"]


def test_an_approval_shows_the_whole_mail(post):
    post.zino.model.script(mail("ops@own.test", "asked@else.test"), "Done.")
    with post.zino.connect() as connection:
        connection.send(id=1, op="turn.run", message="Go.", approvals="client")
        approval = connection.until("approval")[-1]
        assert approval["title"] == "send mail to asked@else.test"
        assert (
            approval["detail"] == "To: ops@own.test, asked@else.test\nSubject: Tea\n\nIt is ready."
        )
        post.zino.op("approval.answer", approval_id=approval["approval_id"], allow=True)
        connection.until("done")
    assert "asked@else.test" in post.received[-1].rcpt_tos


def test_after_outside_content_a_wildcard_is_not_enough(post):
    def told(address):
        post.zino.model.script(mail(address), "Done.")
        post.zino.op("turn.run", message="Go.", outside=True)
        return post.zino.model.last_result

    assert "only a wildcard allows" in told("ops@own.test")
    assert "accepted" in told("named@else.test")
