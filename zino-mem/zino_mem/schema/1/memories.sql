-- A row is never updated: a change is a delete and an insert, which every index can follow.
CREATE TABLE memories (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    user TEXT NOT NULL,
    project TEXT NOT NULL,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    time REAL NOT NULL,
    source TEXT NOT NULL,
    outside INTEGER NOT NULL,
    said TEXT NOT NULL,
    answered TEXT NOT NULL,
    -- The turns that it came from, if any.
    channel INTEGER REFERENCES channels ON DELETE CASCADE,
    first_token INTEGER,
    end_token INTEGER,
    UNIQUE (user, project, name)
);
CREATE INDEX memories_by_channel ON memories (channel, end_token);
