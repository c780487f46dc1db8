"""Why a unit has failed, by its log and its files."""

import re
from pathlib import PurePath

from .machine import Line, Machine, first
from .steps import Steps, UnitRule, chmod, closest, edit, install, unit

_NGINX_DIRECTIVES = """access_log add_header alias allow auth_basic client_max_body_size deny
    error_log error_page expires fastcgi_pass gzip if include index listen location proxy_pass
    proxy_read_timeout proxy_set_header return rewrite root server server_name ssl_certificate
    ssl_certificate_key ssl_ciphers ssl_protocols try_files upstream"""
_SSHD_OPTIONS = """AllowGroups AllowTcpForwarding AllowUsers AuthorizedKeysFile Banner
    ClientAliveInterval KbdInteractiveAuthentication ListenAddress LoginGraceTime MaxAuthTries
    PasswordAuthentication PermitEmptyPasswords PermitRootLogin Port PubkeyAuthentication UsePAM
    X11Forwarding"""


def _configuration(name: str) -> str:
    return "/etc/" + first(r"([a-z0-9]+)", name)


def _nginx_syntax(machine: Machine, name: str) -> Steps:
    """nginx names only its first mistake, so this reads every site."""
    if not re.search(r"\[emerg\].* in /etc/nginx/\S+:\d+", machine.log(name)):
        return
    for site in machine.sites():
        for text in re.findall(r"^\s*([a-z].*\S)", machine.read(site), re.MULTILINE):
            word = text.split()[0]
            mended = text.replace(word, closest(word, _NGINX_DIRECTIVES.split()), 1)
            mended += "" if text[-1] in ";{}" else ";"
            if mended != text:
                yield edit(Line(site, text), text, mended)


def _wrong_key(machine: Machine, name: str) -> Steps:
    if "key values mismatch" not in machine.log(name):
        return
    for site in machine.sites():
        if certificate := first(r"^\s*ssl_certificate +([^;]+)", machine.read(site)):
            used = first(r"^\s*ssl_certificate_key +([^;]+)", machine.read(site))
            right = first(r"the key (\S+) matches", machine.status("certificates", certificate))
            if right not in ("", used):
                yield edit(Line(site, used), used, right)


def _sshd_option(machine: Machine, name: str) -> Steps:
    pattern = r"(/etc/\S+): line \d+: Bad configuration option: (\w+)"
    for path, word in sorted(set(re.findall(pattern, machine.log(name)))):
        yield edit(Line(path, word), word, closest(word, _SSHD_OPTIONS.split()))


def _value_not_in_list(machine: Machine, name: str) -> Steps:
    log = machine.log(name)
    if (text := first(r">>> '(.+)'", log)) and (known := first(r"one of the following: (.+)", log)):
        value = text.split()[-1]
        for line in machine.search(_configuration(name), f"^{text}"):
            yield edit(line, value, closest(value, known.split(", ")))


def _unit_of_measure(machine: Machine, name: str) -> Steps:
    log = machine.log(name)
    if found := re.search(r'invalid value for parameter "(\w+)": "(\d+)(\w+)"', log):
        key, number, written = found.groups()
        valid = re.findall(r'"(\w+)"', first(r"Valid units for this parameter are (.*)", log))
        right = next(each for each in valid if each.lower() == written.lower())
        for line in machine.search(_configuration(name), rf"^{key}\b"):
            setting = line.text.partition("#")[0].strip()
            yield edit(Line(line.path, setting), number + written, number + right)


def _unknown_backend(machine: Machine, name: str) -> Steps:
    if wanted := first(r"unable to find required \w*backend: '(.+?)'", machine.log(name)):
        lines = machine.search(_configuration(name), r"backend ")
        known = [line.text.split()[1] for line in lines if line.text.startswith("backend ")]
        for line in lines:
            if line.text.endswith(f"_backend {wanted}"):
                yield edit(line, wanted, closest(wanted, known))


def _address_is_gone(machine: Machine, name: str) -> Steps:
    found = re.search(r"parameter (\w+): no local interface found for (\S+)", machine.log(name))
    if found:
        for line in machine.search(f"{_configuration(name)}/main.cf", rf"^{found[1]}\b"):
            listed = line.text.partition("=")[2].strip()
            kept = [each for each in re.split(r"[, ]+", listed) if each != found[2]]
            yield edit(line, listed, ", ".join(kept) or "loopback-only")


def _folder_too_open(machine: Machine, name: str) -> Steps:
    log = machine.log(name)
    if folder := first(r'directory "(.+)" has invalid permissions', log):
        yield chmod(folder, mode=first(r"should be .*?\(0(\d+)\)", log))


def _missing_package(machine: Machine, name: str) -> Steps:
    log = machine.log(name)
    if command := first(r": ([\w-]+): (?:command )?not found", log):
        yield install(command)
    if module := first(r"No module named '(\w+)", log):
        yield install(f"python3-{module}")


def _missing_folder(machine: Machine, name: str) -> Steps:
    if path := first(r"(/\S+): Cannot open: No such file", machine.log(name)):
        folder = str(PurePath(path).parent)
        if "No such file" in machine.read(folder):
            owner = machine.setting(name, "User") or "root"
            yield {"do": "mkdir", "path": folder, "mode": "750", "owner": owner}


def _timer_is_off(machine: Machine, name: str) -> Steps:
    timer = name.replace(".service", ".timer")
    if timer in machine.own_units("timer") and "NOT active" in machine.status("timers", timer):
        yield unit("enable", timer)
        yield unit("start", timer)


RULES: list[UnitRule] = [
    _nginx_syntax,
    _wrong_key,
    _sshd_option,
    _value_not_in_list,
    _unit_of_measure,
    _unknown_backend,
    _address_is_gone,
    _folder_too_open,
    _missing_package,
    _missing_folder,
    _timer_is_off,
]
