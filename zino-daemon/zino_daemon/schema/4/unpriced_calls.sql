ALTER TABLE spending ADD COLUMN unpriced_calls INTEGER NOT NULL DEFAULT 0;
UPDATE spending SET unpriced_calls = calls WHERE cost IS NULL;
