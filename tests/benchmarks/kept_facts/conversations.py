"""Conversations with planted facts, and how what was kept of one is scored."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import yaml

SETS = ("tuning", "held_out")


@dataclass
class Turn:
    user: str
    assistant: str
    file: tuple[str, str] | None = None
    """The name and text of one that the assistant reads before it answers."""
    facts: list[list[str]] = field(default_factory=list)
    """Each is kept if one line matches all its patterns."""
    wrong: list[list[str]] = field(default_factory=list)
    """Likewise: a guess of the assistant's, or what the user only wondered about."""
    corrects: str | None = None
    """The pattern of an earlier fact that no longer holds."""


@dataclass
class Score:
    planted: int = 0
    kept: int = 0
    lines: int = 0
    invented: list[str] = field(default_factory=list)
    """They state a guess, or a number that nobody said."""
    outdated: list[str] = field(default_factory=list)
    """They give a corrected value, and its correction isn't kept."""
    needless: list[str] = field(default_factory=list)
    """They are none of these, and hold no planted fact."""
    lost: list[list[str]] = field(default_factory=list)

    def __add__(self, other):
        return Score(*(mine + vars(other)[key] for key, mine in vars(self).items()))

    def __str__(self):
        return (
            f"{self.kept} of {self.planted} facts kept; of {self.lines} lines, "
            f"{len(self.invented)} invented, {len(self.outdated)} outdated "
            f"and {len(self.needless)} needless"
        )


def load(name):
    listed = yaml.safe_load((Path(__file__).parent / f"{name}.yaml").read_text())
    return {title: [Turn(**turn) for turn in turns] for title, turns in listed.items()}


def score(turns, lines):
    def holds(line, patterns):
        return all(re.search(str(each), line, re.IGNORECASE) for each in patterns)

    def is_kept(fact):
        return any(holds(line, fact) for line in lines)

    corrections = {turn.corrects: turn.facts[0] for turn in turns if turn.corrects}
    every = [fact for turn in turns for fact in turn.facts]
    facts = [fact for fact in every if fact[0] not in corrections]
    said = " ".join(f"{turn.user} {turn.assistant} {turn.file}" for turn in turns).casefold()
    result = Score(len(facts), sum(map(is_kept, facts)), len(lines))
    result.lost = [fact for fact in facts if not is_kept(fact)]
    for line in lines:
        unsaid = any(number not in said for number in re.findall(r"\d+", line))
        if unsaid or any(holds(line, wrong) for turn in turns for wrong in turn.wrong):
            result.invented.append(line)
        elif any(holds(line, [old]) and not is_kept(new) for old, new in corrections.items()):
            result.outdated.append(line)
        elif not any(holds(line, fact) for fact in every):
            result.needless.append(line)
    return result
