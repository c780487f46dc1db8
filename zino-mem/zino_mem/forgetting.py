"""Erases a text from a project: its turns, summaries, memories, documents, notes and rules."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

from zino_common import api, ops
from zino_common.forgetting.phrase import Everything, Phrase
from zino_common.forgetting.turns import redacted, renamed_id, texts_of
from zino_common.prompt.record import Turn
from zino_common.storage.database import to_json
from zino_common.typed import decode
from zino_common.wire.operation import Ticket

from . import history, leftovers, memories, rules, sources
from .memories import DRAWN, Span
from .search.query import UNRECALLED
from .sql import Connection, streamed

ERASED_NOTE = "a text was erased from it; adding the file again brings that back"

_EXAMPLES = 3
_SCOPE = '"user" = ? AND project = ?'
_ROW = "name, 0, said, answered, outside, kind, time, source, channel, first_token, end_token"

Row = tuple[api.Match, Span | None]


def sweep(db: Connection, ticket: Ticket, wanted: ops.Sweep) -> api.Forgotten:
    return _Sweep(db, ticket, wanted).run()


class _Sweep:
    """No step reads what an earlier one has written, so a dry run finds just the same."""

    def __init__(self, db: Connection, ticket: Ticket, wanted: ops.Sweep) -> None:
        self._db, self._ticket, self._wanted = db, ticket, wanted
        self._key, self._phrase = (ticket.owner, ticket.project), wanted.phrase()
        self._report = api.Forgotten(0)
        query = f"SELECT id, name FROM channels WHERE {_SCOPE}"
        self._channels: dict[int, str] = dict(db.execute(query, self._key).fetchall())
        self._changed: dict[int, list[Span]] = {channel: [] for channel in self._channels}
        """The turns that lose something."""
        self._emptied: set[Span] = set()
        self._longer: dict[str, None] = {}

    def run(self) -> api.Forgotten:
        beyond = leftovers.beyond_reach(self._db, self._ticket, self._phrase)
        holders = list(self._holders())
        self._find_sources(holders)
        for channel in self._channels:
            self._turns(channel)
        reworded = list(self._reworded({memory.id for memory, _ in holders}))
        for memory, span in holders:
            self._memory(memory, span)
        for memory, span in reworded:
            self._drop(memory, span)
        self._documents({memory.id for memory, _ in holders if memory.kind == "knowledge"})
        self._notes()
        self._rules()
        for channel, name in self._channels.items():
            self._summaries(channel)
            if (new := self._phrase.renamed(name)) != name:  # The daemon renames the channel.
                statement = "UPDATE memories SET source = ? WHERE channel = ?"
                self._write(statement, f"channel {new}", channel)
        if self._longer:
            some = ", ".join(map(repr, list(self._longer)[:_EXAMPLES]))
            self._report.left.append(f"longer words, such as {some}, as only whole words match")
        self._report.left += beyond
        return self._report

    def _write(self, statement: str, *values: object) -> None:
        if not self._wanted.dry_run:
            self._db.execute(statement, values)

    def _rows(self, condition: str, *values: object) -> Iterator[Row]:
        query = f"SELECT {_ROW} FROM memories WHERE {_SCOPE} AND {condition} ORDER BY id"
        for *fields, channel, start, end in streamed(self._db, query, (*self._key, *values)):
            memory = api.Match(*fields)
            memory.outside = bool(memory.outside)
            yield memory, None if channel is None else Span(channel, start, end)

    def _holders(self) -> Iterator[Row]:
        for memory, span in self._rows("TRUE"):
            if self._holds(memory.user, memory.assistant) or self._relabelled(memory) != memory:
                yield memory, span

    def _holds(self, *texts: str) -> bool:
        if self._phrase.is_in(*texts):
            return True
        if len(self._longer) < _EXAMPLES:
            self._longer |= dict.fromkeys(filter(None, map(self._phrase.longer_word_in, texts)))
        return False

    def _relabelled(self, memory: api.Match) -> api.Match:
        if memory.kind != "knowledge":
            return replace(memory, id=renamed_id(memory.id, self._phrase))
        title, source = map(self._phrase.renamed, (self._phrase.erased(memory.user), memory.source))
        return replace(memory, user=title, source=self._phrase.erased(source))

    def _find_sources(self, holders: list[Row]) -> None:
        found = self._report.source_turn_ids
        for memory, span in holders:
            if span and memory.kind in DRAWN:
                turn = sources.closest(memory.assistant, sources.turns_in(self._db, span))
                if turn and turn.turn_id not in found and not self._phrase.is_in(*texts_of(turn)):
                    found.append(turn.turn_id)
                    if not self._wanted.sources:
                        self._report.left.append(
                            f"turn {turn.turn_id} in {self._name_of(span)}, which fact "
                            f"{memory.id} was drawn from, says it in other words"
                        )

    def _name_of(self, span: Span) -> str:
        return f"channel {self._phrase.renamed(self._channels[span.channel])}"

    def _phrase_for(self, turn_id: str) -> Phrase:
        is_source = self._wanted.sources and turn_id in self._report.source_turn_ids
        return Everything() if is_source else self._phrase

    def _redacted(self, turn: Turn) -> Turn:
        return reduce(redacted, dict.fromkeys([self._phrase, self._phrase_for(turn.turn_id)]), turn)

    def _turns(self, channel: int) -> None:
        query = "SELECT id, turn_id, record FROM turns WHERE channel = ? ORDER BY end_token"
        likely = [
            row
            for row, turn_id, record in streamed(self._db, query, (channel,))
            if self._phrase_for(turn_id).may_be_in(record)
        ]
        for row in likely:
            query = "SELECT first_token, end_token, record FROM turns WHERE id = ?"
            start, end, record = self._db.execute(query, (row,)).fetchone()
            turn, span = history.turn_in(record), Span(channel, start, end)
            if (clean := self._redacted(turn)) == turn:
                self._holds(*texts_of(turn))
                continue
            self._write("UPDATE turns SET record = ? WHERE id = ?", to_json(clean), row)
            if whole := self._phrase_for(turn.turn_id) is not self._phrase:
                self._emptied.add(span)
            self._changed[channel].append(span)
            self._report.turns += 1
            where = f"channel {self._channels[channel]}, turn {turn.turn_id}"
            self._report.add("turn", where, self._phrase.excerpt(*texts_of(turn)), whole=whole)

    def _reworded(self, holders: set[str]) -> Iterator[Row]:
        """What doesn't hold the text, but came from a turn that did, and may give it away."""
        for channel, changed in self._changed.items():
            for memory, span in list(self._rows("channel = ?", channel)) if changed else ():
                if memory.id in holders or not (span and any(map(span.overlaps, changed))):
                    continue
                if memory.kind in DRAWN:
                    turns = list(map(self._redacted, sources.turns_in(self._db, span)))
                    if sources.may_reveal(memory.assistant, turns):
                        yield memory, span
                elif span in self._emptied:
                    yield memory, span

    def _memory(self, memory: api.Match, span: Span | None) -> None:
        phrase, clean = self._phrase, self._relabelled(memory)
        if memory.kind in DRAWN:
            clean.assistant = phrase.without_its_sentences(memory.assistant)
            copy = memory.id.partition("@")[1:]  # A fork's.
            clean.id = "".join([memories.id_of(clean.assistant), *copy])
        else:
            clean.user, clean.assistant = map(phrase.erased, (clean.user, clean.assistant))
        if not (clean.user or clean.assistant) or span in self._emptied:
            return self._drop(memory, span)
        self._drop(memory, span, whole=False, becomes=clean.assistant * (memory.kind in DRAWN))
        if not self._wanted.dry_run:
            memories.put(self._db, *self._key, clean, span)
        return None

    def _drop(
        self, memory: api.Match, span: Span | None, *, whole: bool = True, becomes: str = ""
    ) -> None:
        self._write(f"DELETE FROM memories WHERE {_SCOPE} AND name = ?", *self._key, memory.id)
        self._report.memories += memory.kind != UNRECALLED
        # An exchange is only its turn's entry in the index.
        if memory.kind in DRAWN or not (span and span in self._changed[span.channel]):
            kind = "passage" if memory.kind == "knowledge" else memory.kind
            excerpt = self._phrase.excerpt(memory.assistant, memory.user)
            where = f"{memory.id}, {memory.source}"
            self._report.add(kind, where, excerpt, whole=whole, becomes=becomes)

    def _documents(self, passages: set[str]) -> None:
        """Without its hash, a document is no longer taken for its file."""
        numbers = {int(name.split("-")[1]) for name in passages}
        query = f"SELECT id, name, note FROM documents WHERE {_SCOPE}"
        rows = self._db.execute(query, self._key).fetchall()
        taken = {name for _, name, _ in rows}
        for number, name, note in rows:
            new, clean = self._phrase.renamed(name), self._phrase.erased(note)
            if new != name:
                taken.add(new := f"{new} ({number})" if new in taken else new)
                self._report.add("name", "a document", name)
            if number in numbers or (new, clean) != (name, note):
                clean = "; ".join(filter(None, [clean, ERASED_NOTE * (ERASED_NOTE not in note)]))
                statement = "UPDATE documents SET name = ?, note = ?, sha256 = '' WHERE id = ?"
                self._write(statement, new, clean, number)
                self._report.left.append(f"the file that the document {new} was read from")

    def _notes(self) -> None:
        query = f"SELECT id, text FROM notes WHERE {_SCOPE} ORDER BY id"
        rows = self._db.execute(query, self._key).fetchall()
        taken = {"", *(text for _, text in rows)}
        for number, text in rows:
            if self._holds(text):
                if whole := (rest := self._phrase.without_its_sentences(text)) in taken:
                    self._write("DELETE FROM notes WHERE id = ?", number)
                else:
                    self._write("UPDATE notes SET text = ? WHERE id = ?", rest, number)
                taken.add(rest)
                self._report.notes += 1
                excerpt, rest = self._phrase.excerpt(text), "" if whole else rest
                self._report.add("note", f"n{number}", excerpt, whole=whole, becomes=rest)

    def _rules(self) -> None:
        seen: set[str] = set()
        for age, version in enumerate(rules.versions(self._db, self._ticket)):
            kept = rules.by_id(version)
            for name, text in rules.by_id(version).items():
                if not self._holds(text):
                    continue
                kept[name] = self._phrase.without_its_sentences(text)
                if text not in seen:
                    where = f"{name}, in version {version.version}" if age else name
                    excerpt = self._phrase.excerpt(text)
                    self._report.add(
                        "rule", where, excerpt, whole=not kept[name], becomes=kept[name]
                    )
                seen.add(text)
            if kept != rules.by_id(version):
                statement = f"UPDATE rules SET rules = ?, ids = ? WHERE {_SCOPE} AND version = ?"
                stored = rules.stored({name: text for name, text in kept.items() if text})
                self._write(statement, *stored, *self._key, version.version)
        self._report.rules = len(seen)

    def _summaries(self, channel: int) -> None:
        """zino-ctx writes an empty one again, from the turns as they now are."""
        query = "SELECT compaction FROM channels WHERE id = ?"
        ((stored,),) = self._db.execute(query, (channel,)).fetchall()
        compaction, changed = (
            decode(ops.Compaction, json.loads(stored or "{}")),
            self._changed[channel],
        )
        before = self._report.summaries
        for summary in compaction.summaries:
            covers = any(map(Span(channel, summary.start, summary.end).overlaps, changed))
            if summary.text and (covers or self._phrase.is_in(summary.text)):
                where = f"channel {self._channels[channel]}, to be written again"
                self._report.add("summary", where, self._phrase.excerpt(summary.text), whole=True)
                self._report.summaries += 1
                summary.text = ""
        if changed or self._report.summaries > before:
            compaction.erasures += 1
            statement = "UPDATE channels SET compaction = ? WHERE id = ?"
            self._write(statement, to_json(compaction), channel)
