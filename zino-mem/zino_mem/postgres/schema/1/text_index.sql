-- In place of FTS5: the memories that hold each term.
CREATE TABLE postings (term text COLLATE "C", id bigint, PRIMARY KEY (term, id));

CREATE FUNCTION memory_added() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO unindexed VALUES (new.id);
    RETURN NULL;
END $$;
CREATE TRIGGER memory_added AFTER INSERT ON memories FOR EACH ROW EXECUTE FUNCTION memory_added();

CREATE FUNCTION terms_added() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO postings SELECT DISTINCT unnest(string_to_array(new.terms, ' ')), new.id;
    RETURN NULL;
END $$;
CREATE TRIGGER terms_added AFTER INSERT ON memory_terms FOR EACH ROW EXECUTE FUNCTION terms_added();

CREATE FUNCTION terms_removed() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE held text[] := string_to_array(old.terms, ' ');
BEGIN
    DELETE FROM postings WHERE term = ANY (held) AND id = old.id;
    DELETE FROM term_counts WHERE term = ANY (held) AND memories = 1;
    UPDATE term_counts SET memories = memories - 1 WHERE term = ANY (held);
    UPDATE scopes SET memories = memories - 1, length = length - old.length WHERE id = old.scope;
    DELETE FROM vectors WHERE id = old.id;
    INSERT INTO dead_vectors SELECT old.id FROM vector_maker ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;
CREATE TRIGGER terms_removed AFTER DELETE ON memory_terms
FOR EACH ROW EXECUTE FUNCTION terms_removed();
