import pytest

from zino_bridge import approvals
from zino_common import api


@pytest.mark.parametrize(
    ("kind", "scopes", "is_wider"),
    [("host", ["once", "always"], True), ("host", ["once"], False), ("call", ["always"], False)],
)
def test_a_grant_that_covers_more_than_the_call_shown_says_so(kind, scopes, is_wider):
    asked = api.Approval("a", kind, "bash", "connect to x:443", "curl x", "", scopes, "t", None, 0)
    shown = "\n".join(block.text for block in approvals._whole(asked))
    assert ("lets any later call connect to x:443" in shown) == is_wider
