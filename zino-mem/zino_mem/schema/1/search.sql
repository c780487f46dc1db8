CREATE VIRTUAL TABLE memory_text USING fts5 (
    said, answered, content = memories, content_rowid = id, tokenize = 'porter unicode61'
);
CREATE TRIGGER memory_added AFTER INSERT ON memories BEGIN
    INSERT INTO memory_text (rowid, said, answered) VALUES (new.id, new.said, new.answered);
END;
CREATE TRIGGER memory_removed AFTER DELETE ON memories BEGIN
    INSERT INTO memory_text (memory_text, rowid, said, answered)
    VALUES ('delete', old.id, old.said, old.answered);
END;
