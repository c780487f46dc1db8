-- Channels whose names hold a forgotten text, until no turn runs in them and they can be renamed.
CREATE TABLE renames (
    owner TEXT NOT NULL,
    channel TEXT NOT NULL,
    user TEXT NOT NULL,
    new_name TEXT NOT NULL,
    PRIMARY KEY (owner, channel)
);
