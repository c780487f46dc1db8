"""What the end of one login does to its requests, and to other logins."""

import httpx
import pytest

from support.rest import Rest

OWN_PAGE = {"X-Zino-Request": "1"}


def test_a_client_that_keeps_trying_a_revoked_token_does_not_shut_out_its_successor(_served):
    with Rest(_served.zino) as rest, rest.client(rest.new_token("leaked")) as old:
        rest.zino.op("token.revoke", name="leaked")
        assert {old.get("/v1/status").status_code for _ in range(30)} == {401, 429}
        assert rest.http.get("/v1/status").status_code == 200


def test_logging_out_ends_the_streams_of_that_cookie_alone(rest, channel):
    path = f"/v1/channels/{channel}/events"
    with rest.client() as browser, rest.events(path) as other:
        browser.post("/v1/session", json={"token": rest.token}, headers=OWN_PAGE)
        with browser.stream("GET", path) as stream:
            lines = stream.iter_lines()
            assert "watching" in next(lines)
            browser.delete("/v1/session", headers=OWN_PAGE)
            rest.zino.ask("After the logout.", channel_id=channel)
            with pytest.raises(httpx.TransportError):
                next(filter(None, lines))
        assert [next(other)["type"] for _ in "12"] == ["watching", "began"]
