ALTER TABLE outcomes ADD COLUMN turn_id TEXT;
ALTER TABLE outcomes ADD COLUMN channel TEXT;
CREATE INDEX outcomes_by_turn ON outcomes (turn_id);
ALTER TABLE grants ADD COLUMN job TEXT;
CREATE TABLE jobs (
    owner TEXT NOT NULL,
    name TEXT NOT NULL,
    job TEXT NOT NULL,
    PRIMARY KEY (owner, name)
);
CREATE TABLE job_runs (
    run_id TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    job TEXT NOT NULL,
    outcome TEXT NOT NULL,
    settled INTEGER NOT NULL,
    progress TEXT NOT NULL
);
CREATE INDEX job_runs_by_job ON job_runs (owner, job);
CREATE TABLE tokens (
    digest TEXT PRIMARY KEY,
    user TEXT NOT NULL,
    name TEXT NOT NULL,
    uid INTEGER NOT NULL,
    admitted_by TEXT,
    token TEXT NOT NULL,
    UNIQUE (user, name)
);
CREATE TABLE preferences (
    user TEXT PRIMARY KEY,
    preferences TEXT NOT NULL
);
