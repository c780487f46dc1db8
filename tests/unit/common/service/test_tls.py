"""Who may speak to whom between hosts."""

import asyncio
import contextlib
import shutil
import socket
import ssl
import time
from types import SimpleNamespace

import pytest

from support.hosts import install, make_certificates
from zino_cli.admin import remote_check
from zino_common.config.settings import Settings
from zino_common.config_file import loader
from zino_common.errors import ZinoError
from zino_common.service import tls
from zino_common.service.certificates import Identity
from zino_common.wire import transport

EXPIRE = """
for name in exc daemon; do
    cp -r $name old-$name
    openssl req -new -key $name/key.pem -subj /CN=old -addext subjectAltName=DNS:zino-$name |
        openssl x509 -req -copy_extensions copy -CA ca.pem -CAkey ca.key -days -1 \
            -out old-$name/cert.pem
done
openssl x509 -in ca.pem -key ca.key -days -1 -out expired-ca.pem
openssl x509 -in ca.pem -key ca.key -days 10 -out ending-ca.pem
"""
FORGE = """
mkdir forged; cp ca.pem forged/
new -subj /CN=zino-daemon -keyout forged/key.pem -out forged/cert.pem \
    -CA exc/cert.pem -CAkey exc/key.pem -addext subjectAltName=DNS:zino-daemon
cat exc/cert.pem >>forged/cert.pem
"""


@pytest.fixture(scope="module")
def issued(tmp_path_factory):
    folder = make_certificates(tmp_path_factory.mktemp("issued"), EXPIRE, FORGE)
    foreign = make_certificates(tmp_path_factory.mktemp("foreign"))
    shutil.copy(foreign / "ca.pem", folder / "foreign-ca.pem")
    for name in ("exc", "daemon"):
        shutil.copytree(foreign / name, folder / f"foreign-{name}")
        shutil.copy(folder / "ca.pem", folder / f"foreign-{name}")
    return folder


class Careless(Identity):
    """Dials with whatever it has."""

    def check(self):
        return 0.0


@pytest.fixture
def ends(issued, tmp_path):
    """An exc that echoes, and a way to dial it. Each has the certificate named."""

    @contextlib.asynccontextmanager
    async def ends(service="exc", daemon="daemon"):
        async def echo(reader, writer):
            admitted.append(writer)
            with contextlib.suppress(OSError):
                while data := await reader.read(65536):
                    writer.write(data)
                    await writer.drain()

        def dial(name="exc"):
            return tls.connect(f"127.0.0.1:{dial.port}", name, Careless("daemon", tmp_path))

        install(issued / service, tmp_path, "exc")
        install(issued / daemon, tmp_path, "daemon")
        listener = tls.bind("127.0.0.1:0")
        dial.port, dial.admitted = listener.getsockname()[1], (admitted := [])
        with contextlib.closing(await tls.listen(listener, Identity("exc", tmp_path), echo)):
            yield dial

    return ends


@pytest.mark.parametrize(
    ("service", "daemon", "dialled", "problem"),
    [
        ("exc", "daemon", "rtr", "is refused: it names 'zino-exc'"),
        ("daemon", "daemon", "exc", "is refused: it names 'zino-daemon'"),
        ("old-exc", "daemon", "exc", "is refused: certificate has expired"),
        ("foreign-exc", "daemon", "exc", "is refused: the authority in ca.pem did not sign it"),
        ("exc", "exc", "exc", "does not name zino-daemon"),
        ("exc", "old-daemon", "exc", "refuses the daemon's certificate .*expired"),
        ("exc", "foreign-daemon", "exc", "refuses the daemon's certificate"),
        ("exc", "forged", "exc", "refuses the daemon's certificate"),
    ],
)
def test_a_wrong_certificate_is_refused_with_the_reason(ends, service, daemon, dialled, problem):
    async def attempt():
        async with ends(service, daemon) as dial:
            with pytest.raises(ZinoError, match=problem):
                await dial(dialled)
            assert daemon == "daemon" or not dial.admitted

    asyncio.run(attempt())


@pytest.mark.parametrize("fault", ["no certificate", "TLS 1.2"])
def test_a_client_needs_a_certificate_and_tls_1_3(ends, tmp_path, fault):
    async def attempt():
        async with ends() as dial:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            if fault == "TLS 1.2":
                context = Identity("daemon", tmp_path).load(server=False)
                context.minimum_version = context.maximum_version = ssl.TLSVersion.TLSv1_2
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
            with pytest.raises(ssl.SSLError, match=r"certificate required|protocol version"):
                reader, _writer = await asyncio.open_connection("127.0.0.1", dial.port, ssl=context)
                await reader.readline()
            assert not dial.admitted

    asyncio.run(attempt())


def test_the_daemon_gets_past_a_crowd_and_a_second_daemon_is_turned_away(ends):
    async def attempt():
        async with ends() as dial:
            crowd = [await asyncio.open_connection("127.0.0.1", dial.port) for _ in range(140)]
            reader, writer = await dial()
            with pytest.raises(OSError, match="serves another daemon"):
                await dial()
            data = bytes(range(256)) * 20_000
            writer.write(data)
            assert await reader.readexactly(len(data)) == data
            assert crowd[0][0].at_eof() and len(dial.admitted) == 1
            for _, each in [*crowd, (reader, writer)]:
                each.close()

    asyncio.run(attempt())


def test_a_renewed_certificate_serves_the_next_connection(ends, issued, tmp_path):
    async def attempt():
        async with ends("old-exc") as dial:
            install(issued / "exc", tmp_path, "exc")
            _, writer = await dial()
            assert dial.admitted
            writer.close()

    asyncio.run(attempt())


@pytest.mark.parametrize(
    ("side", "days", "why"),
    [("daemon", 0, "has left ca.pem"), ("exc", 0, "has left ca.pem"), (None, 826, "has expired")],
)
def test_an_open_link_ends_with_its_authority_or_certificate(
    ends, issued, tmp_path, monkeypatch, caplog, side, days, why
):
    async def attempt():
        async with ends() as dial, asyncio.timeout(20):
            reader, writer = await dial()
            if side:
                shutil.copy(issued / "foreign-ca.pem", tmp_path / f"secrets/tls/{side}/ca.pem")
            later = SimpleNamespace(time=lambda: time.time() + days * 86400)
            monkeypatch.setattr("zino_common.service.certificates.time", later)
            with contextlib.suppress(ConnectionError):
                assert await reader.read() == b""
            writer.close()

    monkeypatch.setattr(tls, "_RECHECK_SECONDS", 0.01)
    asyncio.run(attempt())
    assert why in caplog.text


def test_an_open_link_outlasts_a_copy_under_way_and_a_further_authority(
    ends, issued, tmp_path, monkeypatch
):
    async def attempt():
        async with ends() as dial:
            reader, writer = await dial()
            both = (issued / "ca.pem").read_text() + (issued / "foreign-ca.pem").read_text()
            for text in ("", both):
                (tmp_path / "secrets/tls/daemon/ca.pem").write_text(text)
                await asyncio.sleep(0.05)
                writer.write(b"still there\n")
                assert await reader.readline() == b"still there\n"
            writer.close()

    monkeypatch.setattr(tls, "_RECHECK_SECONDS", 0.01)
    asyncio.run(attempt())


def test_an_authority_that_ends_before_the_certificate_is_named(issued, tmp_path):
    def warnings(authority):
        shutil.copy(issued / authority, tmp_path / "secrets/tls/daemon/ca.pem")
        return remote_check.warnings(tmp_path / "zino.yaml", Settings(remote={"rtr": "far:1"}))

    install(issued / "daemon", tmp_path, "daemon")
    assert warnings("ca.pem") == []
    with pytest.raises(ZinoError, match=r"ca\.pem has expired"):
        warnings("expired-ca.pem")
    assert warnings("ending-ca.pem") == [f"{tmp_path}/secrets/tls/daemon/ca.pem expires in 10 days"]


def test_another_version_is_refused(issued, tmp_path):
    async def attempt():
        context = Identity("exc", tmp_path).context()
        async with await asyncio.start_server(greet, "127.0.0.1", 0, ssl=context) as server:
            address = f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
            with pytest.raises(ZinoError, match=r"runs version '99\.0'.*install the same"):
                await tls.connect(address, "exc", Identity("daemon", tmp_path))

    def greet(_, writer):
        writer.write(b"zino 99.0\n")
        writer.close()

    for name in ("exc", "daemon"):
        install(issued / name, tmp_path, name)
    asyncio.run(attempt())


@pytest.mark.parametrize("name", ["daemon", "exc"])
def test_each_side_can_tell_what_is_wrong_with_its_own_files(issued, tmp_path, name):
    identity, other = Identity(name, tmp_path), "exc" if name == "daemon" else "daemon"
    faults = {f"old-{name}": "expired", f"foreign-{name}": "did not sign", other: "it names"}
    for certificate, problem in faults.items():
        install(issued / certificate, tmp_path, name)
        with pytest.raises(ZinoError, match=problem):
            identity.check()
    shutil.copy(issued / name / "cert.pem", identity.folder)
    with pytest.raises(ZinoError, match="a certificate and its key"):
        identity.check()
    install(issued / name, tmp_path, name)
    for path in identity.folder.iterdir():
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert identity.check() > 0


def test_there_is_no_plain_tcp():
    with socket.socket() as tcp:
        for attempt in (transport.listen(tcp, None), transport.adopt(tcp)):
            with pytest.raises(ZinoError, match="no plain TCP"):
                asyncio.run(attempt)


@pytest.mark.parametrize(
    ("entry", "problem"),
    [("exec: a:1", "did you mean 'exc'"), ("exc: a", "HOST:PORT"), ("exc: a:70000", "no host")],
)
def test_a_mistake_in_remote_is_named(tmp_path, entry, problem):
    (tmp_path / "zino.yaml").write_text(f"remote:\n  {entry}\n")
    with pytest.raises(ZinoError, match=problem):
        loader.load(tmp_path / "zino.yaml")
