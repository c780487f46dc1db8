-- Steers that came with a request id, so that none is taken twice.
CREATE TABLE steers (id TEXT PRIMARY KEY, turn_id TEXT NOT NULL, time REAL NOT NULL);
