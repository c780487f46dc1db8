"""`host allow` and `host deny`: root lists something for a user, or takes it away."""

import argparse
import grp
import pwd
import re
from difflib import ndiff

from zino_common.errors import ZinoError, advise, brief
from zino_common.policy.host_access import HOST_READ
from zino_common.typed import Invalid, Source, decode
from zino_plans.actions import Action
from zino_preview.section import Section
from zino_sdk.client.blocking import call

from .. import system
from ..errors import os_errors
from ..terminal import consent
from ..terminal.keyboard import Keyboard, find_keyboard, terminal_taken
from ..terminal.output import complain
from . import host_files
from .host_files import APPROVERS, Draft, Keys


def allow(options: argparse.Namespace, user: str, what: str, given: dict[str, str]) -> list[Draft]:
    """Returns the files that it has changed."""
    _require_known(user)
    keyboard, drafts, asks = find_keyboard(), [], True
    if what != APPROVERS:
        draft, keys = host_files.of_example(what)
        users = (*keys, "users")
        draft.put(users, list(dict.fromkeys([*draft.names(users), user])))
        _adjust(draft, keys, given, unasked=options.unasked)
        drafts.append(draft)
        asks = keys != ("look",) and draft.get((*keys, "ask")) is not False
    elif given or options.unasked:
        raise ZinoError("usage", "approvers takes only --user and --account")
    if not (options.yes or keyboard):
        raise ZinoError("usage", "this asks first, so it needs a terminal, or --yes")
    if user.startswith("@"):
        if options.account or what == APPROVERS:
            raise ZinoError(
                "usage", "a chat account says yes for one user, so name one, not a group"
            )
    elif asks or options.account:
        drafts += _with_approvers(options, user, None if options.yes else keyboard)
    drafts = [each for each in drafts if each.new != each.old]
    if drafts and keyboard and not options.yes:
        with terminal_taken():
            if not consent.ask(list(map(_shown, drafts)), "Write?", keyboard).choice:
                raise ZinoError("forbidden", "nothing was written")
    return _write(drafts)


def deny(options: argparse.Namespace, user: str, what: str) -> list[Draft]:
    """Likewise. A file stays, with root's own choices in it, though it may list nobody."""
    if what == APPROVERS:
        draft, keys = host_files.of_approvers(user)
        kept = [each for each in draft.names(keys) if each not in (options.account or [each])]
    else:
        draft, keys = host_files.of_example(what)
        keys = (*keys, "users")
        kept = [each for each in draft.names(keys) if each != user]
    if kept == draft.names(keys):
        return []
    draft.put(keys, kept)
    return _write([draft])


def _require_known(user: str) -> None:
    try:
        grp.getgrnam(user[1:]) if user.startswith("@") else pwd.getpwnam(user)
    except KeyError:
        raise ZinoError("not_found", f"there is no user or @group {brief(user)}") from None


def _adjust(draft: Draft, keys: Keys, given: dict[str, str], *, unasked: bool) -> None:
    """The lists that root may replace: the paths and tools, or an action's choices."""
    is_action = keys[0] == "actions"
    places = {name: (*keys, name) for name in ("paths", "tools") if draft.get((*keys, name))}
    for name in draft.get((*keys, "parameters")) or ():
        if draft.get(place := (*keys, "parameters", name, "choices")):
            places[name] = place
    for name, text in given.items():
        if name not in places:
            advice = advise(name, places) if places else f"edit {draft.path} afterwards"
            raise ZinoError("usage", f"{brief(name)} can't be set here; {advice}")
        if not (values := text.replace(",", " ").split()):
            raise ZinoError("usage", f"give {name} one value or more, with commas between")
        draft.put(places[name], values)
        if problem := _problem(draft, keys, name, values):
            raise ZinoError("usage", f"{name}: {problem}")
    if unasked and not is_action:
        raise ZinoError("usage", "--unasked is for an action")
    if unasked:
        draft.put((*keys, "ask"), False)


def _problem(draft: Draft, keys: Keys, name: str, values: list[str]) -> str | None:
    """One mistake would switch the file off for all its users."""
    if keys[0] == "actions":
        try:
            decode(Action, draft.get(keys), Source.FILE).validate(keys[1])
        except Invalid as error:
            return error.problem
    for value in values if keys[0] != "actions" else ():
        if name == "tools" and value not in HOST_READ:
            return f"{brief(value)} is no looking tool; {advise(value, HOST_READ)}"
        if name == "paths" and not re.fullmatch(r"(?!.*/\.\.?(/|$))/[^*?]*", value):
            return f"{brief(value)} must begin with /, and have no wildcard or .."
    return None


def _with_approvers(
    options: argparse.Namespace, user: str, keyboard: Keyboard | None
) -> list[Draft]:
    """The daemon could lie about who is paired, so root names each account or confirms it."""
    draft, keys = host_files.of_approvers(user)
    trusted, new = draft.names(keys), list(options.account or [])
    for account in new:
        if not re.fullmatch(r"[a-z]+:[\x21-\x7e]{1,190}", account):
            raise ZinoError("usage", f"{brief(account)} is not SERVICE:ID, such as telegram:12345")
    for account in [] if new else _paired(options.socket, user):
        if account not in trusted and keyboard and _is_confirmed(account, user, keyboard):
            new.append(account)
        elif account not in trusted and not keyboard:
            complain(f"{account} is paired with {user}, but is trusted only if --account names it")
    if not new:
        return []
    draft.put(keys, list(dict.fromkeys(trusted + new)))
    return [draft]


def _paired(socket: str, user: str) -> list[str]:
    try:
        pairings = call(socket, "bridge.list", user=user).pairings
    except ZinoError as error:
        complain(f"the paired chat accounts are not known: {error.message}")
        return []
    return [each.account for each in pairings if each.user == user]


def _is_confirmed(account: str, user: str, keyboard: Keyboard) -> bool:
    warning = "Say yes only if you know that this id is theirs. Its yes will act as root."
    shown = [
        Section(f"ZINO says that {user} has paired this chat account:", account),
        Section(warning),
    ]
    with terminal_taken():
        return bool(consent.ask(shown, "Trust it?", keyboard).choice)


def _shown(draft: Draft) -> Section:
    if draft.old is None:
        return Section(f"Write {draft.path}:", draft.new)
    # In full, since a new user gets all that the file lists.
    lines = ndiff(draft.old.splitlines(), draft.new.splitlines())
    marked = "\n".join(line for line in lines if not line.startswith("?"))
    return Section(f"Change {draft.path}:", marked, is_diff=True)


def _write(drafts: list[Draft]) -> list[Draft]:
    for draft in drafts:
        with os_errors("system", f"cannot write {draft.path}"):
            mode = 0o644 if draft.old is None else draft.path.stat().st_mode
        system.write(draft.path, draft.new, mode)
    return drafts
