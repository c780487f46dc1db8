"""A unit fails at night: one message has the cause and the plan, one tap applies it, and a second
says that it works again. With nginx, Synapse and ntfy, and Telegram's stand-in."""

import contextlib
import re

import pytest

from support.model import call
from support.ntfy import Ntfy
from support.synapse import Synapse
from support.telegram import Telegram
from support.zino import eventually
from zino_common.prompt import repairs

SETTINGS = "/etc/nginx/nginx.conf"
BREAK = f"sed -i s/worker_connections/worker_conections/ {SETTINGS}; ! systemctl restart nginx"
WATCH = "zino-cli alerts on --every 2s --ignore disks,certificates,upgrades"
SERVES = "curl --silent --fail --output /dev/null http://localhost/"


@pytest.fixture(scope="module")
def host(boot, installed):
    with contextlib.ExitStack() as stack:
        host = stack.enter_context(boot(installed))
        host.configure(idle_seconds=1)
        host.set_up()
        host.apt("install --no-install-recommends zino-bridge zino-host nginx curl")
        host.run("echo 'm alice adm' | systemd-sysusers -")
        inside = ["nsenter", f"--net={host.root.parent}/ns/net"]
        telegram = stack.enter_context(host.in_network(Telegram))
        synapse, ntfy = (stack.enter_context(server(inside)) for server in (Synapse, Ntfy))
        host.phones = paired(host, telegram, synapse, ntfy)
        accounts = (f"--account {each['account']}" for each in host.cli("bridge")["pairings"])
        host.run("zino-cli host allow look --user alice --yes")
        host.run(f"zino-cli host allow plans --user alice --yes {' '.join(accounts)}")
        host.run("systemctl reset-failed")
        yield host


def paired(host, telegram, synapse, ntfy):
    def code(service, url, token):
        add = f"zino-cli bridge add {service} --url {url} --user alice"
        return host.run(add, stdin=token + "\n").stdout.split()[-1]

    bot = synapse.account("zino")
    phones = {
        "telegram": (telegram.person("Alice"), telegram.url, telegram.token),
        "matrix": (synapse.account("alice").invite(bot), synapse.url, bot.token),
        "ntfy": (ntfy.person("zino"), ntfy.url, ntfy.token),
    }
    for service, (phone, url, token) in phones.items():
        said = code(service, url, token)
        eventually(lambda: service != "matrix" or bot.rooms)  # noqa: B023
        phone.say(said)
        phone.wait("you are alice")
    host.tokens = [token.rpartition(":")[2] for _, _, token in phones.values()]
    return {service: phone for service, (phone, _, _) in phones.items()}


def diagnose_and_propose(model):
    def propose(_):
        return call("host_plan", **repairs.suggestions_in(model.last_result)["A"].arguments)

    model.reset()
    model.script(call("unit_status", unit="nginx"), propose, "A directive is misspelt.")


@pytest.mark.parametrize("service", ["matrix", "ntfy"])
def test_one_message_one_tap_and_it_works_again(host, service):
    phone, before = host.phones[service], {n: len(p.seen) for n, p in host.phones.items()}
    last = phone.seen[-1]
    diagnose_and_propose(host.model)
    host.run(f"zino-cli alerts off; {WATCH}", "alice")  # Or a second night would be flapping.
    host.run(BREAK)

    alert = phone.wait("nginx.service has failed", after=last)
    assert "A directive is misspelt." in alert.text
    assert re.search(r"-\s+worker_conections 768;\n.*\+\s+worker_connections 768;", alert.text)
    host.run(f"! {SERVES}")
    phone.press(alert, "Apply")

    over = phone.wait("nginx.service works again", after=alert)
    host.run(SERVES)
    assert "Undo" in over.buttons
    runs = len(host.cli("jobs runs watch --limit 200")["runs"])
    eventually(lambda: len(host.cli("jobs runs watch --limit 200")["runs"]) > runs + 1)
    assert {n: len(p.seen) - before[n] for n, p in host.phones.items()} == dict.fromkeys(before, 2)
    assert len(host.model.requests) == 3
    assert f"with the yes of {service}:" in host.run("journalctl -t zino-host").stdout


def test_the_phone_takes_it_back(host):
    phone = host.phones["telegram"]
    over = phone.seen[-1]
    phone.press(over, "Undo")
    question = phone.wait("Take back this plan", after=over)
    phone.press(question, "Undo it")
    phone.wait("Taken back", after=question)
    host.run(f"grep -q worker_conections {SETTINGS}; ! {SERVES}")


def test_afterwards_the_bridge_is_small_and_all_else_sleeps(host):
    host.run("zino-cli alerts off", "alice")
    eventually(lambda: set(host.states().values()) == {"idle"})
    status = f"/proc/{host.pid('bridge')}/status"
    eventually(lambda: int(host.run(f"grep VmRSS {status}").stdout.split()[1]) < 30 * 1024)
    assert host.cli("audit verify", "root")["records"]
    assert not [token for token in host.tokens if token in host.run("journalctl").stdout]
