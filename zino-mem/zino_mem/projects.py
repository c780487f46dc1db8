"""Projects as wholes. One is no more than a name that rows share."""

from collections import defaultdict
from dataclasses import replace

from zino_common import api
from zino_common.errors import ZinoError
from zino_common.wire.operation import Ticket

from . import rules
from .search.query import UNRECALLED
from .sql import Connection, dialect

_TABLES = ("channels", "memories", "documents", "notes", "rules")
_COUNTED = {"memories": f"AND kind NOT IN ('knowledge', '{UNRECALLED}')"}


def listed(db: Connection, ticket: Ticket, _: api.ListProjects) -> api.Projects:
    counts = defaultdict[str, dict[str, int]](dict)
    for table in _TABLES:
        query = f"""SELECT project, count(*) FROM {table}
                    WHERE "user" = ? {_COUNTED.get(table, "")} GROUP BY project"""
        for name, count in db.execute(query, (ticket.owner,)).fetchall():
            counts[name][table] = count
    for name, each in counts.items():  # The rows are versions.
        each["rules"] = len(rules.in_force(db, replace(ticket, project=name)).rules)
    return api.Projects([api.Project(name, **counts[name]) for name in sorted(counts)])


def rename(db: Connection, ticket: Ticket, wanted: api.RenameProject) -> api.Project:
    project, new = _existing(db, ticket), (ticket.owner, wanted.to)
    if _find(db, replace(ticket, project=wanted.to)):
        raise ZinoError("exists", f"there is a project {wanted.to!r}; choose another name")
    if dialect(db).shared:
        query = """SELECT 1 FROM leases AS l JOIN channels AS c
                   ON c."user" = l."user" AND c.name = l.channel
                   WHERE c."user" = ? AND project = ? AND expires > clock_timestamp()"""
        if db.execute(query, (ticket.owner, ticket.project)).fetchall():
            raise ZinoError("busy", f"a turn is running in project {ticket.project!r}; wait for it")
    db.execute('DELETE FROM scopes WHERE "user" = ? AND project = ?', new)
    # In place: the indexes know a project only by its row in `scopes`.
    for table in (*_TABLES, "scopes"):
        statement = f'UPDATE {table} SET project = ? WHERE "user" = ? AND project = ?'
        db.execute(statement, (wanted.to, ticket.owner, ticket.project))
    return replace(project, project=wanted.to)


def empty(db: Connection, ticket: Ticket, _: api.NamedProject) -> api.Project:
    """Of all but its channels, which the daemon deletes with their workspaces."""
    project = _find(db, ticket) or api.Project(ticket.project)
    for table in _TABLES[1:]:
        unbound = "AND channel IS NULL" * (table == "memories")
        statement = f'DELETE FROM {table} WHERE "user" = ? AND project = ? {unbound}'
        db.execute(statement, (ticket.owner, ticket.project))
    return project


def _find(db: Connection, ticket: Ticket) -> api.Project | None:
    projects = listed(db, ticket, api.ListProjects()).projects
    return next((each for each in projects if each.project == ticket.project), None)


def _existing(db: Connection, ticket: Ticket) -> api.Project:
    if project := _find(db, ticket):
        return project
    raise api.no_such_project(ticket.project)
