-- What `forget` has ruled out, as JSON. A rule names ids, places and times, and never any words.
CREATE TABLE forgotten (
    rule TEXT PRIMARY KEY
) STRICT, WITHOUT ROWID;

-- The logs whose dialogue `index.archive` has copied, as each stood then.
CREATE TABLE archived_logs (
    path        TEXT PRIMARY KEY,
    agent       TEXT NOT NULL,
    inode       INTEGER NOT NULL,
    size        INTEGER NOT NULL,
    modified_ns INTEGER NOT NULL,
    pass        INTEGER NOT NULL,
    began_at    INTEGER,
    born_at     INTEGER NOT NULL,
    -- Whether the log has been deleted, so that this is the only copy.
    gone        INTEGER NOT NULL DEFAULT 0
) STRICT;

-- The columns mean what they do in the index's `turns`.
CREATE TABLE archived_turns (
    id             TEXT PRIMARY KEY,
    log            TEXT NOT NULL REFERENCES archived_logs ON DELETE CASCADE,
    session        TEXT NOT NULL,
    turn_id        TEXT NOT NULL,
    at             INTEGER NOT NULL,
    role           TEXT NOT NULL,
    position       INTEGER NOT NULL,
    changed_at     INTEGER NOT NULL,
    cut_short      INTEGER NOT NULL,
    session_cwd    TEXT,
    parent_session TEXT,
    cwd            TEXT,
    repo           TEXT,
    repo_root      TEXT,
    branch         TEXT,
    prompt         TEXT NOT NULL,
    answer         TEXT,
    inputs         TEXT NOT NULL,
    files          TEXT NOT NULL,
    commands       TEXT NOT NULL
) STRICT;

CREATE INDEX archived_turns_by_log ON archived_turns (log, position);
