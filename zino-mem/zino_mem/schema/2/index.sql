-- Of the rules and libraries that made the terms. Those of another are made anew, in the background.
ALTER TABLE memory_terms ADD COLUMN version INTEGER NOT NULL DEFAULT 0;
CREATE INDEX terms_by_version ON memory_terms (version, scope);
