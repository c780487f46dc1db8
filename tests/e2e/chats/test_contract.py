"""What the bridge's core may expect of every service."""

import importlib
import traceback

import pytest

from support.chats import NO, YES, Driver
from support.network import dead_url
from zino_bridge.service import Block, Trouble
from zino_bridge.splitting import split

TOKENS = {"telegram": "12:sesame", "matrix": "syt_sesame", "ntfy": "tk_" + "sesame".ljust(29, "0")}
SERVERS = {"telegram": "bot_api", "matrix": "synapse", "ntfy": "ntfy_server"}
pytestmark = pytest.mark.timeout(600)  # The first test installs its server.


@pytest.fixture(params=TOKENS)
def service(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["telegram", "matrix"])
def conversing(request):
    return request.getfixturevalue(request.param)


def test_a_persons_words_arrive_in_order_and_its_own_never(service):
    assert service.connect()
    service.person.say("één <b>")
    service.tell(service.chat, "the bridge's own", YES)
    service.person.say("two")
    first, second = service.hear("two")
    assert (first.kind, first.text, first.chat) == ("message", "één <b>", service.chat)
    assert first.sender == second.sender != "" and first.event_id != second.event_id
    assert first.is_addressed and not first.is_group


def test_what_was_not_stored_comes_again_and_what_was_does_not(service):
    stored = service.cursor
    service.person.say("one")
    (first,) = service.hear()
    service.restart()
    service.cursor = stored
    assert service.hear() == [first]
    service.restart()
    service.person.say("two")
    assert [event.text for event in service.hear("two")] == ["two"]


def test_a_button_gives_its_value_even_after_a_restart(service):
    service.person.say("hello again")
    (hello,) = service.hear()
    message = service.tell(service.chat, "Apply?", YES, NO)
    service.restart()
    service.person.press(service.person.wait("Apply?"), "No")
    (choice,) = service.hear()
    assert (choice.kind, choice.text) == ("choice", NO.value)
    assert (choice.chat, choice.sender) == (hello.chat, hello.sender)
    assert choice.about in (message, None) and service.is_authentic(choice.chat)
    service.acknowledge(choice, "😀" * 300)
    assert "😀" in str(getattr(service, "answers", None) or service.person.seen[-1].text)


def test_what_is_verbatim_arrives_as_it_is(service):
    plan = '  + a <b>&amp; **c** `d` [e](http://f.test) @room \\n\n```\n\n- 😀 "x"'
    blocks = [Block("markdown", "```\nunclosed <pre>"), Block("verbatim", plan)]
    assert service.fits(blocks, [YES])
    service.send(service.chat, blocks, [YES], "key")
    assert plan in service.person.wait("unclosed").text


@pytest.mark.parametrize("word", ["😀<", '"\\'])
def test_the_longest_text_that_fits_is_delivered(service, word):
    text = word * 20_000
    assert not service.fits([Block("verbatim", text)], [YES, NO])
    part = split(text, lambda part: service.fits([Block("verbatim", part)], [YES, NO]))[0]
    service.tell(service.chat, part, YES, NO, kind="verbatim")
    assert len(part) > 1000 and part in service.person.wait(word).text


def test_too_many_buttons_do_not_fit(service):
    assert service.fits([Block("plain", "?")], [YES] * service.max_buttons)
    assert not service.fits([Block("plain", "?")], [YES] * (service.max_buttons + 1))


@pytest.mark.parametrize("name", TOKENS)
def test_a_wrong_token_or_a_dead_server_loses_no_message_and_tells_no_token(name, request):
    module = importlib.import_module(f"zino_bridge.services.{name}")
    with dead_url() as dead:
        for url in (request.getfixturevalue(SERVERS[name]).url, dead):
            with Driver(module, module.Settings(url), TOKENS[name]) as service:
                for attempt in (service.connect, service.step):
                    with pytest.raises(Trouble, match=r"127\.0\.0\.1") as caught:
                        attempt()
                    assert caught.value.unsent and not caught.value.lasting
                    assert "sesame" not in "".join(traceback.format_exception(caught.value))


def test_a_settled_message_has_its_new_text_and_no_buttons(conversing):
    message = conversing.tell(conversing.chat, "Apply?", YES, NO)
    for _ in range(2):
        conversing.settle(conversing.chat, message, [Block("plain", "Applied.")], "key")
    (sent,) = conversing.person.seen
    assert (sent.text, sent.buttons, sent.edits) == ("Applied.", {}, 1)


def test_a_file_comes_in_with_its_caption_and_goes_out(conversing, tmp_path):
    content = bytes(range(256)) * 1000
    conversing.person.send_file("ä b.bin", content, "application/x-thing", caption="look")
    (event,) = conversing.hear()
    (file,) = event.attachments
    assert (event.text, file.name, file.size) == ("look", "ä b.bin", len(content))
    conversing.download(file, str(tmp_path / "in"))
    assert (tmp_path / "in").read_bytes() == content

    conversing.typing(conversing.chat)
    conversing.upload(conversing.chat, str(tmp_path / "in"), 'é"\r\nX: y', "a/b\r\nX: y", "key")
    (sent,) = conversing.person.seen
    assert content == (sent.file[1] if hasattr(sent, "file") else conversing.person.download(sent))


def test_a_verbatim_block_that_would_be_altered_does_not_fit(conversing):
    assert not conversing.fits([Block("verbatim", "rm a\rb")], [])


def test_markdown_that_fits_arrives_even_if_formatting_swells_it(conversing):
    table, lists = "|a" * 50 + "\n" + "|-" * 50 + "\n" + "|b\n" * 600, "\n- - - - c" * 190
    assert conversing.fits([Block("markdown", table + lists)], [])
    conversing.tell(conversing.chat, table + lists)
    assert conversing.person.wait("|b").text == table + lists
