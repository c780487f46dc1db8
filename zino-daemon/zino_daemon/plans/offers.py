"""What a chat account can be offered for a proposal, by root's listing; or why nothing."""

import os
from dataclasses import replace

from zino_common import api
from zino_common.errors import ZinoError
from zino_common.root import actions, location
from zino_common.root.requests import Change, Listing

from ..services.host import Listed


def require_approver(listed: Listed, user: str, account: str) -> None:
    if listed.failure:
        raise ZinoError("unavailable", listed.failure)
    location.require_installed()
    if not (listed.listing.any_plan or listed.listing.actions):
        problem = f"root has listed nothing that {user} may apply from a chat"
        raise ZinoError("forbidden", f"{problem}; {_to_allow('plans', user)}")
    if account not in listed.listing.approvers:
        problem = f"root has not listed {account} as an account whose yes counts for {user}"
        raise ZinoError("forbidden", f"{problem}; {_to_allow('approvers', user)}")
    if not os.path.exists(location.bridge_key()):
        problem = f"zino-host can't check a yes, as {location.bridge_key()} is missing"
        raise ZinoError("config", f"{problem}; `sudo zino-cli bridge add` writes it")


def change_for(proposal: api.Proposal, listing: Listing) -> Change:
    """Unless any plan is allowed, an action that does the same stands in for a plan."""
    from zino_plans.plan import read

    if proposal.action:
        return actions.change(actions.named(listing.actions, proposal.action), proposal.parameters)
    if listing.any_plan:
        return Change(proposal.plan)
    plan = read(proposal.plan)
    steps = [(str(step.action or step.do), step.name) for step in plan.steps]
    if not plan.reload and (same := actions.same_as(listing.actions, steps)):
        return same
    problem = "root lets a chat apply only the actions that it has listed, and this plan is none"
    raise ZinoError("forbidden", f"{problem}; {_to_allow('plans', proposal.user)}")


def as_applied(proposal: api.Proposal, change: Change, listing: Listing) -> api.Proposal:
    """An action that stands in is judged, recorded and told of as itself, whatever the goal was."""
    if not change.action:
        return proposal
    plan = actions.as_plan(actions.named(listing.actions, change.action), change)
    return replace(proposal, plan=plan, action=change.action, parameters=change.parameters)


def _to_allow(what: str, user: str) -> str:
    return f"root can change that with `sudo zino-cli host allow {what} --user {user}`"
