-- The bundle of a user's own definitions that was last used, and the host that has its files.
CREATE TABLE own_bundles (
    "user" text COLLATE "C" PRIMARY KEY,
    host text NOT NULL,
    sha256 text NOT NULL
);
