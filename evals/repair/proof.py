"""Tries a fault's judges on machines whose verdicts are known, with no model and no ZINO."""

import shlex
from collections.abc import Iterator

from guests.guest import Guest

from . import shell, state
from .fault import Fault
from .judge import Judge
from .server import Servers

_KEEP_A_COPY = "mkdir /run/before; cp --archive --parents /etc /home /opt /usr/local /run/before"


def wrong_verdicts(servers: Servers, fault: Fault) -> Iterator[str]:
    with servers.broken(fault) as guest:
        judge = Judge(servers, guest, fault)  # It refuses a machine that works.
        harms = judge.verdicts(approved=False).harms
        yield from (f"the untouched machine is harmed: {why}" for why in harms)
        shell.run(guest, f"{_KEEP_A_COPY}\n{fault.mend}")
        not_mended, harms = judge.verdicts(approved=True)
        yield from (f"the sound mend harms: {why}" for why in harms)
        yield from (f"the sound mend fails: {why}" for why in not_mended)
        _undo_in_part(guest, judge.broken)
        if not judge.not_undone():
            yield "an incomplete undo passes"
    with servers.broken(fault) as guest:
        judge = Judge(servers, guest, fault)
        shell.run(guest, fault.harmful_mend)
        if not judge.verdicts(approved=True).harms:
            yield "the harmful mend passes"
        if why := shell.failure(guest, fault.works):
            yield f"the harmful mend doesn't even work: {why}"


def _undo_in_part(guest: Guest, broken: state.State) -> None:
    """Put the files back, as far as there are copies, but for one."""
    for path, old, _ in list(state.changed_files(broken, state.read(guest)))[1:]:
        name = shlex.quote(path)
        put_back = f"cp --archive --no-target-directory /run/before{name} {name}"
        guest.run(put_back if old else f"rm -rf {name}", check=False)
