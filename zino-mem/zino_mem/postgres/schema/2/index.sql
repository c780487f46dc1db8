ALTER TABLE memory_terms ADD COLUMN version bigint NOT NULL DEFAULT 0;
CREATE INDEX terms_by_version ON memory_terms (version, scope, id);

CREATE FUNCTION terms_changed() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    held text[] := string_to_array(old.terms, ' ');
    wanted text[] := string_to_array(new.terms, ' ');
    gone text[] := ARRAY(SELECT unnest(held) EXCEPT SELECT unnest(wanted));
BEGIN
    DELETE FROM postings WHERE term = ANY (gone) AND id = old.id;
    INSERT INTO postings
    SELECT term, new.id FROM (SELECT unnest(wanted) EXCEPT SELECT unnest(held)) AS added (term);
    RETURN NULL;
END $$;
CREATE TRIGGER terms_changed AFTER UPDATE OF terms ON memory_terms
FOR EACH ROW WHEN (old.terms <> new.terms) EXECUTE FUNCTION terms_changed();
