"""A guest as ZINO's administrator and users see it, with a scripted model on its loopback."""

import contextlib
import json
import shlex
import threading

from guests.guest import Guest
from support.model import Model, Say
from support.zino import eventually

SERVICES = ["rtr", "agr", "mem", "sys", "ctx", "exc"]
KEY = "sk-the-model-key"


class System(Guest):
    model = None

    def power_on(self):
        """Each boot has a new model, with no script, at the same address."""
        super().power_on()
        port = self.model.port if self.model else 0
        self.model = self.in_network(lambda: Model(port=port))

    def cut_power(self):
        super().cut_power()
        if self.model:
            self.model.close()

    def add_users(self, *names):
        # A minimal Debian 13 has no useradd.
        lines = (f"u {name} {uid} - /home/{name} /bin/sh\n" for uid, name in enumerate(names, 1000))
        self.run("systemd-sysusers -", stdin="".join(lines))
        for name in names:
            self.run(f"install -d -m 700 -o {name} -g {name} /home/{name}")

    def add_to_group(self, *names):
        self.run("systemd-sysusers -", stdin="".join(f"m {name} zino\n" for name in names))

    def set_up(self, flags="--no-test"):
        """Make the scripted model ZINO's."""
        model = f"--provider openai --base-url {self.model.url} --model scripted --key-stdin"
        return self.run(f"zino-cli setup {model} {flags}", stdin=KEY + "\n")

    def configure(self, **settings):
        """Write a file in conf.d, without a reload."""
        self.write("/etc/zino/conf.d/90-test.yaml", json.dumps(settings))

    def cli(self, words, user="alice", **options):
        """What a zino-cli command prints with --json."""
        return json.loads(self.run(f"zino-cli --json {words}", user, **options).stdout)

    def ask(self, message="Hi.", user="alice", channel="main"):
        """The result of a turn that succeeds."""
        return self.cli(f"ask --channel {channel} {shlex.quote(message)}", user)

    def run_tool(self, block, **options):
        """Have the model make this call, and return what it is told."""
        self.model.script(block, "Done.")
        done = self.ask("Do it.", **options)
        assert (done["full_text"], done["tool_calls"]) == ("Done.", 1), self.model.last_result
        return self.model.last_result

    @contextlib.contextmanager
    def turn_in_flight(self):
        """A turn whose model is in mid-reply throughout the block. It must then end well."""
        go_on, asked = threading.Event(), len(self.model.requests)
        self.model.script(Say(["Still ", go_on, "here."]))
        client = self.start("zino-cli -n --channel in-flight Wait.", "alice")
        try:
            eventually(lambda: len(self.model.requests) > asked or client.poll() is not None)
            yield
            assert client.poll() is None, client.communicate()
        finally:
            go_on.set()
        assert (*client.communicate(), client.returncode) == ("Still here.\n", "", 0)

    def states(self):
        """Each service's state, as the daemon sees it."""
        status = self.cli("status", "root", check=False)
        return {service["name"]: service["state"] for service in status["services"]}

    def pid(self, service):
        """0 if it isn't running."""
        return int(self.show(f"zino-{service}.service", "MainPID"))

    def units(self, state):
        listed = self.run(f"systemctl list-units --all --output=json --state={state} 'zino*'")
        return {unit["unit"] for unit in json.loads(listed.stdout)}

    def log(self):
        return self.run("journalctl --boot --no-hostname --unit='zino*'", check=False).stdout
