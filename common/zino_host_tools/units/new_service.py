"""The plan for a daemon that is to be set up: its package, a file of settings, and the firewall."""

import os
import re
from dataclasses import dataclass

from zino_common.prompt import host_work, repairs

from ..query import Scope
from . import daemons, findings, lookup, systemd, wishes
from .case import Case
from .causes import firewall, missing
from .config_test import Verdict
from .diagnosis import Diagnosis
from .findings import Finding, Step

_SETTINGS = r"\d{2}|/\w|\w\.\w\w|password|anonymous|listen|only|forward|network|limit"
"""Words that ask for more than the package's defaults."""
_NAME = r"(?<![\w/.-])[a-z][\w-]*(?:\.[a-z][\w-]*)+\b(?<!\.html)(?<!\.php)(?<!\.conf)(?![:.]\w)"
_FOLDER = r"(?<![\w/:])/\w"
_PROXY = r"prox|forward|pass(?:es)? |behind|in front|(?:localhost|127\.0\.0\.1):"
_OWN_PORT = rf"listen|^(?!.*(?:{_PROXY})).*port \d|(?:port |:)\d.*(?:port |:)\d"
"""A proxy's only port is that of what lies behind it."""
_USUAL_PORT = rf"^(?!.*(?:{_OWN_PORT}))"


@dataclass(frozen=True)
class _Form:
    """A new file of settings. Left to write one freely, a small model omits or invents lines."""

    path: str
    """`{}` is its name."""
    lines: dict[str, str]
    """Each with a pattern for the requests that need it. A word in capitals stands for a value."""
    hint: str = ""


_FORMS = {
    "nginx": _Form(
        "/etc/nginx/sites-available/{}",
        {
            "server {": "",
            "    listen PORT;": _OWN_PORT,
            "    listen 80;": _USUAL_PORT,
            "    server_name NAME;": _NAME,
            "    root PATH;": _FOLDER,
            "    autoindex on;": r"listing|brows",
            "    location / {\n        proxy_pass http://BACKEND;": _PROXY,
            "        proxy_set_header Host $host;\n    }": _PROXY,
            "    return 301 TARGET$request_uri;": r"redirect",
            "}": "",
        },
    ),
    "apache2": _Form(
        "/etc/apache2/sites-available/{}.conf",
        {
            "<VirtualHost *:PORT>": _OWN_PORT,
            "<VirtualHost *:80>": _USUAL_PORT,
            "    ServerName NAME": _NAME,
            "    DocumentRoot PATH": _FOLDER,
            "    <Directory PATH>\n        Require all granted\n    </Directory>": _FOLDER,
            "    Redirect permanent / TARGET": r"redirect",
            "</VirtualHost>": "",
        },
    ),
    "dnsmasq": _Form(
        "/etc/dnsmasq.d/{}.conf",
        {
            "listen-address=ADDRESS": r"listen|only on",
            "address=/NAME/ADDRESS": rf"(?=.*{_NAME}).*\d\.\d",
            "server=ADDRESS": r"forward|upstream",
        },
    ),
    "unbound": _Form(
        "/etc/unbound/unbound.conf.d/{}.conf",
        {
            "server:": "",
            "    interface: VALUE": r"listen|network|clients",
            "    access-control: NETWORK allow": r"\d/\d",
            'forward-zone:\n    name: "."\n    forward-addr: ADDRESS': r"forward|upstream",
        },
    ),
    "mosquitto": _Form(
        "/etc/mosquitto/conf.d/{}.conf",
        {"listener PORT": "", "allow_anonymous VALUE": "", "password_file PATH": _FOLDER},
        "allow_anonymous is true only if clients need no password.",
    ),
    "fail2ban": _Form(
        "/etc/fail2ban/jail.d/{}.conf",
        {
            "[sshd]\nenabled = true\nbackend = systemd": "",
            "maxretry = VALUE": r"tries|attempts|failures|logins|passwords",
            "bantime = VALUE": r"minute|hour|day|week",
        },
    ),
    "chrony": _Form(
        "/etc/chrony/conf.d/{}.conf", {"server NAME iburst": _NAME, "allow NETWORK": r"\d/\d"}
    ),
}


def asked_for(problem: str, units: list[systemd.Listed], scope: Scope) -> Diagnosis | None:
    words = problem.lower()
    if scope.confined or host_work.kind_of(problem, None) != "install":
        return None
    if not (daemon := _meant(problem, units)):
        return None
    name = f"{daemon.units.split()[0].rstrip('@*')}.service"
    (unit,) = systemd.show([name], scope)
    case = Case(unit if unit.exists else systemd.absent(name), daemon, problem, scope)
    case.is_new = True
    if not unit.exists:
        if not (absent := missing.not_installed(case, daemon.package, "It must be installed")):
            return None
        case.accept(absent)
    for finding in _settings(case) if re.search(_SETTINGS, words) else ():
        case.accept(finding)
    if re.search(f"{firewall.FROM_OUTSIDE}|firewall", words):
        own = wishes.ports(words)[:1] if re.search(_OWN_PORT, words) else []
        for finding in firewall.openings(case, own or list(map(int, daemon.ports.split()))):
            case.accept(finding)
    actions = ["enable"] * (unit.exists and not unit.is_enabled) + ["restart"]
    starting = [Finding("", [findings.unit(name, action) for action in actions])]
    return Diagnosis(case, Verdict(True, []) if daemon.test else None, starting=starting)


def _meant(problem: str, units: list[systemd.Listed]) -> daemons.Daemon | None:
    words, known = set(lookup.words_of(problem)), [d for d in daemons.DAEMONS if d.package]
    named = (d for d in known if words & {d.package, *d.units.split(), *d.called.split()})
    running = [daemons.of(each.name) for each in units if each.state == "active"]
    roles = lookup.roles_in(problem) or ["web"]
    playing = [d for d in known if d.role in roles]
    return next(named, None) or next(
        (d for d in playing if d in running), next(iter(playing), None)
    )


def content_for(package: str, request: str) -> str:
    """Nothing, if it asks for no setting. A value that it leaves open is a blank for the model."""
    lines = (line for line, cue in _FORMS[package].lines.items() if re.search(cue, request, re.I))
    values = _values_in(request)
    content, count = re.subn(
        r"\b[A-Z]{4,}\b", lambda word: values.get(word[0], repairs.BLANK), "\n".join(lines)
    )
    return f"{content}\n" if count else ""


def _values_in(request: str) -> dict[str, str]:
    ports = list(map(str, wishes.ports(request)))
    hosts = re.findall(r"\b(?:localhost|\w[\w-]*\.[\w.-]+):\d+", request)
    addresses = re.findall(r"\b\d+(?:\.\d+){3}(?:/\d+)?", request)
    found = {
        "NAME": re.findall(_NAME, request.lower())[:1],
        "PATH": re.findall(r"(?<!\S)/[\w./-]*\w", request),
        "PORT": ports[:1],
        "BACKEND": hosts or [f"{(addresses or ['127.0.0.1'])[0]}:{port}" for port in ports[-1:]],
        "ADDRESS": [each for each in addresses if "/" not in each],
        "NETWORK": [each for each in addresses if "/" in each],
    }
    return {word: values[0] for word, values in found.items() if len(set(values)) == 1}


def _settings(case: Case) -> list[Finding]:
    form = _FORMS.get(case.daemon.package)
    if not (form and (content := content_for(case.daemon.package, case.problem))):
        return []
    is_site = case.daemon.role == "web"
    name = _values_in(case.problem).get("NAME", "local") if is_site else "local"
    while os.path.lexists(path := form.path.format(name)):
        name += "-new"
    steps: list[Step] = [{"do": "write", "path": path, "content": content}]
    if is_site:
        link = path.replace("-available/", "-enabled/")
        steps.append({"do": "link", "path": link, "target": path})
    return [Finding(f"It needs settings. {form.hint}".strip(), steps)]
