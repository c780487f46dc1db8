"""Check an installation, and print the fix for each failure and warning."""

import argparse
import grp
import os
import pwd
import shutil
import socket
import subprocess
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

from zino_common.api import Check
from zino_common.config.presets import presets
from zino_common.config.settings import Settings
from zino_common.config_file import config_warnings, loader
from zino_common.errors import ZinoError
from zino_common.storage import space
from zino_host_tools import accounts
from zino_sdk.client.blocking import Client

from .. import exits, system
from ..admin import journal_access, remote_check
from ..admin.settings import exposures
from ..admin.settings import load as load_settings
from ..plans import records, recovery
from ..terminal.keyboard import find_keyboard
from ..terminal.output import print_json, sanitize
from ..user_files import rules
from .parser import Parser

_MODEL_SECONDS = 900


def doctor_command(parser: Parser) -> int:
    parser.add_config()
    options = parser.parse()
    if not options.json and find_keyboard():
        recovery.attend(may_ask=True)
    checks: list[Check] = []
    for check in _checks(options):
        if check.warning and check in checks:  # The daemon has read the same files.
            continue
        checks.append(check)
        if not options.json:
            verdict = "FAIL" if not check.ok else "warn" if check.warning else "ok"
            print(sanitize(f"{verdict:4}  {check.name}: {check.detail}"))
            if check.fix:
                print(sanitize(f"      fix: {check.fix}"))
    if options.json:
        print_json({"checks": [vars(check) for check in checks]})
    return exits.OK if all(check.ok for check in checks) else exits.FAILED


def _checks(options: argparse.Namespace) -> Iterator[Check]:
    settings = None
    try:
        settings = loader.load(options.config)
        yield from _configuration(options.config, settings)
    except ZinoError as error:
        fix = "correct the file, or name another with --config"
        yield Check("configuration", False, error.message, fix)
    for found in records.unsettled():
        detail, fix = recovery.problem(found)
        due = recovery.is_due(found)
        yield Check("plans", False, detail, fix) if due else Check.warn("plans", detail, fix)
    yield from _own_rules(options.config, settings)
    path = options.socket
    if settings and path == Settings.socket:
        path = settings.socket
    if path == Settings.socket:
        yield _group()
        yield from _journal()
    try:
        with Client(path) as client:
            version = client.call("status").version
            yield Check("socket", True, f"zino-daemon {version} answers at {path}")
            done = client.open("check").result(_MODEL_SECONDS)
        yield from (Check(**check) for check in done.checks)
    except ZinoError as error:
        fix = "sudo systemctl restart zino.target; journalctl -u zino-daemon"
        if error.code == "forbidden":
            fix = "join the group that owns the socket"
        elif path != Settings.socket:
            fix = f"zino-daemon --standalone --config {options.config}"
        yield Check("socket", False, error.message, fix)
        yield from _without_daemon(settings)


def _configuration(path: Path, settings: Settings) -> Iterator[Check]:
    yield Check("configuration", True, f"{path} is valid")
    for doubt in config_warnings.find(path):
        yield Check.warn("configuration", doubt.detail, doubt.fix)
    if path.stat().st_mode & 0o004:
        for exposure in exposures(load_settings(path)):
            yield Check("secrets", False, exposure, "sudo zino-cli secret set NAME")
    if not settings.models:
        yield Check("model", False, "none is configured", "sudo zino-cli setup")
    try:
        for warning in remote_check.warnings(path, settings):
            yield Check.warn("remote", warning)
    except ZinoError as error:
        yield Check("certificate", False, error.message, "make a new one, and restart zino-daemon")


def _own_rules(config_path: Path, settings: Settings | None) -> Iterator[Check]:
    secrets = settings.tools.secrets if settings else None
    try:
        _, warnings = rules.reviewed(str(config_path), secrets)
    except ZinoError as error:
        yield Check("your rules", False, error.message, "correct it; until then no message is sent")
    else:
        yield from (Check.warn("your rules", warning) for warning in warnings)


def _group() -> Check:
    try:
        group, user = grp.getgrnam(system.GROUP), pwd.getpwuid(os.getuid())
    except KeyError as error:
        return Check("group", False, str(error.args[0]), "sudo apt install zino")
    if user.pw_uid == 0 or group.gr_gid in (*os.getgroups(), os.getegid()):
        return Check("group", True, f"{user.pw_name} may use ZINO")
    if group.gr_gid in os.getgrouplist(user.pw_name, user.pw_gid):
        detail = "you joined the group zino after this login began"
        return Check("group", False, detail, "log in again, or run: newgrp zino")
    fix = f"sudo gpasswd --add {user.pw_name} zino; then log in again"
    return Check("group", False, f"{user.pw_name} is not in the group zino", fix)


def _journal() -> Iterator[Check]:
    """Under sudo, for whoever ran it."""
    uid = os.environ.get("SUDO_UID", "") if os.getuid() == 0 else ""
    user = accounts.find(int(uid) if uid.isdecimal() else os.getuid())
    if warning := user and journal_access.warning(user):
        yield warning


def _without_daemon(settings: Settings | None) -> Iterator[Check]:
    """What can be tried from here, as this user and without the keys."""
    yield from space.checks((settings or Settings).state_dir)
    remote = settings.remote if settings else {}
    for name, address in remote.items():
        yield _reachable(f"zino-{name}", f"//{address}", f"remote.{name}")
    for alias, model in settings.models.items() if settings and "rtr" not in remote else ():
        url = model.base_url or presets()[model.provider].base_url
        yield _reachable(f"model {alias}", url, "base_url")
    if "exc" in remote:
        return
    yield _runs("sandbox", "bubblewrap", "bwrap", "--unshare-all", "--ro-bind", "/", "/", "true")
    yield _runs("bash validator", "shellcheck", "shellcheck", "--version")
    yield _runs("python validator", "python3", "python3", "--version")


def _reachable(name: str, url: str, key: str) -> Check:
    parts = urlsplit(url)
    try:
        address = (parts.hostname, parts.port or (443 if parts.scheme == "https" else 80))
        socket.create_connection(address, timeout=5).close()
    except (OSError, ValueError) as error:
        fix = f"start its server, or correct `{key}`"
        return Check(name, False, f"{parts.hostname} is unreachable from here: {error}", fix)
    return Check(name, True, f"{parts.hostname} accepts connections; the key is untried")


def _runs(name: str, package: str, program: str, *words: str) -> Check:
    found = shutil.which(program) or shutil.which(program, path=sysconfig.get_path("scripts"))
    if found is None:
        return Check(name, False, f"{program} is not installed", f"sudo apt install {package}")
    done = subprocess.run([found, *words], capture_output=True, text=True, errors="replace")
    if done.returncode:
        fix = "allow unprivileged user namespaces" if program == "bwrap" else f"reinstall {package}"
        return Check(name, False, done.stderr.strip(), fix)
    return Check(name, True, f"{program} runs")
