-- How often a model has been asked about something in vain: a turn, by its id, or a whole question,
-- by its digest.
CREATE TABLE attempts (
    subject TEXT PRIMARY KEY,
    count   INTEGER NOT NULL,
    last_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
