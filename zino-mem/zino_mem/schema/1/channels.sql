CREATE TABLE channels (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    user TEXT NOT NULL,
    name TEXT NOT NULL,
    project TEXT NOT NULL,
    turns INTEGER NOT NULL DEFAULT 0,
    tokens INTEGER NOT NULL DEFAULT 0,
    last_used REAL NOT NULL,
    history TEXT NOT NULL DEFAULT 'summaries',
    agent TEXT,
    -- How the model sees the older turns, as JSON. A view: the turns stay.
    compaction TEXT,
    -- Up to which token facts have been drawn.
    consolidated INTEGER NOT NULL DEFAULT 0,
    UNIQUE (user, name)
);
-- A turn's place in its channel is counted in tokens from the beginning.
CREATE TABLE turns (
    id INTEGER PRIMARY KEY,
    turn_id TEXT NOT NULL,
    channel INTEGER NOT NULL REFERENCES channels ON DELETE CASCADE,
    first_token INTEGER NOT NULL,
    end_token INTEGER NOT NULL,
    record TEXT NOT NULL,
    UNIQUE (turn_id, channel)
);
CREATE INDEX turns_in_order ON turns (channel, end_token);
