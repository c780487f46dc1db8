"""Says whether a text fits a grammar in llama.cpp's GBNF."""

import functools
import json
import re

_TOKEN = re.compile(r'\s*("(?:[^"\\\n]|\\.)*"|\[(?:[^\]\\]|\\.)*\]|\{[\d,]+\}|[()|?*+]|[a-z-]+)')
_SIGNS = {"?": "{0,1}", "*": "{0,}", "+": "{1,}"}


def fits(grammar, text):
    rules = {}
    for name, body in (line.split(" ::= ", 1) for line in grammar.splitlines() if line):
        assert not _TOKEN.sub("", body).strip(), f"not GBNF: {body}"
        rules[name] = _choices(iter(_TOKEN.findall(body)))
    used = {token for token in _TOKEN.findall(grammar) if token[0].isalpha()}
    assert used <= rules.keys(), f"no such rules: {used - rules.keys()}"

    @functools.cache
    def ends(item, start):
        """Where in the text the item can end, if it begins at `start`."""
        if isinstance(item, tuple):
            return {end for sequence in item for end in ends_of_all(sequence, {start})}
        if item[0] == '"':
            literal = json.loads(item)
            return {start + len(literal)} if text.startswith(literal, start) else set()
        if item[0] == "[":
            return {start + 1} if re.match(item, text[start : start + 1]) else set()
        return ends(rules[item], start)

    def ends_of_all(sequence, places):
        for item, least, most in sequence:
            reached = set()
            for count in range(len(text) + least + 1):
                if count >= least:
                    places = places - reached
                    reached |= places
                if count == most or not places:
                    break
                places = {end for place in places for end in ends(item, place)}
            places = reached
        return places

    return len(text) in ends("root", 0)


def _choices(tokens):
    """Up to the closing bracket: sequences of (item, least, most). An item may be such choices."""
    choices = [[]]
    for token in tokens:
        token = _SIGNS.get(token, token)
        if token == ")":
            break
        if token == "|":
            choices.append([])
        elif token[0] == "{":
            counts = [int(count) if count else None for count in token[1:-1].split(",")]
            choices[-1][-1] = (choices[-1][-1][0], counts[0], counts[-1])
        else:
            choices[-1].append((_choices(tokens) if token == "(" else token, 1, 1))
    return tuple(map(tuple, choices))
