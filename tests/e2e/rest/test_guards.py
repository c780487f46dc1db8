"""Logins, limits and the shape of errors."""

import subprocess
import sys

import pytest

from support.rest import Rest
from support.zino import eventually
from zino_rest.routes import ROUTES

OWN_PAGE = {"X-Zino-Request": "1"}


def refusal(response):
    error = response.json()["error"]
    assert set(error) == {"code", "message", "type", "param"}
    return response.status_code, error["code"]


def test_no_route_works_without_a_login(rest):
    with rest.client() as stranger:
        for route in ROUTES:
            if (route.method, route.path) not in [
                ("POST", "/v1/session"),
                ("DELETE", "/v1/session"),
            ]:
                response = stranger.request(route.method, route.path, params={"token": rest.token})
                assert refusal(response) == (401, "unauthorized"), route.path


def test_a_cookie_serves_only_our_own_page_and_ends_with_the_logout(rest):
    with rest.client() as browser:
        assert browser.post("/v1/session", json={"token": rest.token}).status_code == 403
        login = browser.post("/v1/session", json={"token": rest.token}, headers=OWN_PAGE)
        cookie = login.headers["Set-Cookie"]
        assert "HttpOnly" in cookie and "SameSite=Strict" in cookie and rest.token not in cookie
        assert browser.get("/v1/session").json() == {"user": rest.zino.op("status")["user"]}
        assert browser.put("/v1/preferences", headers=OWN_PAGE).status_code == 200
        assert refusal(browser.put("/v1/preferences")) == (403, "forbidden")
        assert browser.get("/v1/status", headers={"Sec-Fetch-Site": "same-site"}).status_code == 403
        browser.delete("/v1/session", headers=OWN_PAGE)
        assert (
            browser.get("/v1/status", headers={"Cookie": cookie.split(";")[0]}).status_code == 401
        )


def test_revoking_a_token_ends_its_cookie(rest):
    with rest.client() as browser:
        browser.post("/v1/session", json={"token": rest.new_token("brief")}, headers=OWN_PAGE)
        assert browser.get("/v1/status").status_code == 200
        rest.zino.op("token.revoke", name="brief")
        assert refusal(browser.get("/v1/status")) == (401, "unauthorized")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "other.example"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Host": "[::1]:80"}, 200),
        ({"Host": "ZINO.example", "Origin": "https://zino.example"}, 200),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "https://chat.example"}, 200),
    ],
)
def test_host_and_origin_are_checked(rest, headers, status):
    assert rest.http.get("/v1/status", headers=headers).status_code == status


def test_an_allowed_site_may_send_a_token_but_no_cookie(rest):
    asked = {"Origin": "https://chat.example", "Access-Control-Request-Headers": "authorization"}
    headers = rest.http.options("/v1/models", headers=asked).headers
    assert headers["Access-Control-Allow-Headers"] == "authorization"
    assert "Access-Control-Allow-Credentials" not in headers


@pytest.mark.parametrize(
    ("line", "body", "expected"),
    [
        ("GET /v1/nothing", b"", (404, "not_found")),
        ("PATCH /v1/notes", b"", (405, "method_not_allowed")),
        ("POST /v1/notes", b"[]", (400, "bad_request")),
        ("POST /v1/notes", b"{nope", (400, "bad_request")),
        ("POST /v1/notes", b'{"text": "a", "user": "root"}', (400, "bad_request")),
        ("POST /v1/turns", b'{"message": "a", "attachments": ["a"]}', (400, "bad_request")),
        ("GET /v1/usage?days=many", b"", (400, "bad_request")),
        pytest.param("POST /v1/notes", b'{"a":' * 50_000, (400, "bad_request"), id="deep"),
        pytest.param("POST /v1/notes", [b" " * 2**20] * 13, (413, "too_large"), id="chunked"),
    ],
)
def test_errors_have_one_shape(rest, line, body, expected):
    assert refusal(rest.http.request(*line.split(), content=body)) == expected


@pytest.mark.parametrize("header", ["Expect", "Content-Encoding"])
def test_a_header_that_cannot_be_honoured_is_refused(rest, header):
    response = rest.http.put("/v1/preferences", headers={header: "gzip"})
    assert refusal(response) == (400, "bad_request")


def test_a_body_cannot_choose_another_operation(rest):
    answer = rest.http.post("/v1/turns/x/cancel", json={"op": "token.list"})
    assert answer.json() == {"turn_ids": []}


def test_broken_http_is_refused_without_repeating_a_token(rest):
    with rest.raw(f"GET / HTTP/1.1\r\nAuthorization Bearer {rest.token}\r\n\r\n".encode()) as sent:
        answer = sent.makefile().read()
    assert '"code": "bad_request"' in answer
    assert rest.token not in answer + rest.log


@pytest.fixture(scope="module")
def strict(_served):
    prelude = "import zino_rest.connection; zino_rest.connection.PATIENCE = 0.5"
    with Rest(_served.zino, prelude=prelude) as rest:
        yield rest


@pytest.mark.parametrize(
    ("ending", "answer"), [("", ""), ("Content-Length: 9\r\n\r\n{", "too_slow")]
)
def test_a_slow_client_is_dropped(strict, ending, answer):
    head = f"POST /v1/notes HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {strict.token}\r\n"
    with strict.raw((head + ending).encode()) as sent:
        assert answer in sent.makefile().read()


def test_a_client_that_stops_reading_is_dropped(rest, strict, channel):
    path, size = f"/v1/channels/{channel}/file?path=big", 20_000_000
    assert rest.http.put(path, content=bytes(size)).is_success
    head = f"GET {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {strict.token}"
    with strict.raw(f"{head}\r\n\r\n".encode()) as sent:
        assert sent.recv(12) == b"HTTP/1.1 200"

        def dropped():
            try:
                sent.send(b"\r\n")
            except ConnectionError:
                return True

        eventually(dropped)


def test_each_token_has_a_rate_and_guessing_shuts_out_nobody_who_is_in(_served):
    with Rest(_served.zino, "--rate", "3") as rest, rest.client(rest.new_token()) as busy:
        assert rest.http.get("/v1/status").status_code == 200
        assert [busy.get("/v1/status").status_code for _ in range(4)] == [200, 200, 200, 429]
        assert int(busy.get("/v1/status").headers["Retry-After"]) > 0
        wrong = ({"Authorization": f"Bearer zino_{number}"} for number in range(30))
        statuses = [rest.http.get("/v1/status", headers=each).status_code for each in wrong]
        assert statuses[:20] == [401] * 20 and 429 in statuses
        assert rest.http.get("/v1/status").status_code == 200


def test_an_address_in_use_is_named(rest):
    command = [sys.executable, "-m", "zino_rest", "--listen", f"127.0.0.1:{rest.port}"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert f"cannot listen on 127.0.0.1:{rest.port}" in done.stderr
