"""Runs inside the virtual machine of test_kernel.py, and prints what came of some calls."""

import json
import os
import subprocess
import sys

from support.model import Model


def cli(*words, user="root"):
    command = ["runuser", "-u", user, "--", "zino-cli", *words]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)


def main():
    model = Model()
    with open("/etc/zino/conf.d/90-test.yaml", "w") as file:
        json.dump({"models": {"default": {"base_url": model.url, "model": "scripted"}}}, file)
    subprocess.run(["systemctl", "restart", "zino-daemon"], check=True)
    # On an emulated processor they can take longer to start than a turn waits for them.
    services = [f"zino-{name}" for name in ("agr", "ctx", "exc", "mem", "rtr", "sys")]
    subprocess.run(["systemctl", "start", *services], check=True)
    report = {"kernel": os.uname().release, "told": []}
    for block in json.load(sys.stdin):
        model.reset()
        model.script(block, "Done.")
        done = cli("--channel", "main", "Do it.", user="alice")
        report["told"].append(done.stderr if done.returncode else model.last_result)
    print(json.dumps(report))


if __name__ == "__main__":
    main()
