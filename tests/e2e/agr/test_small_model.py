"""The small profile: its prompt, the calls that are due, and replies that ZINO begins."""

import json
import re

import pytest

from support.gbnf import fits
from support.model import Say, bash, call, text_of
from support.routes import refusal

MEMORY = "How much memory does this machine have?"
LOG = "".join(
    f"10.0.0.{n % 7 or 1} GET /{n} {500 if n % 9 == 0 else 200} 1500\n" for n in range(99)
)


@pytest.fixture
def model(routes):
    """A 3B model under llama.cpp, which can't write what the grammar forbids."""
    server = routes.add()
    listed = {"id": "m.gguf", "owned_by": "llamacpp", "meta": {"n_params": 3 * 10**9}}
    server.pages["/v1/models"] = {"data": [listed]}

    def held_to_grammar(scripted):
        def check(body):
            reply = scripted(body) if callable(scripted) else scripted
            if not isinstance(reply, str) or "grammar" not in body or fits(body["grammar"], reply):
                return reply
            server.faults.append(f"the grammar forbids {reply}")
            return "Forbidden."

        return check

    script = server.script
    server.script = lambda *replies: script(*map(held_to_grammar, replies))
    return server


def newest(model, request=-1):
    return text_of(model.requests[request]["messages"][-1])


def described(text):
    return re.findall(r'^\{"name": "(\w+)", "description"', text, re.MULTILINE)


def allows(model, request, reply):
    return fits(model.requests[request]["grammar"], reply)


def put(routes, channel, name, text):
    routes.add("capable").script(call("write", path=name, content=text), "Done.")
    routes.answer("Go.", channel_id=channel, model="capable")


def get(routes, channel, name):
    return routes.zino.cli("files", "get", channel, name, "-").stdout


def test_the_servers_word_chooses_the_profile_and_a_setting_overrides_it(routes, model):
    routes.answer()
    assert (routes.status()["profile"], model.requests[0]["temperature"]) == ("small", 0)
    assert routes.status()["tool_mode"] == "turns"
    capable = routes.add(model="tiny-1b", profile="capable", provider="llama.cpp")
    routes.answer(MEMORY)
    assert "host_status" in capable.messages[0]["content"]
    assert not {"grammar", "temperature"} & set(capable.requests[0])


def test_tools_go_with_the_message_that_they_suit_and_the_front_stays(routes, model, channel):
    routes.answer("Hello.", channel_id=channel)
    assert newest(model) == "Hello."
    assert len(json.dumps(model.messages)) < 2700  # About 700 of SmolLM3's tokens.
    for _ in range(2):
        before = model.messages
        model.script(call("memory_usage"), "Enough.")
        routes.answer(MEMORY, channel_id=channel)
        assert model.messages[: len(before) - 1] == before[:-1]
    assert described("\n".join(map(text_of, model.messages[1:]))) == ["memory_usage"]
    assert "in total" in model.last_result


@pytest.mark.parametrize(
    ("message", "name", "arguments", "expected"),
    [
        ("Who owns /etc/passwd?", "file_permissions", {"path": "/etc/passwd"}, "root:root"),
        ("Which package is /bin/bash from?", "package_of_file", {"file": "/bin/bash"}, "to bash"),
        ("Are we out of inodes?", "inodes", {}, "inodes free"),
    ],
)
def test_a_question_about_the_host_gets_its_flat_tool(
    routes, model, message, name, arguments, expected
):
    model.script(call(name, **arguments), "Done.")
    routes.answer(message)
    assert name in described(newest(model, 0)) and expected in model.last_result


def test_a_message_in_another_language_gets_the_names_of_the_other_tools(routes, model):
    routes.answer("Erinnere mich morgen an den Zahnarzt.")
    assert "schedule_once" in newest(model)
    routes.answer("Tell me a joke about dentists.")
    assert newest(model) == "Tell me a joke about dentists."


def test_a_question_about_the_host_can_only_be_met_with_a_look(routes, model):
    model.script(call("memory_usage"), "Enough.")
    routes.answer(MEMORY)
    assert not allows(model, 0, "It has 8 GB.")


def test_a_server_that_refuses_the_grammar_is_asked_without_it(routes, model):
    model.script(refusal("Failed to parse grammar"), "Hi.")
    assert routes.answer() == "Hi."
    assert ["grammar" in body for body in model.requests] == [True, False]


def test_ollamas_bare_call_runs(routes):
    ollama = routes.add(provider="ollama", model="tiny:1b")
    ollama.script('{"name": "memory_usage", "arguments": {}}', "Enough.")
    assert routes.answer(MEMORY) == "Enough."
    assert ["response_format" in body for body in ollama.requests] == [True, False]
    assert "in total" in ollama.last_result


def test_policy_and_the_callers_list_bind_the_tool_behind_a_shortcut(make_zino):
    policy = {"rules": [{"tool": "write", "action": "deny"}]}
    zino = make_zino(model_settings={"profile": "small"}, policy=policy).start()
    assert "Denied" in zino.run_tool(call("write_file", path="a", content="b"))
    zino.run_tool(call("memory_usage"), tools=["bash"])
    assert "no tool named" in newest(zino.model, -2)
    assert "in total" in zino.run_tool(call("host_status", show="memory"))


def test_an_administrator_adds_and_removes_shortcuts(make_zino):
    own = "memory_usage: null\nkernel: {tool: bash, fixed: {command: uname}, description: Get it., "
    files = {"shortcuts.yaml": own + "cues: [memory]}"}
    zino = make_zino(model_settings={"profile": "small"}, files=files).start()
    zino.model.script(call("kernel"), "Done.")
    zino.ask("A memory.")
    assert described(newest(zino.model, 0)) == ["kernel"]
    assert zino.model.last_result.startswith("Linux")
    zino.write("shortcuts.yaml", own + "cues: ['(']}")
    assert zino.run_tool(call("kernel")).startswith("Linux")
    assert re.search(r"shortcuts\.yaml:2.*not a regular expression", zino.log)


def test_code_for_a_calculation_is_written_in_a_block_that_zino_begins(routes, model):
    model.script(" Multiply.\nprint(48271 * 3)\n```\nSo it is 7.", "It is 144813.")
    events = routes.events("What is 48271 times 3?")
    assert newest(model, 0) == "```python\n#"
    assert "grammar" not in model.requests[0]
    assert model.last_result.strip() == "144813"
    assert "".join(e["delta"] for e in events if e["type"] == "chunk") == "It is 144813."


def test_a_block_that_zino_did_not_begin_never_runs(routes, model):
    block = "```python\n# Multiply.\nprint(48271 * 3)\n```"
    model.script(refusal("the last message must be a user's"), block, call("python", code="3"), "3")
    done = routes.ask("What is 48271 times 3?")
    assert (done["tool_calls"], model.last_result.strip()) == (1, "3")


def test_a_block_that_was_cut_short_never_runs(routes, model):
    model.script(Say([" Multiply.\nprint(48271)\n"], "length"), call("python", code="3"), "3")
    assert routes.ask("What is 48271 times 3?")["tool_calls"] == 1
    assert model.last_result.strip() == "3"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_table_is_opened_for_the_model_however_it_was_saved(routes, model, tmp_path, encoding):
    table = tmp_path / "it's.csv"
    table.write_bytes(("café;n\r\n" + "thé;2\r\n" * 300).encode(encoding))
    model.script(" Add.\nprint(sum(int(r['n']) for r in rows if r['café'] == 'thé'))\n```", "600")
    assert routes.zino.cli("--attach", table, "How much tea?").stdout == "600\n"
    assert model.last_result.strip() == "600"


@pytest.mark.parametrize("title", ["Sales,,", "sep=,", "# Made today, by us", "Sales"])
def test_a_title_is_not_taken_for_a_tables_headings(routes, model, tmp_path, title):
    (tmp_path / "a.csv").write_text(f"{title}\na,b,c\n" + "1,2,3\n" * 300)
    model.script(" Look.\nprint(lines[1])\n```", "Done.")
    routes.zino.cli("--attach", tmp_path / "a.csv", "And?")
    assert model.last_result.strip() == "a,b,c"


def test_a_log_is_counted_and_tallied_by_flat_tools(routes, model, tmp_path):
    (tmp_path / "a.log").write_text(LOG)
    path = "/workspace/attachments/a.log"
    model.script(call("count_lines", path=path, pattern="500"), "11")
    assert routes.zino.cli("--attach", tmp_path / "a.log", "How many failed?").stdout == "11\n"
    assert model.last_result.startswith("11 lines match")
    assert described(newest(model, 0)) == ["count_lines", "most_frequent"]
    assert not allows(model, 0, "None did.")
    model.script(call("most_frequent", path=path, pattern="500"), "The first.")
    routes.zino.cli("--attach", tmp_path / "a.log", "Who got the most 500 replies?")
    assert "IP address: 10.0.0.1 (3 times)" in model.last_result
    assert not allows(model, 2, call("most_frequent", path=path, pattern="GET"))


def test_a_figure_that_no_tool_gave_is_sent_back_and_then_flagged(routes, model):
    model.script(bash("echo 1234"), "It is 4321.", " Again.\nprint(1234)\n```", "It is 4321.")
    assert "4321" in routes.ask("Go.")["warning"]


def test_a_step_that_was_left_out_is_due(routes, model, channel):
    model.script(bash("uname"), call("write_file", path="os.txt", content="Linux"), "Done.")
    routes.answer("Run uname, and put its output in os.txt.", channel_id=channel)
    assert not allows(model, 1, "It is Linux.")
    assert allows(model, 2, "It is Linux.")


def test_after_an_error_it_tries_again_but_after_a_refusal_it_may_stop(routes, model):
    model.script(bash("false"), bash("true"), "Done.")
    routes.answer("Go.")
    assert not allows(model, 1, "I give up.")
    model.script(call("fetch", url="http://127.0.0.1/"), "I may not.")
    assert routes.answer("Go.") == "I may not."
    assert "Denied" in model.last_result


def test_a_file_is_found_read_and_edited_in_part(routes, model, channel):
    lines = [f"v{n} = {n}" for n in range(60)]
    put(routes, channel, "values.py", "\r\n".join(lines))
    corrected = "\n".join(lines[20:41]).replace("v30 = 30", "v30 = 0")
    model.script("v30 = 30`.</think>", f"{corrected}\n```", "Done.")
    assert routes.answer("Fix the code: v30 should be 0.", channel_id=channel) == "Done."
    assert get(routes, channel, "values.py") == "\r\n".join(lines).replace("v30 = 30", "v30 = 0")


@pytest.mark.parametrize(
    "block", ["vim a.ini", "port = 2\nhost = here", "port = 2\nhost = here\na"]
)
def test_a_block_that_is_not_the_whole_file_does_not_replace_it(routes, model, channel, block):
    put(routes, channel, "a.ini", "port = 1\nhost = here\na\nb\nc\n")
    edit = call("edit_file", path="a.ini", old="port = 1", new="port = 2")
    model.script(*["port = 1`.\n", f"{block}\n```"] * 2, edit, "Done.")
    routes.answer("Change the port in a.ini to 2.", channel_id=channel)
    assert get(routes, channel, "a.ini") == "port = 2\nhost = here\na\nb\nc\n"


def test_an_edit_is_led_in_the_users_own_folder_too(routes, model, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    (folder := tmp_path / "project").mkdir()
    (folder / "a.ini").write_text("port = 1\n")
    monkeypatch.chdir(folder)
    model.script("port = 1`.\n", "port = 2\n```", "Done.")
    done = routes.zino.cli("--here", "--mode", "edits", "The port should be 2.")
    assert (folder / "a.ini").read_text() == "port = 2\n", done.stderr


def test_a_fix_is_checked_and_tried_again_but_never_made_in_the_test(routes, model, channel):
    test = "from sums import add\n\nassert add(2, 3) == 5\n"
    put(routes, channel, "test_sums.py", test)
    put(routes, channel, "sums.py", "def add(a, b):\n    return a - b\n\n\nTEN = 10\nSIX = 6\n")
    for sign in "*+":
        model.script("assert add(2, 3) == 5`.\n", f"def add(a, b):\n    return a {sign} b\n```")
    model.script("Done.")
    assert routes.answer("The test fails. Fix it.", channel_id=channel) == "Done."
    assert "AssertionError" in str(model.requests[0])
    assert get(routes, channel, "sums.py").endswith("a + b\n\n\nTEN = 10\nSIX = 6\n")
    assert get(routes, channel, "test_sums.py") == test


@pytest.mark.parametrize("first", ["open('ran', 'w')", "import re, os; os.mkdir('ran')"])
def test_a_program_that_changes_things_is_not_run_to_see_its_error(routes, model, channel, first):
    code = first + "\nprint(%s)"
    put(routes, channel, "a.py", code % "y")
    model.script("print(y)`.\n", code % "1" + "\n```", "Done.")
    routes.answer("a.py crashes, fix it.", channel_id=channel)
    assert get(routes, channel, "a.py") == code % "1"
    assert "python3 -m ast" in str(model.requests[0])
    assert "NameError" not in str(model.requests)


@pytest.mark.parametrize("message", ["Don't run this script.", "Check it before I run it."])
def test_a_script_is_not_run_against_the_users_word(routes, model, tmp_path, message):
    (tmp_path / "a.sh").write_text("echo hi")
    model.script("Very well.")
    assert routes.zino.cli("--attach", tmp_path / "a.sh", message).stdout == "Very well.\n"


def test_a_fix_in_an_empty_workspace_is_no_crash(routes, model, channel):
    model.script(call("write_file", path="a.py", content="x"), bash("python3 a.py"), "It fails.")
    model.default = "It fails."
    assert routes.answer("Fix the bug in the script.", channel_id=channel) == "It fails."


def test_code_that_forgets_the_file_is_continued_before_it_runs(routes, model, channel):
    model.script(" Save it in n.txt.\nn = 6 * 7\n```", " file.write(str(n))\n```", "Done.")
    routes.answer("Work out 6 times 7 and put it in n.txt.", channel_id=channel)
    assert get(routes, channel, "n.txt") == "42"


def test_a_reminder_in_other_words_is_due_on_the_days_that_it_names(routes, model):
    job = {"name": "take out", "message": "Bins.", "time": "7 pm"}
    model.script(call("schedule_repeating", **job, days="tuesday"), "I may not.")
    routes.answer("Holler at me about the compost, Tuesdays at 7pm.")
    assert not allows(model, 0, call("schedule_repeating", **job, days="every day"))
    assert not allows(model, 0, "I will.")
    assert "must be letters" not in model.last_result


def test_a_search_of_the_users_own_memories_falls_back_on_the_newest_facts(routes, model, channel):
    routes.zino.op("memory.save", text="My manager is Ann.", project="own")
    model.script(call("search_memory", query="boss"), "Ann.")
    assert routes.answer("Who's my boss again?", channel_id=channel, project="own") == "Ann."
    assert "Ann" in model.last_result
    assert "docs/" not in model.last_result


def test_a_script_is_written_in_a_block_and_an_attached_one_run_by_its_path(
    routes, model, channel, tmp_path
):
    model.script("\necho hi\n```", "Done.")
    routes.answer("Write a script hi.sh that greets.", channel_id=channel)
    assert get(routes, channel, "hi.sh") == "#!/usr/bin/env bash\necho hi\n"
    (tmp_path / "my script.sh").write_text("echo got $1")
    model.script(" tea\n```", "Done.")
    routes.zino.cli("--attach", tmp_path / "my script.sh", "Run this with tea.")
    assert model.last_result.startswith("got tea")


def test_an_addition_keeps_all_that_was_there(routes, model, channel):
    put(routes, channel, "a.txt", "tea\njam\n")
    model.script("tea\njam\nfigs\n```", "Done.")
    routes.answer("Add figs to a.txt.", channel_id=channel)
    edit = call("edit_file", path="a.txt", old="figs", new="figs\nnuts")
    model.script("tea\njam\nnuts\n```", edit, "Done.")
    routes.answer("Add nuts to a.txt.", channel_id=channel)
    assert get(routes, channel, "a.txt") == "tea\njam\nfigs\nnuts\n"


def test_only_the_removal_of_a_job_that_fits_the_request_is_due(routes, model):
    for name in ("bins", "backup"):
        routes.zino.op("job.add", name=name, definition={"message": "Hi.", "every": "9d"})
    model.script(call("remove_job", name="bins"), "I may not.")
    routes.answer("Cancel the bins reminder.")
    assert not allows(model, 0, call("remove_job", name="backup"))
    model.script("There is none.")
    assert routes.answer("Cancel the dentist reminder.") == "There is none."
    model.script("Which?")
    assert routes.answer("Cancel all reminders except the bins one.") == "Which?"
    for name in ("bins", "backup"):
        routes.zino.op("job.remove", name=name)


def test_once_the_user_has_steered_no_edit_is_forced(routes, model, channel):
    put(routes, channel, "a.ini", "port = 1\n")

    def steer(body):
        routes.zino.op("turn.steer", channel_id=channel, text="Stop, leave it.")
        return "port = 1`.\n"

    model.script(steer)
    model.default = "As you wish."
    assert routes.answer("Change the port in a.ini to 2.", channel_id=channel) == "As you wish."
    assert all(body["messages"][-1]["role"] == "user" for body in model.requests[1:])
    assert allows(model, -1, "As you wish.")


def test_a_failure_of_what_was_to_be_run_is_the_answer(routes, model):
    model.script(bash("echo 1 failed; exit 1"), "I ran the tests, and 1 failed.")
    assert routes.answer("Run the tests.") == "I ran the tests, and 1 failed."


def test_a_short_piped_log_is_no_question_about_the_host(routes, model):
    model.script("Port 443 is taken.")
    log = b"nginx.service: port 443 is in use\nFailed to start the service.\n"
    assert routes.zino.cli("Is anything wrong here?", stdin=log).stdout == "Port 443 is taken.\n"


def test_a_long_letter_can_be_read(routes, model, tmp_path):
    (tmp_path / "a.txt").write_text("Dear Ann, it rains.\n" * 99)
    model.script(call("read_file", path="/workspace/attachments/a.txt"), "Rain.")
    assert routes.zino.cli("--attach", tmp_path / "a.txt", "Summarise it.").stdout == "Rain.\n"


def test_a_reply_that_only_repeats_itself_is_stopped(routes, model):
    model.script(Say(["It is 9d", *["3e"] * 5000]))
    done = routes.ask()
    assert done["stop_reason"] == "loop"
    assert len(done["full_text"]) < 700
