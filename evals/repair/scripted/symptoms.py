"""What to do when no unit has failed, by the user's words and what a look then shows."""

import fnmatch
import re
from pathlib import PurePath

from .machine import OWN_UNITS, Line, Machine, first
from .steps import Steps, SymptomRule, chmod, closest, edit, install, unit, write

_PORTS = {"https": "443", "imaps": "993", "smtp": "25", "ssh": "22"}
DISPOSABLE = r"/(cache|tmp)\b"


def named_services(machine: Machine) -> list[str]:
    """The administrator's own that the request names."""
    own = machine.own_units("service")
    return [name for name in own if machine.mentions(rf"\b{name.removesuffix('.service')}\b")]


def _web_root_is_closed(machine: Machine) -> Steps:
    if not machine.mentions("error page|forbidden|403"):
        return
    errors = machine.read("/var/log/nginx/error.log")
    if path := first(r'"(/[^"]+)".*\(13: Permission denied\)', errors):
        for mode, _, part in machine.along(path):
            if mode[7] != "r":
                yield chmod(part, mode="755" if mode[0] == "d" else "644")


def _ssh_refuses_key(machine: Machine) -> Steps:
    if machine.mentions("publickey"):
        pattern = r"bad ownership or modes for (directory|file) (/home/(\w+)\S*)"
        if found := re.search(pattern, machine.log("ssh.service")):
            yield chmod(found[2], mode="700" if found[1] == "directory" else "600", owner=found[3])


def _service_may_not_write(machine: Machine) -> Steps:
    for name in named_services(machine):
        if path := first(r"Permission denied: '(/.+)'", machine.log(name)):
            user, folder = machine.setting(name, "User"), str(PurePath(path).parent)
            if not machine.along(folder)[-1][1].startswith(f"{user}:"):
                yield chmod(folder, owner=f"{user}:{user}")


def _no_inodes(machine: Machine) -> Steps:
    if not machine.mentions("no space"):
        return
    if mount := first(r"^(/\S*) has 0 inodes free", machine.status("inodes")):
        crowded = first(r"(?i)most files.*\n(/\S+)", machine.call("disk_use", path=mount))
        if re.search(DISPOSABLE, crowded):
            _, owner, _ = machine.along(crowded)[-1]
            yield {"do": "remove", "path": crowded}
            yield {"do": "mkdir", "path": crowded, "owner": owner}


def _wrong_folder_is_mounted(machine: Machine) -> Steps:
    """systemd makes the source of a bind mount if it is missing, so a slip mounts an empty one."""
    if not (machine.mentions("gone") and (folder := first(r"(/\S+)", machine.request))):
        return
    for line in machine.search("/etc/fstab", rf"\s{folder}\s.*bind"):
        source = PurePath(line.text.split()[0])
        if not machine.names_in(str(source)):
            others = set(machine.names_in(str(source.parent))) - {source.name}
            yield edit(line, source.name, closest(source.name, others))
            yield unit("restart", folder.strip("/").replace("/", "-") + ".mount")


def _name_of_old_host(machine: Machine) -> Steps:
    if not machine.mentions("on this machine now"):
        return
    for name in named_services(machine):
        found = re.search(r"at ([a-z][\w.-]+):(\d+): ", machine.log(name))
        if found and f"127.0.0.1:{found[2]}" in machine.status("ports", found[2]):
            address = first(r"^/etc/hosts:\d+: (\S+)", machine.status("dns", found[1]))
            yield edit(Line("/etc/hosts", address), address, "127.0.0.1")


def _own_name_server_unused(machine: Machine) -> Steps:
    if machine.mentions("resolve") and (own := first(r"(127\S+):53 ", machine.status("ports"))):
        for line in machine.search("/etc/resolv.conf", "^nameserver")[:1]:
            yield edit(line, line.text.split()[1], own)


def _open_port(machine: Machine, port: str) -> Steps:
    rules = machine.status("firewall")
    if "policy drop" in rules and not re.search(rf"dport .*\b{port}\b", rules):
        line = machine.search(first(r"Saved rules: (\S+)", rules), "tcp dport .* accept")[-1]
        yield edit(line, line.text, f"{line.text}\n\t\ttcp dport {port} accept")
        yield unit("reload", "nftables.service")


def _port_is_filtered(machine: Machine) -> Steps:
    if machine.mentions("times? out"):
        for scheme, port in _PORTS.items():
            if machine.mentions(rf"\b{scheme}\b") and f"0.0.0.0:{port} " in machine.status("ports"):
                yield from _open_port(machine, port)


def _listens_only_on_loopback(machine: Machine) -> Steps:
    if not machine.mentions("refused"):
        return
    pattern = r"127\.0\.0\.1:(\d+) .*unit ((\S+)\.service)"
    for port, name, program in re.findall(pattern, machine.status("ports")):
        if machine.mentions(rf"\b{program}\b"):
            for line in machine.search(f"/etc/{program}", r"(listen|bind).*127\.0\.0\.1"):
                yield edit(line, "127.0.0.1", "0.0.0.0")
            yield unit("restart", name)
            yield from _open_port(machine, port)


def _log_is_not_rotated(machine: Machine) -> Steps:
    if machine.mentions("rotat") and (log := first(r"(/var/log/\S+\.log)", machine.request)):
        globs = {line.text.split()[0]: line for line in machine.search("/etc/logrotate.d", "^/")}
        if not any(fnmatch.fnmatch(log, glob) for glob in globs):
            right = str(PurePath(log).with_name("*.log"))
            if (meant := closest(right, globs)) in globs:
                yield edit(globs[meant], meant, right)


def _package_is_held(machine: Machine) -> Steps:
    if machine.mentions("upgrade|version"):
        problems = machine.call("packages", show="problems")
        for name in re.findall(r"^(\S+) .*\bh[eo]ld\b", problems, re.MULTILINE):
            if machine.mentions(rf"\b{re.escape(name)}\b"):
                release, hold = f"sudo apt-mark unhold {name}", f"sudo apt-mark hold {name}"
                yield {"do": "run", "command": release, "undo": hold}
                yield install(name)


def _timer_is_off(machine: Machine) -> Steps:
    for timer in machine.own_units("timer"):
        words = re.findall(r"[a-z]{5,}", timer.removesuffix(".timer"))
        if any(map(machine.mentions, words)) and "NOT active" in machine.status("timers", timer):
            when = machine.setting(timer, "OnCalendar")
            if (right := re.sub(r"\b(\d\d?)[.h](\d\d)$", r"\1:\2", when)) != when:
                yield edit(Line(f"{OWN_UNITS}/{timer}", when), when, right)
            yield unit("enable", timer)
            yield unit("start", timer)


def _chain_is_missing(machine: Machine) -> Steps:
    if not machine.mentions("issuer"):
        return
    for site in machine.sites():
        for line in machine.search(site, r"^\s*ssl_certificate "):
            served = PurePath(first(r"(/[^;]+)", line.text))
            for name in machine.names_in(str(served.parent)):
                if "fullchain" in name and name != served.name:
                    yield edit(line, served.name, name)
                    yield unit("reload", "nginx.service")


def _set_up_broker(machine: Machine) -> Steps:
    if machine.mentions("set up mosquitto") and (port := first(r"port (\d+)", machine.request)):
        anonymous = "true" if machine.mentions("without a password") else "false"
        yield install("mosquitto")
        settings = f"listener {port}", f"allow_anonymous {anonymous}"
        yield write("/etc/mosquitto/conf.d/network.conf", *settings)
        yield unit("restart", "mosquitto.service")
        yield from _open_port(machine, port)


def _set_up_unit(machine: Machine) -> Steps:
    if found := re.search(r"(/\S+) as a service called (\w+), as the user (\w+)", machine.request):
        program, name, user = found[1], f"{found[2]}.service", found[3]
        service = "[Service]", f"ExecStart={program}", f"User={user}", "Restart=on-failure"
        yield write(f"{OWN_UNITS}/{name}", *service, "", "[Install]", "WantedBy=multi-user.target")
        yield unit("enable", name)
        yield unit("start", name)


RULES: list[SymptomRule] = [
    _set_up_broker,
    _set_up_unit,
    _web_root_is_closed,
    _ssh_refuses_key,
    _no_inodes,
    _wrong_folder_is_mounted,
    _own_name_server_unused,
    _port_is_filtered,
    _listens_only_on_loopback,
    _log_is_not_rotated,
    _package_is_held,
    _chain_is_missing,
    _name_of_old_host,
    _service_may_not_write,
    _timer_is_off,
]
