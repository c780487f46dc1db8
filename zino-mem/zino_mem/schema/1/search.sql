-- All of this is derived from `memories`, and follows it.
CREATE TABLE unindexed (id INTEGER PRIMARY KEY REFERENCES memories ON DELETE CASCADE);
CREATE TRIGGER memory_added AFTER INSERT ON memories BEGIN
    INSERT INTO unindexed VALUES (new.id);
END;

-- An owner's project. Each has its own terms and statistics, so that none shapes another's scores.
CREATE TABLE scopes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    user TEXT NOT NULL,
    project TEXT NOT NULL,
    memories INTEGER NOT NULL DEFAULT 0,
    length INTEGER NOT NULL DEFAULT 0,
    -- The last memory that has a vector.
    embedded INTEGER NOT NULL DEFAULT 0,
    UNIQUE (user, project)
);
CREATE TABLE memory_terms (
    id INTEGER PRIMARY KEY REFERENCES memories ON DELETE CASCADE,
    scope INTEGER NOT NULL,
    -- Its place among the exchanges of its channel, which is 0 for those that were added.
    thread INTEGER,
    place INTEGER,
    length INTEGER NOT NULL,
    terms TEXT NOT NULL
);
CREATE INDEX terms_by_scope ON memory_terms (scope);
CREATE INDEX terms_in_order ON memory_terms (scope, thread, place);
CREATE VIRTUAL TABLE memory_text USING fts5 (
    terms, content = memory_terms, content_rowid = id,
    tokenize = ascii, detail = none, columnsize = 0
);
-- How many memories hold each term. FTS5 could tell only by reading the term's whole list.
CREATE TABLE term_counts (term TEXT PRIMARY KEY, memories INTEGER NOT NULL) WITHOUT ROWID;
CREATE TRIGGER terms_uncounted AFTER DELETE ON memory_terms BEGIN
    DELETE FROM term_counts WHERE memories = 1
    AND term IN (SELECT value FROM json_each('["' || replace(old.terms, ' ', '","') || '"]'));
    UPDATE term_counts SET memories = memories - 1
    WHERE term IN (SELECT value FROM json_each('["' || replace(old.terms, ' ', '","') || '"]'));
END;

-- The embedder and index that made the vectors: one row, or none.
CREATE TABLE vector_maker (name TEXT NOT NULL);
-- Random, so that several installations can share a Qdrant server.
CREATE TABLE vector_collection (name TEXT NOT NULL);
INSERT INTO vector_collection VALUES ('zino-' || lower(hex(randomblob(8))));
-- Deleted memories that the vector index may still hold.
CREATE TABLE dead_vectors (id INTEGER PRIMARY KEY);
-- The embedded index. Little-endian 32-bit floats.
CREATE TABLE vectors (id INTEGER PRIMARY KEY, scope INTEGER NOT NULL, vector BLOB NOT NULL);
CREATE INDEX vectors_by_scope ON vectors (scope);

CREATE TRIGGER terms_removed AFTER DELETE ON memory_terms BEGIN
    INSERT INTO memory_text (memory_text, rowid, terms) VALUES ('delete', old.id, old.terms);
    UPDATE scopes SET memories = memories - 1, length = length - old.length WHERE id = old.scope;
    DELETE FROM vectors WHERE id = old.id;
    INSERT OR IGNORE INTO dead_vectors SELECT old.id FROM vector_maker;
END;
