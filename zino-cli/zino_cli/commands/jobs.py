"""List, add, run or remove jobs, and show their runs."""

import argparse
import contextlib
from collections.abc import Callable

from zino_common.errors import ZinoError

from .. import approval_prompt, exits, job_rules, piped, terminal
from ..client import Client, Event
from ..output import complain, harmless, print_json, print_table, when
from . import actions, user_argument

_FORMS = {
    "list": "",
    "add": "NAME MESSAGE...",
    "show": "NAME",
    "run": "NAME",
    "trial": "NAME",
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
}
_SHORT = {"channel": ["-c"], "model": ["-m"]}


def arguments(parser: argparse.ArgumentParser) -> None:
    actions.add(parser, _FORMS)
    user_argument.add(parser)
    add = parser.add_argument_group("for add").add_argument
    for key, (metavar, about) in _DEFINING.items():
        add(*_SHORT.get(key, []), f"--{key}", metavar=metavar, help=about)
    add("--mail-to", action="append", metavar="ADDRESS", help="also mail each report there")
    add("--catch-up", action="store_true", help="after downtime, make up for the last missed run")
    add("--replace", action="store_true", help="in place of the job of that name")
    add("--no-trial", action="store_true", help="don't run it now to collect its grants")
    add = parser.add_argument_group("for run, trial and runs").add_argument
    add("--wait", action="store_true", help="leave a trial's approvals for `zino-cli approvals`")
    add("--detach", action="store_true", help="print the run's id, and don't wait for its end")
    add("-n", "--no-stdin", action="store_true", help="don't add piped input to the message")
    add("--limit", type=int, metavar="N", help="how many runs to show (default: 20)")


def run(options: argparse.Namespace) -> int:
    action, words = actions.chosen(options, _FORMS)
    given = [key for key in (*_DEFINING, "mail_to", "catch_up") if getattr(options, key)]
    if given and action != "add":
        advice = "to change a job, add it again with --replace"
        raise ZinoError("usage", f"--{given[0].replace('_', '-')} is only for `add`; {advice}")
    if action == "trial" and options.detach and not options.wait:
        raise ZinoError("usage", "a detached trial can't ask you here; add --wait")
    with Client(options.socket) as client:
        job_rules.send(client, required=action == "add")
        if action == "add":
            return _add(options, client, *words)
        if action in ("run", "trial"):
            record = _run(options, client, words[0], trial=action == "trial")
            _print(options, record, _print_run)
            return _status(record)
        named = {"name": words[0] if words else None, "user": options.user}
        if action == "list":
            listed = client.call("job.list", **named)
            _print(options, listed, lambda _: _print_jobs(listed["jobs"]))
            for problem in listed["problems"]:
                complain(problem)
        elif action == "show":
            _print(options, client.call("job.show", **named), _print_job)
        elif action == "runs":
            _print(options, client.call("job.runs", limit=options.limit, **named), _print_runs)
        elif action == "remove":
            client.call("job.remove", **named)
            _print(options, {"name": words[0]}, lambda _: print(f"removed {harmless(words[0])}"))
        else:
            job = client.call("job.pause", paused=action == "pause", **named)
            _print(options, job, lambda _: _print_jobs([job]))
    return exits.OK


def _add(options: argparse.Namespace, client: Client, name: str, message: str) -> int:
    definition = {key: getattr(options, key) for key in (*_DEFINING, "mail_to", "catch_up")}
    definition["message"] = message
    named = {"name": name, "user": options.user}
    job = client.call("job.add", definition=definition, replace=options.replace, **named)
    trial = None
    if options.at and not options.no_trial:
        complain(f"not tried, as a trial would do it early; for grants: zino-cli jobs trial {name}")
    elif not options.no_trial and (options.wait or terminal.find()):
        complain("made the job; trying it once, to ask for what it needs")
        trial = _run(options, client, name, trial=True)
        job = client.call("job.show", **named)
    elif not options.no_trial:
        complain(f"nobody is there to ask, so it has no grants; see: zino-cli jobs trial {name}")
    if trial and not options.json:
        _print_run(trial)
    _print(options, job, lambda _: _print_jobs([job]))
    return _status(trial) if trial else exits.OK


def _run(options: argparse.Namespace, client: Client, name: str, *, trial: bool) -> Event:
    given = "" if options.no_stdin else piped.read()
    keyboard = terminal.find() if trial and not options.wait else None
    request = client.open(
        "job.run",
        name=name,
        user=options.user,
        input=(given if isinstance(given, str) else piped.inline(given, "for a job")) or None,
        wait=not options.detach,
        trial=trial,
        approvals="wait" if options.wait else "client" if keyboard else "none",
    )
    try:
        for event in client.events(request, seconds=None):
            if event["type"] == "approval":
                approval_prompt.attend(event, client, keyboard)
    except KeyboardInterrupt:
        client.send({"id": request, "signal": "cancel"})
        with contextlib.suppress(ZinoError):
            list(client.events(request, seconds=5))
        raise
    del event["type"]
    return event


def _status(record: Event) -> int:
    well = record["outcome"] in ("ok", "quiet", "skipped", "running")
    return exits.OK if well and not record["undelivered"] else exits.FAILED


def _print(options: argparse.Namespace, result: Event, plainly: Callable[[Event], None]) -> None:
    (print_json if options.json else plainly)(result)


def _print_run(record: Event) -> None:
    if record["outcome"] == "running":
        print(record["run_id"])
    elif record["outcome"] != "ok":
        complain(": ".join(filter(None, (record["job"], record["outcome"], record["text"]))))
    elif record["text"]:
        print(harmless(record["text"]))
    for problem in filter(None, (*record["denied"], record["undelivered"])):
        complain(problem)


def _print_runs(listed: Event) -> None:
    def row(record: Event) -> list[object]:
        outcome = record["outcome"] + (", undelivered" if record["undelivered"] else "")
        return [
            when(record["due"]),
            record["trigger"],
            outcome,
            " ".join(record["text"].split())[:100],
        ]

    print_table(("DUE", "BY", "OUTCOME", "RESULT"), list(map(row, listed["runs"])))


def _print_jobs(jobs: list[Event]) -> None:
    def row(job: Event) -> list[object]:
        definition, last = job["definition"], job["last_run"]
        timing = (f"{key} {definition[key]}" for key in ("cron", "every", "at") if definition[key])
        outcome = f"{last['outcome']}, {when(last['due'])}" if last else "-"
        sets = {"owner": (job.get("owner_rules") or {}).get("rules"), "own": definition["rules"]}
        rules = ", ".join(f"{len(each)} of its {whose}" for whose, each in sets.items() if each)
        when_due = next(timing, "on demand")
        return [job["name"], job["owner"], when_due, _next(job), outcome, rules or "-"]

    print_table(("NAME", "OWNER", "WHEN", "NEXT", "LAST", "RULES"), list(map(row, jobs)))


def _print_job(job: Event) -> None:
    facts = {key: job[key] for key in ("name", "owner", "file")} | job["definition"]
    facts |= {"channel": job["channel_id"], "next": _next(job)}
    facts |= {
        "mail_to": ", ".join(facts["mail_to"]),
        "executor": facts["check"] and facts["executor"],
    }
    if followed := job.get("owner_rules"):
        facts[f"rules of {followed['file']}"] = _described(followed["rules"])
    facts["rules of this job"] = _described(facts.pop("rules"))
    facts |= {f"grant {grant['grant_id']}": grant["described"] for grant in job["grants"]}
    if last := job["last_run"]:
        head = f"{last['outcome']}, {when(last['due'])}"
        facts["last run"] = "\n".join(filter(None, (head, last["text"], last["undelivered"])))
    for key, value in facts.items():
        if value:
            print(harmless(f"{key}: {value}".rstrip()).replace("\n", "\n  "))


def _described(rules: list[Event]) -> str:
    def line(rule: Event) -> str:
        parts = [f"{k} {', '.join(v)}" for k, v in rule.items() if v and k != "action"]
        return f"{rule['action']} {' and '.join(parts) or 'everything'}"

    return "\n".join(map(line, rules))


def _next(job: Event) -> str:
    return "paused" if job["paused"] else when(job["next_due"]) if job["next_due"] else "-"
