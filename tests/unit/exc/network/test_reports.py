import asyncio
import json
from types import SimpleNamespace

import pytest

from support.mail import MailServer
from support.network import private_authority
from zino_common import ops
from zino_common.config.settings import Smtp, ToolSecret
from zino_common.config_file import loader
from zino_common.errors import ZinoError
from zino_exc.network import reports

TO = ["ops@example.test"]


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return private_authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture
def server(daemon):
    with MailServer() as server:
        daemon.tools.smtp = Smtp(**server.settings)
        yield server


def deliver(daemon, subject="Disk", text="It is full.", mail_to=None, webhook=None, **fields):
    async def call(op, need):
        assert (op, need.call_id) == (ops.PERMIT, "c1")
        return await daemon.permit(need.kind, need.subject, detail=need.detail)

    request = SimpleNamespace(call=call, ticket=SimpleNamespace(user="alice"))
    mail = mail_to and ops.Mailing(mail_to, [each.lower() for each in mail_to], 1e9)
    webhook = ops.Posting(webhook, {}) if isinstance(webhook, str) else webhook
    report = ops.Deliver("c1", "r1", subject, text, mail, webhook, **fields)
    return asyncio.run(reports.deliver(request, report, daemon.tools))


def test_a_report_goes_both_ways_once_permitted_and_a_dry_one_only_asks(daemon, server, site):
    daemon.tools.secrets["HOOK"] = ToolSecret("T0/B1/plum", [site.target])
    site.page("/in/T0/B1/plum", status=204)
    hook = ops.Posting(site.url + "/in/{{secret:HOOK}}", {"said": ["T0/B1/plum"], "n": 1})
    ways = [{"mail_to": ["Ops@Example.test", *TO]}, {"webhook": hook}]
    needs = ["call", "mail ops@example.test", "call", "secret HOOK", f"host {site.target}"]
    assert [deliver(daemon, dry=True, **way).problem for way in ways] == [None, None]
    assert (daemon.needs, server.received, site.seen) == (needs, [], [])

    for way in ways:
        assert not deliver(daemon, text="é\n.\nT0/B1/plum", **way).problem
    assert daemon.needs == needs * 2
    (mail,), (post,) = server.received, site.seen
    assert (mail.mail_from, mail.rcpt_tos) == ("zino@example.test", TO)
    assert (mail.message["Subject"], mail.message["X-ZINO-User"]) == ("Disk", "alice")
    assert mail.message.get_content().splitlines() == ["é", ".", "{{secret:HOOK}}"]
    assert (post.method, post.headers["Content-Type"]) == ("POST", "application/json")
    assert json.loads(post.body) == {"said": ["{{secret:HOOK}}"], "n": 1}


def test_a_secret_in_a_header_or_template_is_asked_for_and_a_text_can_name_none(daemon, site):
    for name in ("HEAD", "BODY", "OTHER"):
        daemon.tools.secrets[name] = ToolSecret(f"plum-{name}", [site.target])
    headers = {"X-Key": "{{secret:HEAD}}", "Title": "{{subject}}"}
    hook = ops.Posting(site.page("/"), {}, headers, '["{{secret:BODY}}", "{{text}}"]')
    deliver(daemon, "{{secret:OTHER}}\r\nX-Evil: 1", "{{secret:OTHER}} plum-HEAD", webhook=hook)
    (post,) = site.seen
    assert daemon.needs[1:-1] == ["secret HEAD", "secret BODY"]
    assert (post.headers["X-Key"], post.headers["X-Evil"]) == ("plum-HEAD", None)
    assert post.headers["Title"] == "{{secret:OTHER}} X-Evil: 1"
    assert json.loads(post.body) == ["plum-BODY", "{{secret:OTHER}} {{secret:HEAD}}"]


@pytest.mark.parametrize(
    ("value", "bound", "problem"),
    [("plum", False, "is for other.test"), ("plum\r\nX-Evil: 1", True, "HTTP forbids")],
)
def test_a_secret_that_cannot_be_sent_is_not_quoted(daemon, site, value, bound, problem):
    daemon.tools.secrets["KEY"] = ToolSecret(value, [site.target if bound else "other.test"])
    with pytest.raises(ZinoError, match=problem) as refused:
        deliver(daemon, webhook=ops.Posting(site.page("/"), {}, {"X-Key": "{{secret:KEY}}"}))
    assert ("plum" in str(refused.value), site.seen) == (False, [])


@pytest.mark.parametrize(
    ("status", "retry_after", "lasting", "unsure", "wait"),
    [
        (400, "", True, False, 0),
        (404, "soon", False, False, 0),
        (429, "120", False, False, 120),
        (503, "Fri, 01 Jan 2100 00:00:00 GMT", False, False, 86_400),
        (504, "-1", False, True, 0),
    ],
)
def test_a_status_says_whether_to_try_again(
    daemon, site, status, retry_after, lasting, unsure, wait
):
    sent = deliver(daemon, webhook=site.page("/", status=status, retry_after=retry_after))
    assert (sent.lasting, sent.unsure, sent.wait_seconds) == (lasting, unsure, wait)
    assert f"status {status}" in sent.problem


def test_a_webhook_that_hangs_up_may_have_it(daemon, site):
    def hang_up(_):
        raise ConnectionResetError

    assert deliver(daemon, webhook=site.page("/", hang_up)).unsure


def test_a_report_goes_to_no_host_but_the_permitted_one(daemon, server, site, other):
    daemon.denied = {"mail"}
    with pytest.raises(ZinoError, match=r"ops@example\.test is denied") as failed:
        deliver(daemon, mail_to=TO)
    assert (failed.value.code, server.received) == ("forbidden", [])

    sent = deliver(daemon, webhook=site.page("/", status=307, location=other.url))
    assert "status 307; no redirect" in sent.problem

    daemon.unnamed = {other.target}
    with pytest.raises(ZinoError, match="loopback"):
        deliver(daemon, webhook=other.page("/"))
    assert other.seen == []


@pytest.mark.parametrize(
    "subject",
    [
        "a\r\nBcc: x@example.test",
        "a\u2028Bcc: x\x85\x0b\n\nbody",
        "=?utf-8?q?a=0D=0ABcc:_x@example.test?=",
        "Größe " * 30 + "!",
    ],
)
def test_a_subject_stays_one_header(daemon, server, subject):
    deliver(daemon, mail_to=TO)
    deliver(daemon, subject, mail_to=TO)
    plain, odd = (envelope.message for envelope in server.received)
    assert odd.keys() == plain.keys() and odd.get_content() == plain.get_content()
    assert odd["Subject"] == " ".join(subject.split())


@pytest.mark.parametrize(
    "address",
    ["a@b.test\n", "a@b.test\r\nRCPT TO:<c@d.test>", "a@b.test, c@d.test", "a%d.test@b.test", "a"],
)
def test_an_address_is_one_plain_address(daemon, server, address):
    with pytest.raises(ZinoError, match="is no mail address"):
        deliver(daemon, mail_to=[*TO, address])
    assert daemon.needs == server.received == []


@pytest.mark.parametrize(("security", "password"), [("starttls", "plum"), ("tls", "zwölf")])
def test_the_password_goes_only_to_a_trusted_server(daemon, authority, security, password):
    ca_file, context = authority
    with MailServer(**{security: context}, login=("me", password)) as server:
        smtp = daemon.tools.smtp = Smtp(**server.settings, user="me", password=password)
        assert "certificate that is not trusted" in deliver(daemon, mail_to=TO).problem
        assert server.logins == []
        smtp.ca_file = ca_file
        deliver(daemon, mail_to=TO)
        smtp.password = "quince"
        sent = deliver(daemon, mail_to=TO)
        assert "refused the login: 535" in sent.problem and sent.lasting
        assert "quince" not in sent.problem and len(server.received) == 1


def test_each_way_for_mail_to_fail_is_told(daemon, server):
    def told(**fields):
        try:
            return deliver(daemon, **{"mail_to": TO} | fields).problem
        except ZinoError as error:
            return error.message

    partly = told(mail_to=["gone@example.test", *TO])
    assert "gone@example.test (550 no such user); it was sent to ops@example.test" in partly
    assert "at most 20" in told(mail_to=[f"a{n}@example.test" for n in range(21)])
    daemon.tools.smtp.security = "starttls"
    assert "STARTTLS" in told()
    daemon.tools.smtp.security = "tls"
    assert "tools.smtp.security" in told()
    daemon.tools.smtp.password = "${UNSET_PASSWORD}"
    assert "secret set --for exc UNSET_PASSWORD" in told(dry=True)
    daemon.tools.smtp = None
    assert "tools.smtp" in told(dry=True)
    assert len(server.received) == 1


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"sender": "ZINO <a@b.test>"}, "sender.*no mail address"),
        ({"host": "mail.test:25"}, "host.*no host"),
        ({"user": "me"}, "both `user` and `password`"),
        ({"user": "me", "password": "${P}", "security": "none"}, "in the clear"),
    ],
)
def test_mistakes_in_the_settings_are_named(tmp_path, fields, problem):
    smtp = {"host": "mail.test", "sender": "a@b.test"} | fields
    (tmp_path / "zino.yaml").write_text(json.dumps({"tools": {"smtp": smtp}}))
    with pytest.raises(ZinoError, match=problem):
        loader.load(tmp_path / "zino.yaml")
