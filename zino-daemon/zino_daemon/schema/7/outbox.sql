CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    user TEXT NOT NULL,
    job TEXT,
    report_id TEXT NOT NULL,
    way TEXT NOT NULL,
    token TEXT NOT NULL,
    subject TEXT NOT NULL,
    time REAL NOT NULL,
    expires REAL NOT NULL,
    repeat INTEGER NOT NULL,
    state TEXT NOT NULL DEFAULT 'waiting',
    problem TEXT,
    tries INTEGER NOT NULL DEFAULT 0,
    tried REAL NOT NULL DEFAULT 0,
    due REAL NOT NULL DEFAULT 0,
    told_to_wait INTEGER NOT NULL DEFAULT 0,
    reached TEXT NOT NULL DEFAULT '',
    refused TEXT NOT NULL DEFAULT '',
    audited TEXT NOT NULL DEFAULT '',
    size INTEGER NOT NULL,
    content TEXT NOT NULL,
    UNIQUE (report_id, user, way, token)
);
CREATE INDEX outbox_by_user ON outbox (user, size);

-- What left the outbox undelivered, for as long as its run is kept.
CREATE TABLE lost_reports (
    run_id TEXT NOT NULL,
    way TEXT NOT NULL,
    repeat INTEGER NOT NULL,
    problem TEXT NOT NULL
);
CREATE INDEX lost_reports_by_run ON lost_reports (run_id);

CREATE TRIGGER outbox_follows_runs AFTER DELETE ON job_runs BEGIN
    DELETE FROM lost_reports WHERE run_id = OLD.run_id;
END;
CREATE TRIGGER outbox_follows_jobs AFTER DELETE ON jobs BEGIN
    DELETE FROM outbox WHERE user = OLD.owner AND job = OLD.name;
END;
CREATE TRIGGER outbox_follows_tokens AFTER DELETE ON tokens BEGIN
    INSERT INTO lost_reports
        SELECT report_id, way, repeat OR state = 'sending', 'the account was unpaired' FROM outbox
        WHERE user = OLD.user AND token = OLD.name AND report_id IN (SELECT run_id FROM job_runs);
    DELETE FROM outbox WHERE user = OLD.user AND token = OLD.name;
END;
