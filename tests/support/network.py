"""What may lie between ZINO and a model: a private authority, a proxy, or a dead port."""

import contextlib
import select
import socket
import socketserver
import ssl
import subprocess
import threading


def private_authority(folder):
    """The authority's certificate file, and a server's context for 127.0.0.1 signed by it."""

    def issue(name, *more):
        command = ["openssl", "req", "-x509", "-nodes", "-days", "2", "-subj", f"/CN={name}"]
        command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
        command += ["-keyout", f"{name}.key", "-out", f"{name}.pem", *more]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    issue("ca", "-addext", "keyUsage=critical,keyCertSign")
    issue(
        "server",
        *("-CA", "ca.pem", "-CAkey", "ca.key"),
        *("-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"),
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.pem", folder / "server.key")
    return str(folder / "ca.pem"), context


@contextlib.contextmanager
def dead_url(*, silent=False):
    """A port that refuses connections or, if silent, never answers a TLS handshake."""
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if silent:
            port.listen()
        yield f"{'https' if silent else 'http'}://127.0.0.1:{port.getsockname()[1]}/v1"


class Proxy(socketserver.ThreadingTCPServer):
    """An HTTP proxy that leads to one model, whatever it is asked for. `heads` is what it saw."""

    daemon_threads = True

    def __init__(self, model):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.target = ("127.0.0.1", model.port)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.heads = []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def server_close(self):
        self.shutdown()
        super().server_close()


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        client = self.request
        with contextlib.suppress(OSError), socket.create_connection(self.server.target) as model:
            while ready := select.select([client, model], [], [], 60)[0]:
                if not (data := ready[0].recv(65536)):
                    return
                if ready[0] is model:
                    client.sendall(data)
                elif data.startswith(b"CONNECT "):
                    self._note(data)
                    client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                elif data.startswith((b"GET http://", b"POST http://")):
                    self._note(data)
                    method, url = data.split(b" http://", 1)
                    model.sendall(method + b" " + url[url.index(b"/") :])
                else:
                    model.sendall(data)

    def _note(self, data):
        self.server.heads.append(data.partition(b"\r\n\r\n")[0].decode())
