"""Find why a unit failed, or list, show or pick up what OnFailure= found."""

import argparse
import re
from dataclasses import asdict

from zino_common.errors import ZinoError, brief

from .. import exits, turn
from ..admin import diagnoses, on_failure
from ..admin.diagnoses import Diagnoses, Diagnosis
from ..terminal.output import sanitize, shortened, show, table, when
from ..user_files import inputs
from .ask import add_turn_options
from .parser import Parser, duration

_UNIT = re.compile(r"[\w:.@\\-]{1,255}", re.ASCII)
_SUFFIX = re.compile(r"\.(service|socket|target|device|(auto)?mount|swap|timer|path|slice|scope)$")
_PICK_UP = "Check whether this diagnosis still holds, and help me fix the unit."
_USAGE = """%(prog)s [OPTION...] UNIT [MESSAGE...]
       %(prog)s [OPTION...] [--list [UNIT]]
       %(prog)s [OPTION...] --show UNIT|NUMBER
       %(prog)s [OPTION...] --pick-up UNIT|NUMBER [MESSAGE...]"""


def diagnose_command(parser: Parser) -> int:
    parser.usage = _USAGE
    add = parser.add
    add("unit", nargs="?", metavar="UNIT", help="such as nginx or backup.timer")
    add("message", nargs="*", metavar="MESSAGE", help="what else to say")
    action = parser.add_mutually_exclusive_group().add_argument
    action("--list", action="store_true", help="list what OnFailure= found (the default)")
    action("--show", action="store_true", help="print the unit's latest diagnosis")
    action("--pick-up", action="store_true", help="go on from it, in a channel of your own")
    action("--on-failure", action="store_true", help="what zino-diagnose@.service runs")
    add("-c", "--channel", metavar="NAME", help="default: diagnose-UNIT")
    add("--store", default=diagnoses.FOLDER, metavar="FOLDER", help="default: %(default)s")
    often = "with --on-failure: how often at most for one unit (default: %(default)s)"
    many = "with --on-failure: how many at most for all units (default: %(default)s)"
    add("--every", type=duration, default="1h", metavar="DURATION", help=often)
    add("--per-hour", type=_count, default=6, metavar="N", help=many)
    add_turn_options(parser)
    options = parser.parse()
    store, given = Diagnoses(options.store), options.unit
    message = inputs.message(options.message).strip()
    if message and (options.list or options.show or options.on_failure):
        raise ZinoError("usage", "give one unit, and no message")
    if options.here:
        raise ZinoError("usage", "--here doesn't go with diagnose")
    if given is None and (options.show or options.pick_up or options.on_failure):
        raise ZinoError("usage", "name a unit; `zino-cli diagnose --list` shows those diagnosed")
    if options.list or given is None:
        unit = given and _unit(given)
        return _list([d for d in store.all() if unit in (None, d.unit)], options.json)
    if options.on_failure:
        return on_failure.run(options.socket, store, _unit(given), options.every, options.per_hour)
    if options.show:
        found = _find(store, given)
        show(options.json, asdict(found), sanitize(_as_text(found)))
        return exits.OK
    if options.pick_up:
        found = _find(store, given)
        return _send(options, found.unit, message or _PICK_UP, _as_text(found))
    unit = _unit(given)
    return _send(options, unit, f"{on_failure.question(unit)}\n\n{message}".strip())


def _send(options: argparse.Namespace, unit: str, message: str, quoted: str = "") -> int:
    """What is quoted counts as outside content, as piped input does."""
    options.agent = options.agent or on_failure.AGENT
    channel = options.channel or on_failure.channel(unit)
    return turn.send(options, message, channel, quoted)


def _list(found: list[Diagnosis], as_json: bool) -> int:
    def gist(diagnosis: Diagnosis) -> str:
        line = f"({diagnosis.error})" if diagnosis.error else diagnosis.text.partition("\n")[0]
        return shortened(line, 100)

    rows = [(d.number, when(d.time), d.unit, gist(d)) for d in found]
    said = table(("NUMBER", "TIME", "UNIT", "FOUND"), rows)
    show(as_json, {"diagnoses": list(map(asdict, found))}, said)
    return exits.OK


def _find(store: Diagnoses, given: str) -> Diagnosis:
    unit = _unit(given)
    for diagnosis in reversed(store.all()):
        if diagnosis.unit == unit or str(diagnosis.number) == given:
            return diagnosis
    advice = "`zino-cli diagnose` lists them, and `zino-cli diagnose UNIT` looks now"
    raise ZinoError("not_found", f"there is no diagnosis of {brief(given)}; {advice}")


def _as_text(diagnosis: Diagnosis) -> str:
    head = f"Diagnosis {diagnosis.number}, of {diagnosis.unit}, which failed {when(diagnosis.time)}"
    caveat = diagnosis.error and f"Not to be relied on: {diagnosis.error}"
    return "\n\n".join(filter(None, (head, caveat, diagnosis.text)))


def _unit(name: str) -> str:
    if not _UNIT.fullmatch(name):
        raise ZinoError("usage", f"{brief(name)} is no unit's name, such as nginx.service")
    return name if _SUFFIX.search(name) else f"{name}.service"


def _count(text: str) -> int:
    if not (re.fullmatch(r"[0-9]{1,3}", text) and 1 <= int(text) <= diagnoses.KEPT):
        raise argparse.ArgumentTypeError(f"{text!r} is no number from 1 to {diagnoses.KEPT}")
    return int(text)
