"""Says whether a text fits a grammar in llama.cpp's GBNF, by making a regular expression of it."""

import json
import re

_TOKEN = re.compile(r'\s*("(?:[^"\\\n]|\\.)*"|\[(?:[^\]\\]|\\.)*\]|\{[\d,]+\}|[()|?*+]|[a-z-]+)')
_DEPTH = 8


def fits(grammar, text):
    rules = dict(line.split(" ::= ", 1) for line in grammar.splitlines() if line)

    def expand(name, depth):
        assert not _TOKEN.sub("", rules[name]).strip(), f"not GBNF: {rules[name]}"
        if depth > _DEPTH:
            return "(?!)"
        return f"(?:{''.join(piece(token, depth) for token in _TOKEN.findall(rules[name]))})"

    def piece(token, depth):
        if token.startswith('"'):
            return f"(?:{re.escape(json.loads(token))})"
        return expand(token, depth + 1) if token[0].isalpha() else token

    return bool(re.fullmatch(expand("root", 0), text))
