-- The id that a turn was first seen under, where that id is a hash of the record's bytes.
CREATE TABLE first_turn_ids (
    session   TEXT NOT NULL,
    signature TEXT NOT NULL,
    turn_id   TEXT NOT NULL,
    PRIMARY KEY (session, signature)
) STRICT, WITHOUT ROWID;

-- The repository that a folder was in. Worktrees get deleted; their sessions stay.
CREATE TABLE repositories (
    folder TEXT PRIMARY KEY,
    root   TEXT NOT NULL,
    top    TEXT NOT NULL,
    remote TEXT
) STRICT, WITHOUT ROWID;
