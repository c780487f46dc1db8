"""An answer is held against the turn's record, whatever the model."""

import pytest

from support.model import bash, call, text_of
from support.routes import shown

SAVED = "I have saved it to a.txt."
WRITE = call("write", path="a.txt", content="1")


def test_a_claim_with_no_deed_sends_the_model_back_and_is_taken_back(zino, channel):
    zino.model.script(SAVED, WRITE, SAVED)
    events = zino.op_events("turn.run", message="Save 1 in a.txt.", channel_id=channel)
    assert "no tool wrote a.txt" in text_of(zino.model.requests[1]["messages"][-1])
    assert [e["reason"] for e in events if e["type"] == "retract"] == ["doubt"]
    assert shown(events).strip() == events[-1]["full_text"] == SAVED
    assert events[-1]["warning"] is None


def test_the_user_is_told_of_a_claim_that_persists(zino, channel):
    zino.model.default = SAVED
    done = zino.cli("-c", channel, "Save 1 in a.txt.")
    assert len(zino.model.requests) == 2
    warning = '[ZINO: the answer says "saved", but no tool wrote a.txt.]'
    assert (done.returncode, done.stdout) == (0, f"{SAVED}\n\n{warning}\n")


@pytest.mark.parametrize(
    ("block", "borne_out"),
    [
        (WRITE, True),
        (bash("echo 1 > a.txt"), True),
        (call("write", path="b.txt", content="1"), False),
        (call("write", path="/usr/a.txt", content="1"), False),
        (call("python", code="print(1)", save="a.txt"), False),
    ],
)
def test_only_a_call_that_could_have_done_it_bears_a_claim_out(zino, channel, block, borne_out):
    zino.model.script(block, SAVED, "I did not save it.")
    done = zino.ask("Save 1 in a.txt.", channel_id=channel)
    assert (done["full_text"] == SAVED) == borne_out


def test_a_files_name_may_open_a_sentence(zino):
    zino.model.script(WRITE, "A.txt has been saved.")
    assert zino.ask("Save 1 in a.txt.")["full_text"] == "A.txt has been saved."


def test_an_unknown_argument_is_not_dropped_in_silence(zino):
    assert "'save' did nothing" in zino.run_tool(call("python", code="print(1)", save="a.txt"))


def test_a_deed_of_an_earlier_turn_may_be_recalled(zino, channel):
    zino.run_tool(WRITE, channel_id=channel)
    zino.model.script(SAVED)
    assert zino.ask("Where is it?", channel_id=channel)["full_text"] == SAVED


def test_a_fact_about_the_host_needs_a_look(zino):
    zino.model.script("It has 977 GB.", call("host_status", show="memory"), "Plenty.")
    assert zino.ask("How much RAM does this machine have?")["full_text"] == "Plenty."
    zino.model.script("About 16 GB.")
    assert zino.ask("How much RAM do browsers need?")["full_text"] == "About 16 GB."


@pytest.mark.parametrize(
    ("message", "answer"),
    [
        ("Where does apt install binaries?", "They are installed in /usr/bin."),
        ("Where does bash store history?", "It is saved in your home directory."),
        ("Fix this:\nprint(1", "I added the missing parenthesis at the end of the file."),
        ("Write a short email to my landlord.", "Dear Sir, I sent the rent on Monday."),
        ("Is there a newer version of Python than 3.9?", "Yes, 3.13 for instance."),
    ],
)
def test_an_answer_that_claims_no_deed_stands(zino, message, answer):
    zino.model.script(answer)
    assert zino.ask(message)["full_text"] == answer
