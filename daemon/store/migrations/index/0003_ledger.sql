-- A request may name any ledger, so several can be indexed at once.
CREATE TABLE ledgers (
    id         INTEGER PRIMARY KEY,
    root       TEXT NOT NULL UNIQUE,
    -- Rows derived since the last closeout.
    unreported INTEGER NOT NULL DEFAULT 0
) STRICT;

-- When a set of source folders was last synced without a failure.
CREATE TABLE ledger_syncs (
    ledger  INTEGER NOT NULL REFERENCES ledgers,
    sources TEXT NOT NULL,
    at      INTEGER NOT NULL,
    PRIMARY KEY (ledger, sources)
) STRICT, WITHOUT ROWID;

-- How far each log has been turned into rows.
CREATE TABLE ledger_logs (
    ledger      INTEGER NOT NULL REFERENCES ledgers,
    path        TEXT NOT NULL,
    inode       INTEGER NOT NULL,
    size        INTEGER NOT NULL,
    modified_ns INTEGER NOT NULL,
    -- When to look again even if the log has not changed.
    due_at      INTEGER,
    offset      INTEGER NOT NULL,
    lines       INTEGER NOT NULL,
    fingerprint TEXT NOT NULL,
    deriver     TEXT NOT NULL,
    PRIMARY KEY (ledger, path)
) STRICT;

-- How far each day file has been imported.
CREATE TABLE ledger_days (
    id          INTEGER PRIMARY KEY,
    ledger      INTEGER NOT NULL REFERENCES ledgers,
    name        TEXT NOT NULL,
    inode       INTEGER NOT NULL,
    size        INTEGER NOT NULL,
    modified_ns INTEGER NOT NULL,
    caught_up   INTEGER NOT NULL,
    offset      INTEGER NOT NULL,
    lines       INTEGER NOT NULL,
    fingerprint TEXT NOT NULL,
    UNIQUE (ledger, name)
) STRICT;

-- Every line of a day file that is not blank. Rows get here only by way of the files.
CREATE TABLE ledger_rows (
    key         INTEGER PRIMARY KEY,
    day         INTEGER NOT NULL REFERENCES ledger_days ON DELETE CASCADE,
    line        INTEGER NOT NULL,
    -- Why the line is no row.
    problem     TEXT,
    -- Local wall-clock time, zero-padded.
    time        TEXT,
    session     TEXT,
    workspace   TEXT,
    kind        TEXT,
    agent       TEXT,
    mode        TEXT,
    parent      TEXT,
    skills      TEXT,
    -- Recognises a row that we derived, wherever its log has gone.
    identity    INTEGER,
    -- A digest of the log's file name, and the line in it.
    source_log  INTEGER,
    source_line INTEGER,
    text        TEXT NOT NULL
) STRICT;

CREATE INDEX ledger_rows_by_day ON ledger_rows (day, line);
CREATE INDEX ledger_rows_by_session ON ledger_rows (session, identity);
CREATE INDEX ledger_rows_by_identity ON ledger_rows (identity) WHERE identity IS NOT NULL;
CREATE INDEX ledger_rows_by_source ON ledger_rows (source_log, source_line) WHERE source_log IS NOT NULL;
CREATE INDEX ledger_rows_with_problems ON ledger_rows (day, line) WHERE problem IS NOT NULL;
