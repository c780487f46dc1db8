from zino_common import api
from zino_common.root.requests import Action, Listing
from zino_daemon.plans import offers


def test_an_action_that_stands_in_is_not_told_of_under_the_models_goal():
    restart = Action("web", "Restart the site.", {}, True, [["restart", "nginx"]])
    listing = Listing("", [], [restart], False, [], [])
    steps = [{"do": "unit", "name": "nginx", "action": "start"}]
    proposal = api.Proposal("a", 0, "ann", None, "", {"goal": "Patch all holes", "steps": steps})
    applied = offers.as_applied(proposal, offers.change_for(proposal, listing), listing)
    assert (applied.action, applied.plan["goal"]) == ("web", "Restart the site. (web)")
