-- A JSON list, with a number for each rule. NULL in older versions, which count from 1.
ALTER TABLE rules ADD COLUMN ids TEXT;

-- With AUTOINCREMENT, so that no note gets the id of one that was removed.
ALTER TABLE notes RENAME TO old_notes;
CREATE TABLE notes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    user TEXT NOT NULL,
    project TEXT NOT NULL,
    text TEXT NOT NULL,
    UNIQUE (user, project, text)
);
INSERT INTO notes SELECT * FROM old_notes;
DROP TABLE old_notes;
