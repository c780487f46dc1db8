CREATE TABLE turns (
    turn_id TEXT PRIMARY KEY,
    asked TEXT NOT NULL,
    entry TEXT NOT NULL
);
CREATE TABLE steps (
    turn_id TEXT NOT NULL REFERENCES turns ON DELETE CASCADE,
    number INTEGER NOT NULL,
    step TEXT NOT NULL,
    PRIMARY KEY (turn_id, number)
);
CREATE TABLE outcomes (
    user TEXT NOT NULL,
    request_id TEXT NOT NULL,
    time REAL NOT NULL,
    outcome TEXT NOT NULL,
    PRIMARY KEY (user, request_id)
);
CREATE INDEX outcomes_by_time ON outcomes (time);
CREATE TABLE spending (
    day TEXT NOT NULL,
    user TEXT NOT NULL,
    channel TEXT NOT NULL,
    model TEXT NOT NULL,
    input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cached_tokens INTEGER NOT NULL,
    cache_write_tokens INTEGER NOT NULL,
    cost REAL,
    estimated INTEGER NOT NULL,
    calls INTEGER NOT NULL,
    PRIMARY KEY (day, user, channel, model)
);
CREATE TABLE grants (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    user TEXT NOT NULL,
    kind TEXT NOT NULL,
    subject TEXT NOT NULL,
    described TEXT NOT NULL,
    channel TEXT,
    expires REAL
);
CREATE INDEX grants_by_user ON grants (user);
CREATE TABLE members (
    owner TEXT NOT NULL,
    channel TEXT NOT NULL,
    name TEXT NOT NULL,
    agent TEXT NOT NULL,
    PRIMARY KEY (owner, channel, name)
);
CREATE TABLE tasks (
    owner TEXT NOT NULL,
    channel TEXT NOT NULL,
    number INTEGER NOT NULL,
    title TEXT NOT NULL,
    after TEXT NOT NULL,
    member TEXT,
    result TEXT,
    PRIMARY KEY (owner, channel, number)
);
CREATE TABLE mail (
    id TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    channel TEXT NOT NULL,
    recipient TEXT NOT NULL,
    sender TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX mail_by_box ON mail (owner, channel, recipient);
CREATE TABLE marks (
    owner TEXT NOT NULL,
    channel TEXT NOT NULL,
    source TEXT NOT NULL,
    PRIMARY KEY (owner, channel)
);
CREATE TABLE reached (
    owner TEXT NOT NULL,
    channel TEXT NOT NULL,
    host TEXT NOT NULL,
    PRIMARY KEY (owner, channel, host)
);
