"""Two hosts joined by a cable: network namespaces, inside a user namespace of their own."""

import contextlib
import re
import shutil
import socket
import subprocess
import sys

from support import CHECKOUT

from .zino import PATIENCE, eventually

PAGE = CHECKOUT / "docs/scaling.md"
HERE, THERE = "10.0.0.1", "10.0.0.2"

_HOLD = ["sh", "-c", "echo; exec cat"]
_SEND_A_SOCKET = """
import socket
made = socket.socket()
socket.send_fds(socket.socket(fileno=0), [b"."], [made.fileno()])
"""


def documented(heading):
    """The shell commands under a heading of the manual, block by block."""
    section = PAGE.read_text().partition(f"### {heading}\n")[2].partition("\n### ")[0]
    return re.findall(r"```sh\n(.*?)```", section, re.DOTALL)


def make_certificates(folder, *more):
    """By the manual's commands, and then some more."""
    folder.mkdir(exist_ok=True)
    script = "\n".join([*documented("Certificates"), *more])
    done = subprocess.run(["sh", "-ec", script], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return folder


def install(certificate, config_folder, name):
    shutil.copytree(certificate, config_folder / "secrets/tls" / name, dirs_exist_ok=True)


class Host:
    def __init__(self, *unshare):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._holder = subprocess.Popen([*unshare, "--net", *_HOLD], **pipes)
        assert self._holder.stdout.readline(), "this machine allows no user namespaces"
        self.pid = self._holder.pid
        self.enter = ["nsenter", f"--target={self.pid}", "-U", "-n", "--preserve-credentials"]
        self.ip("link set lo up")

    def ip(self, *lines):
        program = shutil.which("ip") or "/usr/sbin/ip"
        command = [*self.enter, program, "-batch", "-"]
        subprocess.run(command, input="\n".join(lines), text=True, check=True)

    def socket(self):
        """A new TCP socket on this host."""
        ours, theirs = socket.socketpair()
        with ours, theirs:
            command = [*self.enter, sys.executable, "-S", "-c", _SEND_A_SOCKET]
            subprocess.run(command, stdin=theirs, check=True)
            made = socket.socket(fileno=socket.recv_fds(ours, 1, 1)[1][0])
        made.set_inheritable(False)
        return made

    @contextlib.contextmanager
    def service(self, name, port, folder):
        """A standalone service, whose files are in `folder`."""
        log = folder / f"{name}.log"
        command = [*self.enter, sys.executable, "-m", f"zino_{name}", f"--listen={THERE}:{port}"]
        command += ["--config-dir", folder, "--state-dir", folder / "state"]
        with log.open("w") as file, subprocess.Popen(command, stderr=file) as process:
            try:
                eventually(log.read_text)
                assert "listening" in log.read_text()
                yield process
            finally:
                process.terminate()
        assert process.wait(PATIENCE) == 0 and "Traceback" not in log.read_text(), log.read_text()

    def close(self):
        self._holder.communicate()


@contextlib.contextmanager
def two_hosts():
    with (
        contextlib.closing(Host("unshare", "--user", "--map-root-user")) as here,
        contextlib.closing(Host(*here.enter, "unshare")) as there,
    ):
        here.ip(f"link add cable type veth peer name cable netns {there.pid}")
        for host, address in ((here, HERE), (there, THERE)):
            host.ip(f"address add {address}/24 dev cable", "link set cable up")
        yield here, there
