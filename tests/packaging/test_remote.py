"""The drop-ins for services on other hosts, on the guest's loopback and by the manual."""

from support.hosts import documented, make_certificates
from support.model import bash
from zino_common import PROTOCOL

TLS = "/etc/zino/secrets/tls"
GREET = f"""
import socket, ssl
context = ssl.create_default_context(cafile="{TLS}/daemon/ca.pem")
context.load_cert_chain("{TLS}/daemon/cert.pem", "{TLS}/daemon/key.pem")
context.set_alpn_protocols(["zino/{PROTOCOL}"])
link = socket.create_connection(("127.0.0.1", 7464), 60)
print(context.wrap_socket(link, server_hostname="zino-exc").recv().decode())
"""


def test_the_drop_ins_put_services_behind_mutual_tls(debian, tmp_path):
    host, issued = debian, make_certificates(tmp_path, "issue sys")
    on_the_services_host, on_the_daemons = documented("Under systemd")

    def install(name):
        for path in (issued / name).iterdir():
            host.write(f"{TLS}/{name}/{path.name}", path.read_text())

    host.apt("install --no-install-recommends zino-exc")
    install("daemon")
    install("exc")
    host.run(on_the_services_host)
    assert host.run("python3", stdin=GREET).stdout.startswith("zino ")

    host.apt("install zino")
    host.add_to_group("alice")
    host.set_up()
    host.run("echo 127.0.0.1 sandbox.test >>/etc/hosts")
    host.configure(remote={"exc": "sandbox.test:7464"})
    doctor = host.run(on_the_daemons, check=False)
    assert "answers at sandbox.test:7464" in doctor.stdout, doctor
    assert "42" in host.run_tool(bash("echo $((6 * 7))"))
    host.run("test ! -e /run/zino/services/exc.sock")
    assert "valid" in host.run("zino-cli config check").stdout
    assert "takes sudo" in host.run("zino-cli config check", "alice").stderr

    # One that has no network of its own, at first without its certificate.
    host.run(on_the_services_host.replace("exc", "sys").partition("systemctl")[0])
    port = "[Socket]\nListenStream=\nListenStream=127.0.0.1:7465\n"
    host.write("/etc/systemd/system/zino-sys.socket.d/port.conf", port)
    host.run("systemctl daemon-reload; systemctl stop zino-sys zino-sys.socket")
    host.run("systemctl start zino-sys.socket")
    host.configure(remote={"exc": "sandbox.test:7464", "sys": "127.0.0.1:7465"})
    host.run("systemctl reload zino-daemon")
    assert host.states()["sys"] == "down"
    assert f"cannot read {TLS}/sys/ca.pem" in host.log()
    install("sys")
    assert host.ask()["full_text"] == "OK."
    assert host.show("zino-sys", "PrivateNetwork") == "yes"

    def shares_the_network(name):
        links = host.run(f"readlink /proc/1/ns/net /proc/{host.pid(name)}/ns/net").stdout
        return len(set(links.split())) == 1

    assert not shares_the_network("mem")
    folder = "/etc/systemd/system/zino-mem.service.d"
    host.run(f"mkdir -p {folder}; ln -s /usr/share/zino/systemd/database.conf {folder}/")
    host.run("systemctl daemon-reload; systemctl restart zino-mem")
    assert shares_the_network("mem")

    for _ in range(8):  # The port is bound again while systemd forks for the other sockets.
        host.run("systemctl reset-failed; systemctl restart zino.target")
        assert host.show("zino-exc.socket", "ActiveState") == "active"
