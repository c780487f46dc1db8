"""zino-host's part in `status` and `doctor`. It has none until root has listed something."""

import os

from zino_common import api
from zino_common.api import Check
from zino_common.policy.callers import Caller, identify
from zino_common.root import location
from zino_common.root.requests import Listing

from ..authority.tokens import Tokens
from ..services.host import Host

_NAME = "zino-host"


async def status(host: Host, caller: Caller) -> api.ServiceStatus | None:
    if not host.is_in_use:
        return None
    listed = await host.listed_for(caller)
    problem = listed.failure
    if listed.listing.problems:
        problem = "root's files have mistakes, which `zino-cli host` names"
    return api.ServiceStatus("host", "down" if listed.failure else "idle", None, problem)


async def checks(host: Host, tokens: Tokens, caller: Caller) -> list[Check]:
    """Root hears also of each user who has paired a chat account."""
    if not host.is_in_use:
        return []
    listed = await host.listed_for(caller, fresh=True)
    if listed.failure:
        return [Check(_NAME, False, listed.failure, "sudo systemctl restart zino-host.socket")]
    found = [Check(_NAME, True, f"it answers as {listed.listing.host}")]
    fix = "correct the file; until then nothing in it counts"
    found += [Check(_NAME, False, problem, fix) for problem in listed.listing.problems]
    chats, has_approvers = await tokens.of_chats(), False
    for user in sorted({caller.user, *(token.user for token in chats if caller.administers)}):
        listing = (await host.listed_for(await identify(user))).listing
        found += _of_approvers(user, listing, [str(t.chat) for t in chats if t.user == user])
        has_approvers |= bool(listing.approvers)
    if has_approvers and not os.path.exists(key := location.bridge_key()):
        detail = f"{key} is missing, so no yes from a chat counts"
        found.append(Check(_NAME, False, detail, "sudo zino-cli bridge add"))
    return found


def _of_approvers(user: str, listing: Listing, paired: list[str]) -> list[Check]:
    found = []
    for account in listing.approvers:
        if account not in paired:
            detail = f"root trusts {account} to say yes for {user}, but it isn't paired with them"
            deny = f"sudo zino-cli host deny approvers --account {account} --user {user}"
            found.append(Check.warn(_NAME, detail, f"pair it, or run: {deny}"))
    asks = listing.any_plan or any(action.ask for action in listing.actions)
    if asks and paired and not listing.approvers:
        detail = f"no chat account of {user}'s may say yes to what root has listed"
        found.append(Check.warn(_NAME, detail, f"sudo zino-cli host allow approvers --user {user}"))
    return found
