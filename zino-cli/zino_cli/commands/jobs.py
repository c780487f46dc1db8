"""List, add, run or remove jobs, and show their runs."""

from __future__ import annotations

import argparse

from zino_common import api
from zino_common.errors import ZinoError
from zino_common.schedule import checks
from zino_sdk.client.blocking import Client

from .. import exits
from ..terminal import approvals
from ..terminal.keyboard import find_keyboard
from ..terminal.output import complain, print_json, sanitize, show, table, when
from ..user_files import inputs, sync
from .parser import Parser

_FORMS = {
    "list": "",
    "add": "NAME MESSAGE...",
    "show": "NAME",
    "run": "NAME",
    "trial": "NAME",
    "check": "NAME",
    "runs": "NAME",
    "pause": "NAME",
    "resume": "NAME",
    "remove": "NAME",
}
_DEFINING = {
    "cron": ("EXPRESSION", "such as '30 7 * * mon-fri'"),
    "every": ("DURATION", "such as 15m or 1h30m"),
    "at": ("TIME", "once, such as '2030-01-31 09:00'"),
    "timezone": ("ZONE", "for --cron and --at (default: the machine's)"),
    "check": ("SCRIPT", "wake the model only if this fails, or its output changes"),
    "executor": ("NAME", "the check's: bash (default), python or node"),
    "agent": ("NAME", "who answers"),
    "workflow": ("NAME", "run this in place of an agent"),
    "channel": ("NAME", "where results go (default: job-NAME)"),
    "project": ("NAME", "the project that a new channel lies in"),
    "model": ("NAME", "an alias, or PROVIDER/MODEL"),
    "webhook": ("URL", "also post each report there"),
    "webhook_template": ("TEXT", 'its body, such as {"text": "{{text}}"}'),
}
_KEYS = (*_DEFINING, "look", "alert", "mail_to", "chat", "catch_up")
_ANSWERED = ("ok", "problem", "resolved")
_SHORT = {"channel": ["-c"], "model": ["-m"]}


def jobs_command(parser: Parser) -> int:
    parser.add_user()
    add = parser.add_argument_group("for add").add_argument
    for key, (metavar, about) in _DEFINING.items():
        add(*_SHORT.get(key, []), f"--{key.replace('_', '-')}", metavar=metavar, help=about)
    add("--look", action="append", metavar="CALL", help="such as 'host_status show=disks'")
    add("--alert", action="store_true", help="tell of each problem once, and when it is over")
    add("--mail-to", action="append", metavar="ADDRESS", help="also mail each report there")
    add("--webhook-header", action="append", metavar="'NAME: VALUE'", help="for the webhook")
    add("--chat", action="store_true", help="also send each report to your paired chat accounts")
    add("--catch-up", action="store_true", help="after downtime, make up for the last missed run")
    add("--replace", action="store_true", help="in place of the job of that name")
    add("--no-trial", action="store_true", help="don't run it now to collect its grants")
    add = parser.add_argument_group("for run, trial and runs").add_argument
    add("--wait", action="store_true", help="leave a trial's approvals for `zino-cli approvals`")
    add("--detach", action="store_true", help="print the run's id, and don't wait for its end")
    add("-n", "--no-stdin", action="store_true", help="don't add piped input to the message")
    add("--limit", type=int, metavar="N", help="how many runs to show (default: 20)")
    options, action, words = parser.parse_action(**_FORMS)
    given = [key for key in (*_KEYS, "webhook_header") if getattr(options, key)]
    if given and action != "add":
        advice = "to change a job, add it again with --replace"
        raise ZinoError("usage", f"--{given[0].replace('_', '-')} is only for `add`; {advice}")
    if action == "trial" and options.detach and not options.wait:
        raise ZinoError("usage", "a detached trial can't ask you here; add --wait")
    with Client(options.socket) as client:
        sync.send_job_rules(client, required=action == "add")
        if action == "add":
            return _add(options, client, *words)
        if action in ("run", "trial", "check"):
            manner = {"trial": action != "run", "check_only": action == "check"}
            record = run(options, client, words[0], **manner)
            print_json(record) if options.json else _print_run(record)
            return _status(record)
        named = {"name": words[0] if words else None, "user": options.user}
        if action == "list":
            listed: api.Jobs = client.call("job.list", **named)
            show(options.json, listed, _jobs(listed.jobs))
            for problem in listed.problems:
                complain(problem)
        elif action == "show":
            job = client.call("job.show", **named)
            show(options.json, job, *_facts(job))
        elif action == "runs":
            runs: api.JobRuns = client.call("job.runs", limit=options.limit, **named)
            show(
                options.json, runs, table(("DUE", "BY", "OUTCOME", "RESULT"), map(_row, runs.runs))
            )
        elif action == "remove":
            client.call("job.remove", **named)
            show(options.json, {"name": words[0]}, f"removed {sanitize(words[0])}")
        else:
            job = client.call("job.pause", paused=action == "pause", **named)
            show(options.json, job, _jobs([job]))
    return exits.OK


def _add(options: argparse.Namespace, client: Client, name: str, message: str) -> int:
    definition = {key: getattr(options, key) for key in _KEYS}
    definition["webhook_headers"] = headers_in(options.webhook_header or [])
    definition["message"] = message
    named = {"name": name, "user": options.user}
    job = client.call("job.add", definition=definition, replace=options.replace, **named)
    if warning := checks.warning(options.check, options.look):
        complain(f"warning: {warning}")
    trial = None
    if options.at and not options.no_trial:
        complain(f"not tried, as a trial would do it early; for grants: zino-cli jobs trial {name}")
    elif not options.no_trial and (options.wait or find_keyboard()):
        complain("made the job; trying it once, to ask for what it needs")
        trial = run(options, client, name, trial=True)
        job = client.call("job.show", **named)
    elif not options.no_trial:
        complain(f"nobody is there to ask, so it has no grants; see: zino-cli jobs trial {name}")
    if trial and not options.json:
        _print_run(trial)
    show(options.json, job, _jobs([job]))
    return _status(trial) if trial else exits.OK


def headers_in(lines: list[str]) -> dict[str, str]:
    headers = {}
    for name, colon, value in (line.partition(":") for line in lines):
        if not colon or name.strip() in headers:
            raise ZinoError("usage", "give each --webhook-header once, as 'NAME: VALUE'")
        headers[name.strip()] = value.strip()
    return headers


def run(
    options: argparse.Namespace, client: Client, name: str, *, trial: bool, check_only: bool = False
) -> api.JobRun:
    keyboard = find_keyboard() if trial and not options.wait else None
    is_bare = check_only or options.no_stdin
    client.open(
        "job.run",
        name=name,
        user=options.user,
        input=None if is_bare else inputs.inline(inputs.piped(), "for a job") or None,
        wait=check_only or not options.detach,
        check_only=check_only,
        trial=trial,
        approvals="wait" if options.wait else "client" if keyboard else "none",
    )
    with client.cancel_on_interrupt():
        for event in client.events(None):
            if event.type == "approval":
                approvals.handle(event, client, keyboard)
    record: api.JobRun = client.result()
    return record


def _status(record: api.JobRun) -> int:
    well = record.outcome in (*_ANSWERED, "quiet", "skipped", "running")
    return exits.OK if well and not record.undelivered else exits.FAILED


def _print_run(record: api.JobRun) -> None:
    if record.outcome == "running":
        print(record.run_id)
    elif record.outcome not in _ANSWERED:
        complain(": ".join(filter(None, (record.job, record.outcome, record.text))))
    elif record.text:
        print(sanitize(record.text))
    for plan_id in record.plan_ids:
        complain(f"it has only proposed a plan; to apply it: zino-cli plans apply {plan_id}")
    for problem in filter(None, (*record.denied, *(record.undelivered or "").split("\n"))):
        complain(problem)


def _row(record: api.JobRun) -> list[object]:
    outcome = record.outcome + (", undelivered" if record.undelivered else "")
    outcome += ", not reported" * record.held_back + ", proposed a plan" * bool(record.plan_ids)
    return [when(record.due), record.trigger, outcome, " ".join(record.text.split())[:100]]


def _jobs(jobs: list[api.Job]) -> str:
    def row(job: api.Job) -> list[object]:
        definition, last = vars(job.definition), job.last_run
        timing = (f"{key} {definition[key]}" for key in ("cron", "every", "at") if definition[key])
        outcome = f"{last.outcome}, {when(last.due)}" if last else "-"
        sets = {"owner": job.owner_rules and job.owner_rules.rules, "own": job.definition.rules}
        rules = ", ".join(f"{len(each)} of its {whose}" for whose, each in sets.items() if each)
        return [job.name, job.owner, next(timing, "on demand"), _next(job), outcome, rules or "-"]

    return table(("NAME", "OWNER", "WHEN", "NEXT", "LAST", "RULES"), map(row, jobs))


def _facts(job: api.Job) -> list[str]:
    definition = job.definition
    facts = {"name": job.name, "owner": job.owner, "file": job.file} | vars(definition)
    facts |= {"channel": job.channel_id, "next": _next(job), "rules": None}
    facts["mail_to"] = ", ".join(definition.mail_to)
    headers = vars(definition.webhook_headers).items()
    facts["webhook_headers"] = "\n".join(f"{name}: {value}" for name, value in headers)
    facts["look"], facts["problems"] = "\n".join(definition.look), "\n".join(job.problems)
    facts["executor"] = definition.check and definition.executor
    if followed := job.owner_rules:
        facts[f"rules of {followed.file}"] = "\n".join(map(_described, followed.rules))
    facts["rules of this job"] = "\n".join(map(_described, definition.rules))
    facts |= {f"grant {grant.grant_id}": grant.described for grant in job.grants}
    if last := job.last_run:
        head = f"{last.outcome}, {when(last.due)}"
        facts["last run"] = "\n".join(filter(None, (head, last.text, last.undelivered)))
    lines = (f"{key}: {value}".rstrip() for key, value in facts.items() if value)
    return [sanitize(line).replace("\n", "\n  ") for line in lines]


def _described(rule: object) -> str:
    parts = [f"{k} {', '.join(v)}" for k, v in vars(rule).items() if v and k != "action"]
    return f"{vars(rule)['action']} {' and '.join(parts) or 'everything'}"


def _next(job: api.Job) -> str:
    return "paused" if job.paused else when(job.next_due) if job.next_due else "-"
