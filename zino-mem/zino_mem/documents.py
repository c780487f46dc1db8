"""Documents, as rows: each is a record of what was read, and a memory for each passage."""

import time
from dataclasses import dataclass
from pathlib import PurePosixPath

from zino_common import api, ops
from zino_common.knowledge.documents import PARSER_VERSION, unreadable

from . import memories
from .search import SYSTEM
from .sql import Connection, dialect

MAX_DOCUMENTS = 10_000
_MAX_NAME_BYTES = 8 * 1024 * 1024
"""For all names together, so that their list fits a frame."""


@dataclass
class Documents:
    """The documents of one project, within one transaction."""

    db: Connection
    owner: str
    project: str

    def listed(self) -> list[api.Document]:
        query = """SELECT name, sha256, size, passages, time, note, parser
            FROM documents WHERE "user" = ? AND project = ? ORDER BY name"""
        rows = self.db.execute(query, (self.owner, self.project))
        return [api.Document(*row) for row in ((*r[:-1], r[-1] == PARSER_VERSION) for r in rows)]

    def put(self, new: ops.StoreDocument) -> api.Document:
        self.remove(new.name)
        self._require_room()
        facts = (new.name, new.sha256, new.size, len(new.parsed.passages), time.time())
        document = api.Document(*facts, new.parsed.note, current=True)
        row = (self.owner, self.project, *facts, document.note, PARSER_VERSION)
        statement = """INSERT INTO documents
            ("user", project, name, sha256, size, passages, time, note, parser)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id"""
        ((number,),) = self.db.execute(statement, row)
        path = PurePosixPath(new.name)
        # Of a user's whole path, the file and its folder are enough to cite.
        cited = "/".join(path.parts[1:][-2:]) if path.is_absolute() else new.name
        for index, passage in enumerate(new.parsed.passages, 1):
            memory = api.Match(
                f"doc-{number}-{index}",
                0,
                passage.title or path.stem,
                passage.text,
                outside=self.owner != SYSTEM,
                kind="knowledge",
                time=document.time,
                source=", ".join(filter(None, (cited, passage.place))),
            )
            memories.put(self.db, self.owner, self.project, memory)
        return document

    def remove(self, name: str) -> list[int]:
        """Returns its id, if it was there."""
        mine, key = '"user" = ? AND project = ?', (self.owner, self.project)
        statement = f"DELETE FROM documents WHERE {mine} AND name = ? RETURNING id"
        numbers = [number for (number,) in self.db.execute(statement, (*key, name)).fetchall()]
        for number in numbers:
            passages = f"{mine} AND name BETWEEN ? AND ? AND kind = 'knowledge'"
            ends = (f"doc-{number}-", f"doc-{number}-~")
            self.db.execute(f"DELETE FROM memories WHERE {passages}", (*key, *ends))
        return numbers

    def _require_room(self) -> None:
        query = f"""SELECT count(*), coalesce(sum({dialect(self.db).name_bytes}), 0)
            FROM documents WHERE "user" = ? AND project = ?"""
        count, name_bytes = self.db.execute(query, (self.owner, self.project)).fetchone()
        if count >= MAX_DOCUMENTS or name_bytes > _MAX_NAME_BYTES:
            raise unreadable(f"the project is full, with {count:,} documents; remove some")
