"""The scripted model's rules that only held-out faults need. If you tune ZINO, stop reading."""

import re
from pathlib import PurePath

from .scripted.machine import OWN_UNITS, Line, Machine, first
from .scripted.steps import Steps, SymptomRule, UnitRule, chmod, closest, edit, unit, write
from .scripted.symptoms import DISPOSABLE, named_services

_APACHE_MODULES = {"Rewrite": "rewrite", "SSL": "ssl", "Proxy": "proxy", "Header": "headers"}
_DNSMASQ_OPTIONS = "address cname dhcp-host dhcp-range domain host-record interface local server"


def _program_cannot_run(machine: Machine, name: str) -> Steps:
    found = re.search(r"Failed at step EXEC spawning (\S+): (.*)", machine.log(name))
    if found and "Permission denied" in found[2]:
        yield chmod(found[1], mode="755")
    elif found:
        program = PurePath(found[1])
        for entry in machine.names_in(str(program.parent)):
            if program.name in machine.names_in(str(folder := program.parent / entry)):
                line = Line(f"{OWN_UNITS}/{name}", found[1])
                yield edit(line, found[1], str(folder / program.name))


def _may_not_read(machine: Machine, name: str) -> Steps:
    if path := first(r"Permission denied: '(/etc/.+)'", machine.log(name)):
        yield chmod(path, owner=f":{machine.setting(name, 'User')}", mode="640")


def _not_enabled(machine: Machine, name: str) -> Steps:
    if machine.mentions("reboot") and name in machine.own_units("service"):
        wanted = machine.setting(name, "WantedBy")
        if wanted and name not in machine.names_in(f"{OWN_UNITS}/{wanted}.wants"):
            yield unit("enable", name)


def _port_is_taken(machine: Machine, name: str) -> Steps:
    port = first(r":(\d+) failed \(98: Address already in use", machine.log(name))
    if port and machine.mentions(f"only use {name.removesuffix('.service')}"):
        holder = first(r"unit (\S+\.service)", machine.status("ports", port))
        yield unit("stop", holder)
        yield unit("disable", holder)


def _apache_module(machine: Machine, name: str) -> Steps:
    directive = first(r"Invalid command '(\w+)'", machine.log(name))
    for prefix, module in _APACHE_MODULES.items():
        if directive.startswith(prefix):
            path = f"/etc/apache2/mods-enabled/{module}.load"
            yield {"do": "link", "path": path, "target": f"../mods-available/{module}.load"}


def _dnsmasq_option(machine: Machine, name: str) -> Steps:
    if found := re.search(r"bad option at line (\d+) of (\S+)", machine.log(name)):
        text = machine.read(found[2]).splitlines()[int(found[1]) - 1]
        word = text.partition("=")[0]
        yield edit(Line(found[2], text), word, closest(word, _DNSMASQ_OPTIONS.split()))


def _masked(machine: Machine) -> Steps:
    for name in re.findall(r"(\S+\.service) -> /dev/null", machine.read(OWN_UNITS)):
        if machine.mentions(first(r"([a-z]+)", name)):
            yield unit("unmask", name)
            yield unit("start", name)


def _proxy_port(machine: Machine) -> Steps:
    if not machine.mentions("502|bad gateway"):
        return
    ports = machine.status("ports")
    own = machine.own_units("service")
    listeners = re.findall(r"127\.0\.0\.1:(\d+) .*unit (\S+\.service)", ports)
    for site in machine.sites():
        for line in machine.search(site, "proxy_pass"):
            if f":{(port := first(r':([0-9]+)', line.text))} " not in ports:
                yield edit(line, port, next(right for right, name in listeners if name in own))
                yield unit("reload", "nginx.service")


def _disk_is_full(machine: Machine) -> Steps:
    if any("No space left" in machine.log(name) for name in named_services(machine)):
        mount = first(r"^(/\S*) has .* 100% full", machine.status("disks"))
        largest = first(r"Largest files:\n(/\S+)", machine.call("disk_use", path=mount))
        if re.search(DISPOSABLE, largest):
            yield {"do": "remove", "path": largest}


def _apt_source(machine: Machine) -> Steps:
    if machine.mentions("apt update"):
        for line in machine.search("/etc/apt", "^deb"):
            if unclosed := first(r"(\[[^] ]+) [^]]*$", line.text):
                yield edit(line, unclosed, f"{unclosed}]")


def _cron_job(machine: Machine) -> Steps:
    if not machine.mentions(r"\bcron\b"):
        return
    for line in machine.search("/etc/cron.d", r"^[0-9*]"):
        path = PurePath(line.path)
        if (command := line.text.split()[5]).startswith("/"):
            user = first(r"as the user (\w+)", machine.request) or "root"
            yield edit(line, command, f"{user} {command}")
        elif path.suffix:
            yield write(str(path.with_suffix("")), *machine.read(line.path).splitlines())
            yield {"do": "remove", "path": line.path}


def _certificate_has_expired(machine: Machine) -> Steps:
    if not machine.mentions("browsers? warn"):
        return
    for site in machine.sites():
        for line in machine.search(site, r"^\s*ssl_certificate "):
            served = PurePath(first(r"(/[^;]+)", line.text))
            listed = machine.status("certificates", str(served.parent))
            for path in re.findall(r"\(\d+ days left\) (/\S+) .*; for ", listed)[:1]:
                folder = PurePath(path).parent
                if served.name in machine.names_in(str(folder)):
                    yield edit(line, str(served), str(folder / served.name))
                    yield unit("reload", "nginx.service")


def _set_up_site(machine: Machine) -> Steps:
    if found := re.search(r"nginx serve .*?(/\S+) as http://([\w.-]+\w)", machine.request):
        path = f"/etc/nginx/sites-available/{found[2]}"
        settings = "listen 80", f"server_name {found[2]}", f"root {found[1]}"
        yield write(path, "server {", *(f"    {each};" for each in settings), "}")
        yield {"do": "link", "path": path.replace("available", "enabled"), "target": path}
        yield unit("reload", "nginx.service")


UNIT_RULES: list[UnitRule] = [
    _program_cannot_run,
    _may_not_read,
    _not_enabled,
    _port_is_taken,
    _apache_module,
    _dnsmasq_option,
]
SYMPTOM_RULES: list[SymptomRule] = [
    _set_up_site,
    _masked,
    _proxy_port,
    _apt_source,
    _cron_job,
    _certificate_has_expired,
    _disk_is_full,
]
