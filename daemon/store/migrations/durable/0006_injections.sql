-- How often each claim was given to a session, by day (UTC, counted from 1970).
CREATE TABLE claim_injections (
    claim   TEXT NOT NULL,
    day     INTEGER NOT NULL,
    count   INTEGER NOT NULL,
    last_at INTEGER NOT NULL,
    PRIMARY KEY (claim, day)
) STRICT, WITHOUT ROWID;

-- When the user was last told that claims wait for review. It has one row at most.
CREATE TABLE review_reminder (
    only INTEGER PRIMARY KEY CHECK (only = 1),
    at   INTEGER NOT NULL
) STRICT;
