ALTER TABLE rules ADD COLUMN ids text;
