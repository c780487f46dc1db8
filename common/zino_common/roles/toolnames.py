"""Turns the names that other agents have for tools into patterns for ZINO's."""

_USUAL = {
    "agent": ["delegate"],
    "askuserquestion": ["ask_user"],
    "bashoutput": ["shell"],
    "killbash": ["shell"],
    "killshell": ["shell"],
    "ls": ["glob"],
    "multiedit": ["edit"],
    "notebookedit": ["edit"],
    "notebookread": ["read"],
    "skill": ["skill", "find_skill"],
    "task": ["delegate"],
    "webfetch": ["fetch"],
    "websearch": ["search"],
}


def patterns(name: str) -> list[str]:
    if name.startswith("mcp__"):
        server, _, tool = name.removeprefix("mcp__").partition("__")
        return [f"{server}__{tool or '*'}"]
    if "__" in name:
        return [name]
    return _USUAL.get(name.lower(), [name.lower()])
