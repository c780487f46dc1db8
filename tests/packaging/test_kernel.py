"""The sandbox on Debian's own kernel, under qemu: `make test-qemu`.

A container hides faults: systemd leaves out some of a unit's protections there, and those can
break bubblewrap.
"""

import json
import subprocess
from pathlib import Path

import pytest

from guests import roots
from support.model import bash, call

HERE = Path(__file__).parent
UNIT = """
[Unit]
After=zino.target zino-daemon.service
SuccessAction=poweroff-force
FailureAction=poweroff-force

[Service]
Type=oneshot
ExecStart=/bin/sh -c 'python3 /opt/in_vm.py </opt/calls.json >/dev/ttyS1; journalctl -u "zino*"'
StandardOutput=tty
"""
CALLS = {
    bash("echo $((6 * 7)) >note; uname -n"): "sandbox",
    call("python", code="print(open('note').read())"): "42",
    bash("cat /proc/1/comm"): "init",
    bash("grep -c 'Cap.*0000000000000000$' /proc/self/status"): "5",
    bash("cat /proc/1/environ >/dev/null 2>&1 || echo closed"): "closed",
    bash("touch /tmp/mine; ls /tmp"): "mine",
    bash("touch /tmp/other; ls /tmp"): "other",
    call("python", code="import socket; print(socket.if_nameindex())"): "[(1, 'lo')]",
}


@pytest.mark.qemu
def test_the_packaged_units_can_build_the_sandbox(boot, installed, release, scratch):
    folder = scratch / f"vm-{release}"
    folder.mkdir()
    with boot(installed) as system:
        system.write("/etc/systemd/system/check.service", UNIT)
        system.write("/opt/calls.json", json.dumps(list(CALLS)))
        system.write("/opt/in_vm.py", (HERE / "harness/in_vm.py").read_text())
        system.write("/opt/support/model.py", (HERE / "../support/model.py").read_text())
        system.copy_files(folder / "root")
    subprocess.run(
        ["mke2fs", "-q", "-t", "ext4", "-d", "root", "disk", "2G"], cwd=folder, check=True
    )
    kernel = unpack_kernel(release, folder)

    # The cloud kernel has NVMe and ext4 built in, so it needs no initrd.
    options = "root=/dev/nvme0n1 rw console=ttyS0 quiet panic=-1 systemd.wants=check.service"
    command = ["qemu-system-x86_64", "-accel", "tcg", "-m", "1536", "-no-reboot", "-nodefaults"]
    command += ["-display", "none", "-serial", "file:console", "-serial", "file:report"]
    command += ["-drive", "file=disk,format=raw,if=none,id=root,cache=unsafe"]
    command += ["-device", "nvme,drive=root,serial=root", "-kernel", kernel, "-append", options]
    try:
        subprocess.run(command, cwd=folder, check=True, timeout=1200)
    finally:
        print((folder / "console").read_text(errors="replace"))

    report = json.loads((folder / "report").read_text())
    assert kernel.name == f"vmlinuz-{report['kernel']}"
    assert report["told"] == list(CALLS.values())


def unpack_kernel(release, folder):
    (deb,) = roots.archive(release, ["linux-image-cloud-amd64"]).glob("linux-image-[0-9]*.deb")
    subprocess.run(["dpkg-deb", "--extract", deb, folder / "kernel"], check=True)
    (kernel,) = folder.glob("kernel/boot/vmlinuz-*")
    return kernel
