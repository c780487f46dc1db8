CREATE TABLE applications (
    request_id TEXT PRIMARY KEY,
    user TEXT NOT NULL,
    plan_id TEXT NOT NULL,
    settled INTEGER NOT NULL,
    application TEXT NOT NULL
);
