CREATE TABLE bundles (
    id INTEGER PRIMARY KEY,
    user TEXT NOT NULL,
    sha256 TEXT NOT NULL,
    size INTEGER NOT NULL,
    last_used REAL NOT NULL,
    UNIQUE (user, sha256)
);

-- Apart, so that noting a use doesn't write the whole bundle again.
CREATE TABLE bundle_contents (
    id INTEGER PRIMARY KEY REFERENCES bundles ON DELETE CASCADE,
    packed BLOB NOT NULL
);
