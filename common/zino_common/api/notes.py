"""The notes and behaviour rules that stand in a project's system prompt."""

from dataclasses import field
from typing import Annotated

from ..lazy import dataclass
from ..typed import Shape
from ..wire.operation import Op, Repeatable
from .scope import InProject

ShortText = Annotated[str, Shape(500, r"\S", "some text")]
NoteId = Annotated[str, Shape(18, r"\An[0-9]+\Z", "a note's id, such as n3")]
RuleId = Annotated[str, Shape(18, r"\Ar[0-9]+\Z", "a rule's id, such as r3")]


@dataclass
class NoteText(InProject):
    text: ShortText


@dataclass
class EditNote(NoteText):
    note_id: NoteId


@dataclass
class RemoveNote(InProject):
    text: ShortText | None = None
    note_id: NoteId | None = None


@dataclass
class Notes:
    notes: list[str]
    ids: list[str]
    """One for each note."""


NOTE_ADD = Op("note.add", NoteText, Notes, "Add a note to every system prompt of a project.")
NOTE_EDIT = Op("note.edit", EditNote, Notes, "Reword a note, in its place.")
NOTE_REMOVE = Op("note.remove", RemoveNote, Notes, "Remove the note with this id or text.")
NOTE_LIST = Repeatable("note.list", InProject, Notes, "A project's notes.")


@dataclass
class EditRule(NoteText):
    rule_id: RuleId


@dataclass
class RemoveRule(InProject):
    text: ShortText | None = None
    """A rule's, or else its number in the list."""
    rule_id: RuleId | None = None


@dataclass
class RuleSet:
    version: int
    time: float
    change: str
    rules: list[str]
    ids: list[str]
    """One for each rule. It stays through edits and versions."""


@dataclass
class AddedRule(RuleSet):
    replaced: list[str] = field(default_factory=list)
    """The rules that it repeats or contradicts, which are no longer in force."""
    same_as: str | None = None
    """The id of a rule that says it already. Then nothing has changed."""


@dataclass
class RuleSets:
    versions: list[RuleSet]
    """The newest, which is in force, comes first."""


@dataclass
class Revert(InProject):
    version: int | None = None
    """By default the one before the newest."""


RULE_ADD = Op(
    "rule.add",
    NoteText,
    AddedRule,
    "Add a behaviour rule, in place of any it conflicts with.",
    seconds=None,
)
RULE_EDIT = Op("rule.edit", EditRule, RuleSet, "Reword a rule, in its place.")
RULE_REMOVE = Op(
    "rule.remove", RemoveRule, RuleSet, "Remove the rule with this id, text or number."
)
RULE_LIST = Repeatable(
    "rule.list", InProject, RuleSets, "A project's rules, and their earlier versions."
)
RULE_REVERT = Op("rule.revert", Revert, RuleSet, "Put an earlier version back in force.")
