"""The standard watch: two jobs that tell of full disks, failed units, certificates and upgrades."""

from __future__ import annotations

import argparse

from zino_common import api
from zino_common.errors import ZinoError
from zino_common.schedule import looks
from zino_sdk.client.blocking import Client

from .. import exits
from ..errors import ignoring
from ..plans import listed
from ..terminal.output import complain, print_json, sanitize, when
from ..user_files import sync
from . import jobs
from .parser import Parser

_OFTEN, _DAILY = "watch", "watch-daily"
_PROBES = {_OFTEN: ("disks", "units"), _DAILY: ("certificates", "upgrades")}
"""Asking apt takes seconds, and no certificate is worth waking anybody for."""
_MESSAGES = {
    _OFTEN: "Find the cause of each new problem of this machine. For a failed unit, begin with "
    "unit_status. If it can be repaired, propose one plan with host_plan. Then say the cause.",
    _DAILY: "Look into each new problem of this machine, and say what should be done about it. "
    "If it is safe to do, propose one plan with host_plan.",
}
_AS_FOR_A_JOB = ("mail_to", "webhook", "webhook_template", "model")
_SETTINGS = ("every", "percent", "days", "ignore", "no_chat", "webhook_header", *_AS_FOR_A_JOB)


def alerts_command(parser: Parser) -> int:
    parser.add_user()
    add = parser.add_argument_group("for on").add_argument
    add("--every", metavar="DURATION", help="how often disks and units are checked (default: 5m)")
    add("--percent", type=int, metavar="N", help="a disk is full from here on (default: 90)")
    add("--days", type=int, metavar="N", help="of warning for a certificate (default: 14)")
    about = "a unit, mount point, file or package, with * for any text; or a kind, such as upgrades"
    add("--ignore", action="append", metavar="NAME", help=about)
    add("--mail-to", action="append", metavar="ADDRESS", help="also mail each report there")
    add("--webhook", metavar="URL", help="also post each report there")
    add("--webhook-header", action="append", metavar="'NAME: VALUE'", help="for the webhook")
    add("--webhook-template", metavar="TEXT", help="the webhook's body")
    add("--no-chat", action="store_true", help="don't send reports to your chat accounts")
    add("-m", "--model", metavar="NAME", help="the one that looks into a problem")
    add("--wait", action="store_true", help="leave its approvals for `zino-cli approvals`")
    options, action, _ = parser.parse_action(show="", on="", off="")
    given = [key for key in _SETTINGS if getattr(options, key) not in (None, False)]
    if given and action != "on":
        raise ZinoError("usage", f"--{given[0].replace('_', '-')} is only for `on`")
    for key, most in (("percent", 100), ("days", 3650)):
        if (value := getattr(options, key)) is not None and not 1 <= value <= most:
            raise ZinoError("usage", f"--{key} must be from 1 to {most}, not {value}")
    with Client(options.socket) as client:
        sync.send_job_rules(client, required=action == "on")
        tried = _turn_on(options, client) if action == "on" else []
        if action == "off":
            for job in _watching(options, client):
                client.call("job.remove", name=job.name, user=options.user)
        found = _watching(options, client)
        accounts = _chat_accounts(options, client) if found else []
    problems = [line for job in found for line in job.problems]
    if tried:
        problems = [
            line for run in tried if run.outcome == "problem" for line in run.text.splitlines()
        ]
    if options.json:
        print_json({"jobs": found, "problems": problems})
    else:
        print("\n".join(map(sanitize, _described(found, accounts, problems))))
    is_unheard = bool(found) and not _readers(found[0].definition, accounts)
    if is_unheard:
        advice = "pair a chat account with `zino-cli bridge pair`, or give --mail-to or --webhook"
        complain(f"warning: no report would reach you; {advice}")
    if action == "on" and not (found[0].definition.agent or _has_roots_journal(options)):
        problem = "you may not use the agent sysadmin, and may not see the logs that hold a cause"
        complain(f"warning: {problem}; root can add you to the group adm")
    troubles = [run.text for run in tried if run.outcome == "failed"]
    troubles += [run.undelivered for run in tried if run.undelivered and not is_unheard]
    for trouble in dict.fromkeys(troubles):
        complain(trouble)
    return exits.FAILED if troubles else exits.OK


def _turn_on(options: argparse.Namespace, client: Client) -> list[api.JobRun]:
    """Returns a trial of each job, which costs no tokens."""
    ignored = [part.strip() for each in options.ignore or [] for part in each.split(",")]
    wanted = {name: [p for p in probes if p not in ignored] for name, probes in _PROBES.items()}
    if not any(wanted.values()):
        raise ZinoError("usage", "--ignore leaves nothing to watch; see: zino-cli alerts off")
    named = _named(options, client)
    former = {job.name for job in named if _is_watch(job)}
    for job in named:
        if job.name not in former:
            problem = f"you have a job of your own named {job.name!r}"
            raise ZinoError("exists", f"{problem}; `zino-cli jobs remove {job.name}` removes it")
    patterns = ",".join(each for each in ignored if all(each not in p for p in _PROBES.values()))
    limits = {"disks": {"percent": options.percent}, "certificates": {"days": options.days}}
    elsewhere = options.mail_to or options.webhook
    chat = not options.no_chat and bool(not elsewhere or _chat_accounts(options, client))
    for name, probes in wanted.items():
        definition = {key: getattr(options, key) for key in _AS_FOR_A_JOB}
        definition["webhook_headers"] = jobs.headers_in(options.webhook_header or [])
        definition |= {"message": _MESSAGES[name], "alert": True, "chat": chat}
        definition |= {"every": options.every or "5m"} if name == _OFTEN else {"cron": "0 9 * * *"}
        definition["catch_up"] = True
        definition["look"] = [
            looks.of_problems(name=probe, **limits.get(probe, {}), ignore=patterns)
            for probe in probes
        ]
        if probes:
            _add(options, client, name, definition)
        elif name in former:
            client.call("job.remove", name=name, user=options.user)
    return [jobs.run(options, client, n, trial=True, check_only=True) for n in wanted if wanted[n]]


def _add(
    options: argparse.Namespace, client: Client, name: str, definition: dict[str, object]
) -> None:
    named = {"name": name, "user": options.user, "replace": True}
    try:
        client.call("job.add", definition=definition | {"agent": "sysadmin"}, **named)
    except ZinoError as error:
        if error.code not in ("forbidden", "not_found"):
            raise
        client.call("job.add", definition=definition, **named)


def _named(options: argparse.Namespace, client: Client) -> list[api.Job]:
    found = []
    for name in _PROBES:
        with ignoring("not_found"):
            found.append(client.call("job.show", name=name, user=options.user))
    return found


def _watching(options: argparse.Namespace, client: Client) -> list[api.Job]:
    return [job for job in _named(options, client) if _is_watch(job)]


def _is_watch(job: api.Job) -> bool:
    return job.definition.alert and any(map(looks.lists_problems, job.definition.look))


def _has_roots_journal(options: argparse.Namespace) -> bool:
    with ignoring("not_installed", "forbidden", "unavailable"):
        return "journal" in listed.listing(options.user or listed.own_name()).tools
    return False


def _chat_accounts(options: argparse.Namespace, client: Client) -> list[str]:
    with ignoring("forbidden"):  # A token.
        paired: api.Pairings = client.call("bridge.list", user=options.user or listed.own_name())
        return [each.account for each in paired.pairings]
    return []


def _readers(definition: api.JobDefinition, accounts: list[str]) -> list[str]:
    return [
        *accounts * definition.chat,
        *definition.mail_to,
        *["a webhook"] * bool(definition.webhook),
    ]


def _described(found: list[api.Job], accounts: list[str], problems: list[str]) -> list[str]:
    if not found:
        return ["Alerts are off. `zino-cli alerts on` turns them on."]
    lines = []
    for job in found:
        given = [looks.parse(each)[1] for each in job.definition.look]
        kinds = " and ".join(each.get("name", "all") for each in given)
        often = f"every {job.definition.every}" if job.definition.every else "daily"
        upcoming = f"next {when(job.next_due)}" if job.next_due else "PAUSED"
        lines.append(f"The job {job.name} checks {kinds} {often}; {upcoming}.")
        chosen = {k: v for each in given for k, v in each.items() if k not in ("show", "name")}
        lines += [f"  --{key} {value}" for key, value in chosen.items()]
        if (last := job.last_run) and last.outcome == "failed":
            lines.append(f"  Its last run failed: {last.text}")
    readers = _readers(found[0].definition, accounts) or [f"the channel {found[0].channel_id} only"]
    lines.append(f"Reports go to {', '.join(readers)}.")
    return lines + (
        ["Problems:", *(f"  {p}" for p in problems)] if problems else ["No problem is known."]
    )
