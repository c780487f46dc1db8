"""The web page, in Chromium. A console error or a request to another origin fails any test."""

import base64
import re
import shutil
import threading

import pytest
from playwright.sync_api import expect, sync_playwright

from support.model import Model, Say, Think, bash, call, text_of
from support.rest import Rest
from support.zino import PATIENCE, Zino
from zino_rest import page as served

PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>"

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")
def _own():
    with Zino(Model(), policy={"rules": [{"action": "ask", "tool": ["write"]}]}).running() as zino:
        yield zino


@pytest.fixture
def zino(_own):
    _own.model.reset()
    return _own


@pytest.fixture(scope="module")
def rest(_own):
    with Rest(_own, "--rate", "9999") as rest:
        yield rest


@pytest.fixture(scope="module")
def browser():
    assert shutil.which("chromium"), "install Debian's chromium"
    assert served.missing() is None
    with sync_playwright() as playwright:
        # With no graphics card, Chromium would imitate one.
        options = {"executable_path": shutil.which("chromium"), "args": ["--disable-gpu"]}
        browser = playwright.chromium.launch(**options)
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def context(browser, rest):
    return browser.new_context(base_url=rest.url, reduced_motion="reduce")


@pytest.fixture
def stranger(context, rest):
    """A page that has not logged in."""
    context.clear_cookies()
    page = context.new_page()
    page.set_default_timeout(PATIENCE * 1000)
    page.faults = faults = []
    page.expected = []
    page.on("console", lambda line: line.type == "error" and faults.append(line.text))
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("dialog", lambda dialog: (faults.append("a script ran"), dialog.dismiss()))
    page.on("request", lambda r: r.url.startswith(f"{rest.url}/") or faults.append(r.url))
    yield page
    page.evaluate("localStorage.clear()")
    page.close()
    assert [fault for fault in faults if not any(each in fault for each in page.expected)] == []


@pytest.fixture
def page(stranger, rest):
    stranger.request.post(
        "/v1/session", data={"token": rest.token}, headers={"X-Zino-Request": "1"}
    )
    stranger.add_init_script("localStorage['zino.v1.login'] = 'yes'")
    stranger.goto("/")
    return stranger


def log_in(page, token):
    page.goto("/")
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")


def enter(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def visit(page, name):
    page.get_by_role("link", name=name, exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(name)


def finished(page):
    expect(page.locator(".turn").last.get_by_role("button", name="Fork")).to_be_visible()


def refused(page, status):
    """Chromium logs each refusal as an error: this one was expected."""
    assert [f"status of {status}" in fault for fault in page.faults] == [True]
    page.faults.clear()


def test_what_undo_cannot_restore_is_shown_above_the_call(zino, page):
    seen = threading.Event()  # Or the turn could end before the page has seen it live.
    zino.model.script(bash("truncate -s 300M huge"), "Made.", bash("rm huge"), Say([seen, "Gone."]))
    enter(page, "Message", "Make it.")
    finished(page)
    enter(page, "Message", "Remove it.")
    expect(page.locator(".steps > .notice:has(+ .call)")).to_contain_text("without undo for huge")
    seen.set()


def test_only_a_good_token_logs_in_and_scripts_never_see_it(stranger, rest):
    page = stranger
    log_in(page, "zino_" + "0" * 64)
    expect(page.get_by_role("alert")).to_contain_text("token")
    refused(page, 401)
    enter(page, "Token", f" {rest.token} ")
    expect(page.get_by_label("Message")).to_be_focused()
    assert rest.token not in page.evaluate("document.cookie + JSON.stringify(localStorage)")
    press(page, "Log out")
    expect(page.get_by_label("Token")).to_be_visible()
    assert page.context.cookies() == []


def test_calls_reasoning_and_sub_agents_fold_open(page, zino):
    followed = threading.Event()  # Or the turn could end before the page has seen it live.
    zino.model.script(
        Say([Think("Let me count."), followed, bash("echo $((6 * 7))")]),
        call("delegate", task="Check it."),
        "It holds.",
        "It is **42**.\n\n```python\nreturn 42\n```",
    )
    enter(page, "Message", "Six times seven?")
    expect(page.locator(".thought")).to_be_attached()
    followed.set()
    finished(page)
    expect(page.locator(".child")).to_contain_text("It holds.")
    for _ in "live", "from the history":
        expect(page.locator(".markdown strong")).to_have_text("42")
        expect(page.locator(".hljs-keyword")).to_have_text("return")
        expect(page.locator(".thought")).to_contain_text("Let me count.")
        expect(page.locator(".output").first).to_be_hidden()
        page.locator(".call summary").first.press("Enter")
        expect(page.locator(".output").first).to_contain_text("42", use_inner_text=True)
        expect(page.get_by_role("link", name="six-times-seven", exact=True)).to_be_visible()
        page.reload()


def test_an_approval_shows_its_diff_and_outlasts_a_reload(page, zino):
    zino.model.script(
        call("ask_user", question="Which tea?"),
        call("delegate", task="Note it."),
        call("write", path="no.txt", content="coffee\n"),
        "I may not.",
        call("write", path="tea.txt", content="sencha\n"),
        "Written.",
    )
    enter(page, "Message", "Note my tea")
    enter(page, "Your answer", "Sencha, please")
    expect(page.locator(".approval .added")).to_have_text("+coffee")
    assert "Sencha, please" in text_of(zino.model.requests[1]["messages"][-1])
    press(page, "Deny")
    expect(page.locator(".approval .added")).to_have_text("+sencha")
    page.reload()
    press(page, "Allow once")
    finished(page)
    expect(page.locator(".approval")).to_have_count(0)

    def files():
        return [file["path"] for file in zino.op("file.list", channel_id="note-my-tea")["files"]]

    assert files() == ["tea.txt"]
    press(page, "Changes")
    press(page, "Undo these changes")
    expect(page.get_by_text("Undid the changes to 1 file.")).to_be_visible()
    assert files() == []


def test_a_reload_picks_the_stream_up_and_a_turn_is_steered_and_stopped(page, zino):
    first, second = threading.Event(), threading.Event()
    zino.model.script(Say(["Before, ", first, "and after."]), Say(["Endless, ", second]))
    enter(page, "Message", "Go slowly")
    expect(page.locator(".markdown")).to_have_text("Before,")
    page.get_by_label("Message").fill("A draft")
    page.reload()
    expect(page.locator(".markdown")).to_have_text("Before,")
    page.get_by_label("Message").press("Enter")
    expect(page.locator(".message").last).to_have_text("A draft")
    first.set()
    expect(page.locator(".markdown")).to_have_text(re.compile("Before, and after.*Endless,", re.S))
    press(page, "Stop")
    expect(page.locator(".notice")).to_have_text("Stopped.")
    expect(page.locator(".message")).to_have_text(["Go slowly", "A draft"])
    expect(page.locator(".markdown").first).to_have_text("Before, and after.")
    assert "A draft" in text_of(zino.model.messages[-1])
    second.set()


def test_hostile_markup_stays_text_and_only_workspace_pictures_load(page, zino):
    elsewhere = f"127.0.0.1:{zino.model.port}"
    answer = [
        MARKUP,
        f"Inline <b>bold</b> <style>*{{display:none}}</style> <iframe src=//{elsewhere}/a>",
        f"![remote](http://{elsewhere}/b.png) ![bare](//{elsewhere}/c.png) ![api](/v1/status)",
        '[script](javascript:alert(3)) [data](data:text/html,x) [home](#/settings "a\\" b=\\"c")',
        f"```html\n{MARKUP}\n```",
        "![mine](attachments/my%20dot.png) ![too](</workspace/attachments/my dot.png>)",
    ]
    zino.model.script(bash(f"echo '{MARKUP}'"), "\n\n".join(answer))
    picture = {"name": "my dot.png", "mimeType": "image/png", "buffer": PIXEL}
    page.locator("input[type=file]").set_input_files(picture)
    enter(page, "Message", MARKUP)
    finished(page)
    turn = page.locator(".turn")
    expect(turn.locator(".markdown img")).to_have_count(2)
    for image in turn.locator(".markdown img").all():
        expect(image).to_have_js_property("naturalWidth", 1)
    for place in ".message", ".output", ".markdown p", ".code":
        expect(turn.locator(place).first).to_contain_text(MARKUP)
    expect(turn.locator("script, style, iframe, b")).to_have_count(0)
    expect(turn.locator(".markdown a:not(:has(img))")).to_have_text(
        ["[Picture not loaded: remote]"]
    )
    assert zino.model.visits == []
    assert "data:image/png" in str(zino.model.requests[0])


def test_a_narrowed_token_chats_in_its_channel(stranger, rest, zino):
    page = stranger
    log_in(page, rest.new_token(scopes=["read", "chat"], channels=["kiosk"]))
    visit(page, "Usage")
    expect(page.locator(".problem")).to_have_count(3)
    page.goto("/#/chat/kiosk")
    enter(page, "Message", "Hello")
    expect(page.locator(".markdown")).to_have_text("OK.")
    expect(page.locator(".banner")).to_be_empty()
    page.expected.append("status of 403")  # The page polls, so more may come until it is closed.


def test_the_policy_refuses_markup_from_a_string(stranger):
    page = stranger
    page.goto("/")
    written = "() => { try { document.body.innerHTML = '<p>' } catch (e) { return e.name } }"
    assert page.evaluate(written) == "TypeError"
    page.faults[:] = [fault for fault in page.faults if "TrustedHTML" not in fault]


def test_without_the_libraries_answers_are_plain_text(stranger, rest, zino, monkeypatch, tmp_path):
    monkeypatch.setattr(served, "_SHARE", tmp_path)
    assert "apt install libjs-marked node-dompurify libjs-highlight.js" in served.missing()
    stranger.route("**/lib/*", lambda route: route.fulfill(content_type="text/javascript"))
    log_in(stranger, rest.token)
    zino.model.script(f"**Plain** {MARKUP}")
    enter(stranger, "Message", "No libraries")
    expect(stranger.locator(".markdown")).to_have_text(f"**Plain** {MARKUP}")
    expect(stranger.get_by_text("install libjs-marked")).to_be_visible()


def test_notes_rules_memories_and_documents_are_edited(page, zino):
    visit(page, "Memory")
    enter(page, "A new note", "I live in Oslo.")
    press(page.locator("li", has_text="I live in Oslo."), "Edit")
    page.get_by_role("dialog").get_by_role("textbox").fill("I live in Bergen.")
    press(page.get_by_role("dialog"), "Save")
    expect(page.locator("li", has_text="I live in")).to_have_text([re.compile("Bergen")])
    assert zino.op("note.list")["notes"] == ["I live in Bergen."]
    enter(page, "A new rule", "Write examples in C")
    press(page.locator("li", has_text="examples in C").first, "Edit")
    page.get_by_role("dialog").get_by_role("textbox").fill("Write examples in C++")
    press(page.get_by_role("dialog"), "Save")
    expect(page.get_by_text("Write examples in C++").first).to_be_visible()
    press(page, "Forget a text…")
    page.get_by_role("dialog").get_by_role("textbox").fill("bergen")
    press(page, "Show what would go")
    expect(page.get_by_role("dialog", name="This would go")).to_contain_text("I live in Bergen.")
    assert zino.op("note.list")["notes"] == ["I live in Bergen."]
    press(page, "Erase")
    expect(done := page.get_by_role("dialog", name="Forgotten")).to_contain_text("from 1 place")
    press(done, "Close")
    assert zino.op("note.list")["notes"] == []
    press(page, "Remove rule 1")
    expect(page.get_by_text("No rules yet.")).to_be_visible()
    enter(page, "A fact to remember", "The boat is called Tern.")
    press(page.locator("li", has_text="Tern"), "Delete this memory")
    press(page, "Delete")
    expect(page.get_by_text("Tern.")).to_have_count(0)

    visit(page, "Knowledge")
    files = {"kettle.txt": b"Descale it monthly.", "odd.exe": b"\0"}
    page.locator("input[type=file]").set_input_files(
        [{"name": name, "mimeType": "text/plain", "buffer": data} for name, data in files.items()]
    )
    expect(page.locator("li", has_text="kettle.txt")).to_contain_text("1 passage")
    expect(page.locator(".problem")).to_contain_text("odd.exe was skipped")
    refused(page, 422)


def test_a_chat_follows_its_channel_when_the_name_is_forgotten(page, zino):
    enter(page, "Message", "My PIN is qz4711")
    finished(page)
    zino.model.script(call("memory_forget", text="qz4711"), "Done.")
    enter(page, "Message", "Forget my PIN")
    page.get_by_role("button", name="Allow").first.click()
    expect(page).to_have_url(re.compile("my-pin-is-forgotten"))
    expect(page.get_by_text("My PIN is [forgotten]")).to_be_visible()
    expect(page.locator("body")).not_to_contain_text("qz4711")


def test_settings_go_with_a_message_and_grants_are_revoked(page, zino):
    visit(page, "Settings")
    page.get_by_label("Theme").select_option("dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(22, 25, 28)")
    page.get_by_label("Instructions").fill("Answer in Norwegian.")
    enter(page, "Temperature", "0.25")
    expect(page.get_by_text("Saved.")).to_be_visible()
    enter(page, "What to allow", "example.org")
    press(page, "Revoke")
    expect(page.get_by_text("example.org")).to_have_count(0)
    assert zino.op("grant.list")["grants"] == []
    enter(page, "A name or pattern", "node")
    expect(page.get_by_text("tool node")).to_be_visible()
    enter(page, "A name or pattern", "pyton")
    expect(page.get_by_text("did you mean 'python'?")).to_be_visible()
    visit(page, "New chat")
    zino.model.script(call("node", code="1"), "Greit.")
    enter(page, "Message", "Hei")
    press(page, "Deny")
    finished(page)
    assert "Answer in Norwegian." in text_of(zino.model.messages[0])
    assert zino.model.requests[-1]["temperature"] == 0.25


def test_a_job_runs_and_shows_in_usage_on_a_phone(page, zino):
    def go(name):
        press(page, "Menu")
        visit(page, name)

    page.set_viewport_size({"width": 360, "height": 700})
    go("Jobs")
    press(page, "New job")
    page.get_by_label("Message").fill("Any news?")
    page.get_by_role("combobox").select_option("every")
    page.get_by_label("Schedule", exact=True).fill("7d")
    enter(page, "Name", "news")
    zino.model.script(call("write", path="news.txt", content="None."), "No news.")
    press(page, "Trial")
    press(page, "Allow for this job")
    expect(page.locator("li .badge")).to_have_text("ok")
    press(page, "Pause")
    expect(page.get_by_text("paused")).to_be_visible()
    assert zino.op("job.show", name="news")["definition"]["every"] == "7d"
    go("Usage")
    expect(page.locator(".bar .in").last).to_be_visible()
    expect(page.get_by_role("row", name="job-news")).to_contain_text("22")
    expect(page.get_by_role("row", name="job-news")).to_contain_text("unknown")
    expect(page.get_by_text("Calls to scripted had no known price")).to_be_visible()
    assert page.locator(".body").evaluate("body => body.scrollWidth") == 360
    go("Health")
    expect(page.locator("li", has_text="rtr")).to_contain_text("running")


def test_editing_a_job_keeps_the_keys_that_the_form_lacks(page, zino):
    kept = {"look": ["disk_use"], "alert": True, "chat": True, "webhook": zino.model.url}
    kept |= {"webhook_headers": {"X-Pin": "quince"}, "webhook_template": "{{text}}"}
    zino.op("job.add", name="kept", definition={"message": "Look.", **kept})
    visit(page, "Jobs")
    page.locator("li", has_text="Looks: disk_use").get_by_role("button", name="Edit").click()
    page.get_by_label("Message").fill("Look again.")
    press(page, "Save")
    expect(page.locator("li", has_text="Look again.")).to_be_visible()
    assert zino.op("job.show", name="kept")["definition"].items() >= kept.items()
    zino.op("job.remove", name="kept")


def test_a_channel_is_found_renamed_and_deleted(page, zino):
    zino.ask("Tell me of puffins.", channel_id="birds/sea & 100%")
    enter(page, "Search chats", "puffins")
    page.get_by_role("main").get_by_role("link", name="birds/sea & 100%").click()
    expect(page.locator(".message")).to_have_text("Tell me of puffins.")
    press(page, "Channel menu")
    press(page, "Rename")
    enter(page, "New name", "auks")
    expect(page.get_by_role("heading", level=1)).to_have_text("auks")
    press(page, "Channel menu")
    press(page, "Delete")
    press(page.get_by_role("dialog", name="Delete the channel?"), "Delete")
    expect(page.get_by_role("heading", level=1)).to_have_text("New chat")
    assert "auks" not in str(zino.op("channel.list"))


def test_a_turn_is_shown_whole_after_the_daemon_restarts(page, zino):
    held = threading.Event()
    zino.model.script(bash("echo early"), Say(["Half, ", held]), "All of it.")
    enter(page, "Message", "Outlast a restart")
    expect(page.locator(".markdown")).to_have_text("Half,")
    zino.stop()
    zino.start()
    held.set()
    finished(page)
    expect(page.locator(".markdown")).to_have_text("All of it.")
    expect(page.locator(".output")).to_contain_text("early")
    page.faults[:] = [fault for fault in page.faults if "status of 503" not in fault]
