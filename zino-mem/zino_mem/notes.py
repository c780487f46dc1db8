"""A project's short notes, which stand in its system prompt."""

from zino_common import api
from zino_common.errors import ZinoError
from zino_common.wire.operation import Ticket

from .sql import Connection

MAX_NOTES = 50


def current(db: Connection, ticket: Ticket, wanted: api.InProject) -> api.Notes:
    query = 'SELECT text FROM notes WHERE "user" = ? AND project = ? ORDER BY id'
    return api.Notes([text for (text,) in db.execute(query, (ticket.owner, wanted.project))])


def add(db: Connection, ticket: Ticket, note: api.NoteText) -> api.Notes:
    statement = 'INSERT INTO notes ("user", project, text) VALUES (?, ?, ?) ON CONFLICT DO NOTHING'
    db.execute(statement, _key(ticket, note))
    notes = current(db, ticket, note)
    if len(notes.notes) > MAX_NOTES:
        raise ZinoError("too_large", f"a project holds at most {MAX_NOTES} notes; remove one first")
    return notes


def remove(db: Connection, ticket: Ticket, note: api.NoteText) -> api.Notes:
    statement = 'DELETE FROM notes WHERE "user" = ? AND project = ? AND text = ?'
    if not db.execute(statement, _key(ticket, note)).rowcount:
        raise ZinoError("not_found", f"project {note.project!r} has no such note")
    return current(db, ticket, note)


def _key(ticket: Ticket, note: api.NoteText) -> tuple[str, str, str]:
    return ticket.owner, note.project, " ".join(note.text.split())
