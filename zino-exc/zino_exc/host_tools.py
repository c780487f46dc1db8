"""Read-only views of the host. They run outside the sandbox, so each is a fixed command.

A value is checked here, whatever the tool's schema says, and is passed as `--option=VALUE` or after
`--`. None can begin with `-` or hold a `/`, but for the journal's search pattern.
"""

import asyncio
import contextlib
import re
import shlex
from asyncio.subprocess import DEVNULL, PIPE, STDOUT

from zino_common.errors import ZinoError, brief

from .invocation import Invocation
from .output import Output

SECONDS = 30
MAX_BYTES = 1024 * 1024
_ENVIRONMENT = {"PATH": "/usr/bin:/bin", "LC_ALL": "C.UTF-8", "SYSTEMD_COLORS": "0"}

_TIME = (
    r"(\d{4}-\d\d-\d\d ?)?(\d\d:\d\d(:\d\d)?)?|now|today|yesterday|(\d+ ?[a-z]+ ){1,3}ago",
    "a time such as `2025-01-31 14:00`, `yesterday` or `2 hours ago`",
)
_SHAPES = {
    "unit": (r"[\w*][\w*:.@\\-]{0,254}", "a unit's name such as `ssh.service` or `zino-*`"),
    "priority": (
        "emerg|alert|crit|err|warning|notice|info|debug",
        "one of emerg, alert, crit, err, warning, notice, info and debug",
    ),
    "since": _TIME,
    "until": _TIME,
    "lines": (r"[1-9]\d{0,2}|1000", "a number from 1 to 1000"),
    "grep": (r"[^\x00-\x1f\ud800-\udfff]{1,200}", "a pattern of at most 200 characters"),
    "name": (r"[a-z0-9*][a-z0-9*+.:-]{0,199}", "a package's name such as `curl` or `python3-*`"),
}
# Not `systemctl status`, which shows journal lines and the command lines of others' processes.
_PROPERTIES = (
    "Id,Description,LoadState,ActiveState,SubState,UnitFileState,Result,StateChangeTimestamp,"
    "MainPID,ExecMainStatus,NRestarts,MemoryCurrent,TasksCurrent,TriggeredBy,FragmentPath"
)

_room = asyncio.Semaphore(4)


async def journal(call: Invocation) -> Output:
    wanted = {"lines": "100"} | _checked(
        call, "unit", "priority", "since", "until", "lines", "grep"
    )
    # Newest first, or some releases take the last lines and only then search them.
    command = ["journalctl", "--no-pager", "--quiet", "--reverse", "--output=short-iso"]
    output = await _run(call, [*command, *(f"--{name}={value}" for name, value in wanted.items())])
    if not output.text:  # A search that finds nothing fails.
        return Output("No entries.")
    if output.ok:
        output.text = "\n".join(reversed(re.split(r"\n(?=\S)", output.text)))
    return output


async def unit_status(call: Invocation) -> Output:
    unit = _checked(call, "unit").get("unit")
    listing = ["list-units", "--all", "--full", "--plain", "--no-legend"]
    if unit is None:
        words = [*listing, "--state=failed"]
    elif "*" in unit:
        words = [*listing, "--", unit]
    else:
        words = ["show", f"--property={_PROPERTIES}", "--", unit]
    output = await _run(call, ["systemctl", "--no-pager", "--no-ask-password", *words])
    lines = [line for line in output.text.splitlines() if not line.endswith(("=", "=[not set]"))]
    output.text = "\n".join(lines) or ("No unit matches." if unit else "No unit has failed.")
    return output


async def packages(call: Invocation) -> Output:
    name = _checked(call, "name").get("name", "*")
    columns = r"${db:Status-Status} ${binary:Package} ${Version}\n"
    output = await _run(call, ["dpkg-query", "--show", f"--showformat={columns}", "--", name])
    if output.exit_status in (0, 1):  # 1: it knows no such package.
        installed = re.findall("^installed (.+)", output.text, re.MULTILINE)
        return Output("\n".join(installed) or f"No installed package matches {name}.")
    return output


def _checked(call: Invocation, *names: str) -> dict[str, str]:
    values = {name: str(call.arguments[name]) for name in names if call.arguments.get(name)}
    for name, value in values.items():
        pattern, expected = _SHAPES[name]
        if not re.fullmatch(pattern, value, re.ASCII):
            raise ZinoError("bad_request", f"{name} must be {expected}, not {brief(value)}")
    return values


async def _run(call: Invocation, command: list[str]) -> Output:
    await call.permit("call", detail=shlex.join(command))
    async with _room:
        await call.start(shlex.join(command))
        try:
            process = await asyncio.create_subprocess_exec(
                *command, stdin=DEVNULL, stdout=PIPE, stderr=STDOUT, env=_ENVIRONMENT, cwd="/"
            )
        except OSError as error:
            raise ZinoError("not_installed", f"cannot run {command[0]}: {error.strerror}") from None
        try:
            async with asyncio.timeout(SECONDS):
                return await _collect(process)
        except TimeoutError:
            problem = f"{command[0]} took more than {SECONDS} seconds; ask for less"
            raise ZinoError("timeout", problem) from None
        finally:
            if process.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    process.kill()
            await process.communicate()


async def _collect(process: asyncio.subprocess.Process) -> Output:
    assert process.stdout
    try:
        data = await process.stdout.readexactly(MAX_BYTES)
    except asyncio.IncompleteReadError as whole:
        status = await process.wait()
        return Output(whole.partial.decode(errors="replace").rstrip(), status == 0, status)
    # Whole lines only, so that no secret is cut to where the mask would miss it.
    text = data.rpartition(b"\n")[0].decode(errors="replace")
    return Output(text, notes=f"[stopped after {MAX_BYTES >> 20} MiB; ask for less]")
