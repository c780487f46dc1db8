"""Works out what a change would do, and its question. Anyone may ask, so it gives nothing away."""

import json
import os
from dataclasses import asdict, dataclass

from zino_common.errors import ZinoError, brief
from zino_common.root import requests
from zino_common.root.consent import digest
from zino_common.text import glimpse
from zino_host_tools import secrets
from zino_host_tools.mounts import under
from zino_host_tools.query import Scope
from zino_plans import plan, record
from zino_plans.actions import Action
from zino_plans.paths import Facts
from zino_preview import preview, undoing
from zino_preview.file_preview import Wanted
from zino_preview.section import Section, plain

from . import state
from .call import NOBODY, Call
from .looking import require_listed

_ANY_PLAN, _ACTION = "any plan", "the action "
_AT_A_TERMINAL = "Only a terminal can confirm it, with `zino-cli plans confirm`."


@dataclass
class Allowed:
    """What root has listed, that a change falls under."""

    name: str
    action: Action | None
    asks: bool
    undoes: record.Record | None = None


@dataclass
class Offer:
    record: record.Record
    question: str
    digest: str
    private: bool
    """Whether its output could quote a file that not everyone may read."""


def prepare(call: Call, wanted: requests.Prepare) -> requests.Prepared:
    allowed = allowing(call, wanted.change)
    if allowed.action and not allowed.undoes and state.exists(call.state):
        state.count_run(call.state, allowed.name, allowed.action, trial=True)
    offer = of_change(call, wanted.change, allowed)
    paths = list(offer.record.files)
    call.log(f"shows the question of {allowed.name}, which touches {paths or 'no file'}")
    return requests.Prepared(call.host, offer.question, offer.digest, paths, call.rights.approvers)


def allowing(call: Call, change: requests.Change) -> Allowed:
    if [change.plan, change.action, change.undo].count(None) != 2:
        raise ZinoError("bad_request", "a change is one of plan, action and undo")
    undoes = call.stored(change.undo) if change.undo else None
    if change.undo and not (undoes and undoes.allowed_as):
        raise ZinoError("not_found", f"zino-host has applied no plan {change.undo} for that user")
    name = _ANY_PLAN if change.action is None else _ACTION + change.action[:100]
    name = undoes.allowed_as if undoes else name
    if name != _ANY_PLAN:
        if not (action := call.rights.actions.get(name.removeprefix(_ACTION))):
            raise call.unlisted(name)
        if undoes and not requests.is_recent(undoes.plan_id):
            raise ZinoError(
                "forbidden", "after a day, only `zino-cli undo` with sudo takes it back"
            )
        return Allowed(name, action, action.ask or bool(undoes), undoes)
    if call.connection.person not in (None, 0):
        raise ZinoError("forbidden", "over your own connection, zino-host runs only named actions")
    if call.rights.plan_paths is None:
        raise call.unlisted(name)
    return Allowed(name, None, True, undoes)


def of_change(call: Call, change: requests.Change, allowed: Allowed) -> Offer:
    if done := allowed.undoes:
        sections, private, basis = _undoing(done), True, [done.plan_id, done.state]
    else:
        action = allowed.action
        wanted = action.plan_for(change.parameters) if action else plan.read(change.plan or {})
        reader, records = _Reader(call, wanted, roots=bool(action)), str(call.records)
        shown = preview.of_plan(wanted, reader, "host_plan", records, blind=bool(action))
        done, sections, private = shown.record, shown.sections, shown.private
        if action and (led := done.files.keys() - set(map(os.path.normpath, wanted.paths))):
            problem = f"{len(led)} of its paths lead through a link, which an action never follows"
            raise ZinoError("forbidden", problem)
        sections += [Section(_AT_A_TERMINAL)] * bool(done.confirm_seconds)
        # With a hash of a file that the caller may not read, it could try guesses.
        basis = [json.dumps(asdict(wanted)), json.dumps(None if action else done.files)]
    what = f"Root has listed it as {allowed.name}." * bool(allowed.action)
    opening = Section(f"On {call.host}, for the user {call.account.pw_name}. {what}".strip())
    return Offer(done, plain([opening, *sections]), digest(json.dumps(basis)), private)


def _undoing(done: record.Record) -> list[Section]:
    if done.state == "reverted":
        raise ZinoError("conflict", "it has been taken back already")
    for problem in undoing.conflicts([done]):
        advice = "only `zino-cli undo --force` at a terminal takes it back now"
        raise ZinoError("conflict", f"{problem.partition('; --force')[0]}; {advice}")
    staying = "\n".join(undoing.staying([done]))
    return [
        *undoing.sections(done, sudo=False),
        *[Section("Not taken back:", staying)] * bool(staying),
    ]


class _Reader:
    """Stops the preview before it says anything of a file that the caller may not read."""

    def __init__(self, call: Call, wanted: plan.Plan, *, roots: bool) -> None:
        """With `roots`, root wrote the paths, and the preview is blind to what the files hold."""
        self._call, self._roots = call, roots
        self._scope = Scope(sudo_user=NOBODY, listed=call.rights.plan_paths or [])
        for path in [] if roots else wanted.paths:
            require_listed(call, path, self._scope)

    def check_paths(self, paths: list[str]) -> None:
        call, places = self._call, self._scope.places
        own = [os.path.realpath(each) for each in (call.folder, call.state, call.records.parent)]
        for path in paths:
            if under(path, *own) or any(under(each, path) for each in own):
                self._refuse(path, "that could alter zino-host's own rules or records")
            if self._roots:
                continue
            if not under(path, *self._scope.listed or []):
                raise call.unlisted(brief(path, 300))
            why = secrets.held_back(path) or secrets.held_back(f"{path}/")
            if why := places.closed(path) or places.personal(path) or why:
                self._refuse(path, why)

    def check_files(self, found: list[Facts]) -> None:
        for facts in [] if self._roots else found:
            text = glimpse(data := facts.data or b"").replace("\r\n", "\n")
            if b"\0" in data:
                self._refuse(facts.path, "it is not plain text")
            if secrets.held_back(facts.path, text) or secrets.masked(text) != text:
                self._refuse(facts.path, "it has a secret in it")

    def may_read_secrets(self, paths: list[str]) -> None:
        if not self._roots:
            self._refuse(paths[0], "it is secret")

    def inspect_as_root(self, wanted: list[Wanted], secret: list[str]) -> list[object]:
        raise ZinoError("failed", f"zino-host has no right to read {wanted[0]['path']}")

    def _refuse(self, path: str, why: str) -> None:
        problem = f"only a plan at a terminal can change {brief(path, 300)}, as {why}"
        raise ZinoError("forbidden", problem)
