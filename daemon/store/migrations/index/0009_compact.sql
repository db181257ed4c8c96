-- A row's text now stays in its day file. The files are imported again.
DROP TABLE ledger_rows;
DELETE FROM ledger_days;

-- Every line of a day file that is not blank. Rows get here only by way of the files.
CREATE TABLE ledger_rows (
    key         INTEGER PRIMARY KEY,
    day         INTEGER NOT NULL REFERENCES ledger_days ON DELETE CASCADE,
    line        INTEGER NOT NULL,
    -- The line's bytes in the file, and their CRC-32.
    start       INTEGER NOT NULL,
    length      INTEGER NOT NULL,
    checksum    INTEGER NOT NULL,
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
    source_line INTEGER
) STRICT;

CREATE INDEX ledger_rows_by_day ON ledger_rows (day, line);
CREATE INDEX ledger_rows_by_session ON ledger_rows (session, identity);
CREATE INDEX ledger_rows_by_identity ON ledger_rows (identity) WHERE identity IS NOT NULL;
CREATE INDEX ledger_rows_by_source ON ledger_rows (source_log, source_line) WHERE source_log IS NOT NULL;
CREATE INDEX ledger_rows_with_problems ON ledger_rows (day, line) WHERE problem IS NOT NULL;

-- These keep every sync, and every append, from reading the saved states of all logs.
CREATE INDEX logs_heads ON logs (
    modified_ns, path, agent, inode, size, offset, lines, fingerprint, caught_up, parser_version, error
);
CREATE INDEX logs_damaged ON logs (modified_ns) WHERE error IS NOT NULL OR skipped_lines > 0;
CREATE INDEX ledger_logs_due ON ledger_logs (ledger, due_at) WHERE due_at IS NOT NULL;
