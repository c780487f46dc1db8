CREATE TABLE notes (
    id INTEGER PRIMARY KEY,
    user TEXT NOT NULL,
    project TEXT NOT NULL,
    text TEXT NOT NULL,
    UNIQUE (user, project, text)
);
-- Every version of a project's behaviour rules, as a JSON list.
CREATE TABLE rules (
    user TEXT NOT NULL,
    project TEXT NOT NULL,
    version INTEGER NOT NULL,
    time REAL NOT NULL,
    change TEXT NOT NULL,
    rules TEXT NOT NULL,
    PRIMARY KEY (user, project, version)
);
