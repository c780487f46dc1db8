"""A project's short notes, which stand in its system prompt."""

from zino_common import api
from zino_common.errors import ZinoError
from zino_common.wire.operation import Ticket

from .sql import Connection

MAX_NOTES = 50


def current(db: Connection, ticket: Ticket, wanted: api.InProject) -> api.Notes:
    query = 'SELECT id, text FROM notes WHERE "user" = ? AND project = ? ORDER BY id'
    rows = db.execute(query, (ticket.owner, wanted.project)).fetchall()
    return api.Notes([text for _, text in rows], [f"n{number}" for number, _ in rows])


def add(db: Connection, ticket: Ticket, note: api.NoteText) -> api.Notes:
    if (text := one_line(note.text)) not in (notes := current(db, ticket, note).notes):
        if len(notes) >= MAX_NOTES:
            problem = f"a project holds at most {MAX_NOTES} notes"
            raise ZinoError("too_large", f"{problem}; remove one first")
        statement = 'INSERT INTO notes ("user", project, text) VALUES (?, ?, ?)'
        db.execute(statement, (ticket.owner, note.project, text))
    return current(db, ticket, note)


def edit(db: Connection, ticket: Ticket, wanted: api.EditNote) -> api.Notes:
    notes, text = current(db, ticket, wanted), one_line(wanted.text)
    row = _row(notes, wanted.project, wanted.note_id)
    if (same := _with_text(notes, text)) not in (None, wanted.note_id):
        raise ZinoError("exists", f"note {same} says that already; remove one of the two")
    db.execute("UPDATE notes SET text = ? WHERE id = ?", (text, row))
    return current(db, ticket, wanted)


def remove(db: Connection, ticket: Ticket, wanted: api.RemoveNote) -> api.Notes:
    if (wanted.text is None) == (wanted.note_id is None):
        raise ZinoError("bad_request", "give either `note_id` or `text`")
    notes = current(db, ticket, wanted)
    name = wanted.note_id or _with_text(notes, text := one_line(wanted.text or "")) or text
    db.execute("DELETE FROM notes WHERE id = ?", (_row(notes, wanted.project, name),))
    return current(db, ticket, wanted)


def one_line(text: str) -> str:
    return " ".join(text.split())


def _with_text(notes: api.Notes, text: str) -> str | None:
    return dict(zip(notes.notes, notes.ids, strict=True)).get(text)


def _row(notes: api.Notes, project: str, name: str) -> int:
    if name not in notes.ids:
        raise ZinoError("not_found", f"project {project!r} has no such note")
    return int(name[1:])
