"""How a text that is to be forgotten is found, and what takes its place."""

import json
import re

FORGOTTEN = "[forgotten]"


def pattern_of(text: str) -> re.Pattern[str]:
    """In any case and spacing, and also as JSON spells it inside a call's raw tokens."""

    def spelled(word: str) -> str:
        spellings = {word, json.dumps(word)[1:-1], json.dumps(word, ensure_ascii=False)[1:-1]}
        return f"(?:{'|'.join(map(re.escape, spellings))})"

    return re.compile(r"(?:\s|\\[nt])+".join(map(spelled, text.split())), re.IGNORECASE)
