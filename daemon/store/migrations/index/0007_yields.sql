-- How many of a log's lines had been read when it last added to a turn. 0 if it never has.
ALTER TABLE logs ADD COLUMN yielded_at_line INTEGER NOT NULL DEFAULT 0;

UPDATE logs SET yielded_at_line = lines;
