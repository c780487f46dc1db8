-- A document's passages are the memories named doc-ID-NUMBER.
CREATE TABLE documents (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    user TEXT NOT NULL,
    project TEXT NOT NULL,
    name TEXT NOT NULL,
    sha256 TEXT NOT NULL,
    size INTEGER NOT NULL,
    passages INTEGER NOT NULL,
    time REAL NOT NULL,
    note TEXT NOT NULL,
    parser INTEGER NOT NULL,
    UNIQUE (user, project, name)
);
