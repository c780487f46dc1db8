-- NULL in older rows, of which only the channel tells.
ALTER TABLE outcomes ADD COLUMN project TEXT;
