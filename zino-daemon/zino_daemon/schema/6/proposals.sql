CREATE TABLE proposals (
    id TEXT PRIMARY KEY,
    user TEXT NOT NULL,
    plan TEXT NOT NULL,
    proposal TEXT NOT NULL,
    UNIQUE (user, plan)
);
