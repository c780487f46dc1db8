"""What the model is sent."""

from contextlib import closing

from support.model import bash
from support.screen import Screen
from zino_common.prompt import tokens


def test_the_request_for_a_greeting_stays_small(zino, channel):
    """A terminal and a channel bring the most tools."""
    with closing(Screen(zino.cli_command("--channel", channel, "hi"))) as screen:
        assert screen.status() == 0
    assert int(zino.model.headers[-1]["Content-Length"]) <= 5000


def test_the_prompts_front_is_byte_identical_from_turn_to_turn(zino, channel):
    zino.run_tool(bash("echo hi"), channel_id=channel)
    *front, unfinished = zino.model.messages
    zino.ask("And now?", channel_id=channel)
    *same, finished, new = zino.model.messages
    assert same == front
    assert finished["content"] == unfinished["content"] + "Done."
    assert "And now?" in new["content"]


def test_a_note_reaches_the_system_prompt_of_its_project_alone(zino, channel):
    zino.op("note.add", project=channel, text="Use {{tools}} and metres.")
    zino.ask("Hi.", channel_id=channel, project=channel)
    assert "- Use {{tools}} and metres." in zino.model.messages[0]["content"]
    zino.ask("Hi.", channel_id=channel + "2")
    assert "metres" not in zino.model.messages[0]["content"]


def test_files_beside_the_configuration_shape_the_prompt(make_zino):
    skill = "---\ndescription: Brews tea.\n---\nBoil water."
    files = {"prompts/personality.md": "Be a pirate.", "skills/tea/SKILL.md": skill}
    zino = make_zino(files=files, services=["rtr", "agr", "sys", "exc"]).start()

    def system():
        zino.ask("Hi.")
        return zino.model.messages[0]["content"]

    told = zino.run_tool(bash("cat /skills/tea/SKILL.md; touch /skills/tea/new"))
    assert told.startswith(skill)
    assert "Read-only" in told
    assert system().startswith("Be a pirate.")
    assert "- tea: Brews tea." in system()
    zino.write("prompts/personality.md", "Be a poet.")
    assert system().startswith("Be a poet.")
    zino.write("prompts/personality.md", "Be {{broken}}.")
    assert system().startswith("Be a poet.")
    assert "personality.md:1" in zino.log


def test_a_small_window_gets_a_compact_prompt_and_the_history_that_fits(make_zino):
    zino = make_zino(model_settings={"context_tokens": 2048}).start()

    def size():
        return sum(tokens.estimate(message["content"]) for message in zino.model.messages)

    zino.ask("Hi.")
    assert size() < 750
    assert any("<tool_call>" in message["content"] for message in zino.model.messages[1:])
    for number in range(12):
        zino.ask(f"Message {number}. " + "word " * 60, channel_id="c")
        assert size() < 2048 * 0.85
    assert "Message 10." in str(zino.model.messages)
    assert "Message 0. word" not in str(zino.model.messages)
