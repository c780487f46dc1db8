"""The chat, on Debian's own rich and prompt_toolkit."""

from harness.session import Session
from support.model import bash


def test_plain_zino_cli_on_a_terminal_is_a_chat(zino):
    answer = "**Bold** words\n\n| a | b |\n|-|-|\n| 1 | 2 |\n\n```python\nimport os\n```"
    zino.model.script(bash("echo $((6 * 7))-ran"), answer)
    session = Session(zino, "env NO_COLOR= TERM=xterm LANG=C.UTF-8 zino-cli", "alice")
    session.until("❯").type("Go.\r")  # noqa: RUF001
    session.until("42-ran").until("\x1b[1mBold").until("import").until(" out")
    assert session.until("❯").type("\x04").status() == 0, session.text  # noqa: RUF001
    history = "/home/alice/.local/state/zino/chat-history.jsonl"
    assert zino.run(f"stat -c '%U %a' {history}").stdout == "alice 600"
